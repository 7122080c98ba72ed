//! The pages on optimistic send and on fencing tokens.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use postgres::fallible_iterator::FallibleIterator;

use crate::harness::{Connection, Server, Setup, assert_increasing};

/// As a client makes it, with a clock that is `skew_s` ahead.
fn client_otid(skew_s: i64, random: i64) -> i64 {
    let unix_ms =
        i64::try_from(SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis()).unwrap();
    (unix_ms + 1000 * skew_s) << 22 | random
}

fn send(otid: i64, sender: &str) -> String {
    format!("SELECT send(1, {otid}, '{sender}', 'hello')")
}

fn next_echo(listener: &mut Connection) -> String {
    listener
        .client
        .notifications()
        .timeout_iter(Duration::from_secs(180))
        .next()
        .unwrap()
        .expect("an echo")
        .payload()
        .into()
}

#[test]
fn optimistic_send() {
    let server = Server::with_movable_clock();
    server.run_page("owner", "docs/optimistic-send.md");
    let (mut db, mut listener) = (server.owner(), server.owner());
    listener.run("LISTEN room_1");

    let first = client_otid(0, 4_194_303);
    db.run(&format!("BEGIN; {}; ROLLBACK", send(first - 1, "never committed")));
    for _retry in 0..2 {
        assert_eq!(db.text(&send(first, "a")), format!("root:{first}"));
        assert_eq!(next_echo(&mut listener), format!(r#"{{"otid" : "{first}", "sender" : "a"}}"#));
    }
    db.fails(&send(first, "b"), "23505");
    assert_eq!(db.text("SELECT id, sender FROM messages"), format!("{first}|a"));

    let mut sent = vec![first];
    for n in 0..24 {
        sent.push(client_otid(-(n * 7 % 24), n));
        db.run(&format!("SELECT send(1, {}, 'b', 'reply', 'root:{first}')", sent.last().unwrap()));
    }
    db.run(&format!("SELECT send(2, {first}, 'a', 'another room')"));
    assert_eq!(db.int("SELECT count(*) FROM messages root JOIN messages reply ON reply.thread = otid_thread_id(root.id) WHERE root.room = 1"), 24);
    let mut paged = db.ints("SELECT id FROM history(1, 10)");
    assert_eq!(paged.len(), 10);
    for _ in 0..2 {
        paged.extend(db.ints(&format!("SELECT id FROM history(1, 10, {})", paged.last().unwrap())));
    }
    sent.sort_unstable_by(|a, b| b.cmp(a));
    assert_eq!(paged, sent);

    db.fails(&send(client_otid(600, 0), "ahead"), "23514");
    db.fails(&send(client_otid(-600, 0), "behind"), "23514");
    server.set_clock("+3600");
    db.run(&send(first, "a"));
    db.fails(&send(first - 1, "a"), "23514");
    assert_eq!(db.int("SELECT count(*) FROM messages WHERE room = 1"), 25);
}

#[test]
fn a_stale_writer_is_turned_away_after_a_restart_with_the_clock_back() {
    let mut server = Server::with_movable_clock();
    server.run_page("owner", "docs/fencing-tokens.md");
    let mut db = server.owner();
    db.run("INSERT INTO locks VALUES ('daily'); INSERT INTO reports VALUES ('daily')");
    let stale = db.int("SELECT acquire('daily', '1 hour')");
    assert!(db.holds("SELECT acquire('daily', '1 hour') IS NULL"));
    assert!(db.holds(&format!("SELECT write_report('daily', 'first', {stale})")));
    let born = db.int("INSERT INTO workers VALUES ('w') RETURNING version");
    let seen = db.int(&format!("SELECT heartbeat('w', {born})"));

    server.crash();
    server.set_clock("-600");
    server.start_again();
    let mut db = server.owner();
    assert!(db.holds(&format!("SELECT clock_timestamp() < id_time({stale})")));

    db.run("UPDATE locks SET expires_at = clock_timestamp()");
    let fresh = db.int("SELECT acquire('daily', '1 hour')");
    assert!(db.holds(&format!("SELECT write_report('daily', 'second', {fresh})")));
    assert!(!db.holds(&format!("SELECT write_report('daily', 'stale', {stale})")));
    assert_eq!(db.text("SELECT body FROM reports"), "second");

    let successor =
        db.int("DELETE FROM workers; INSERT INTO workers VALUES ('w') RETURNING version");
    assert!(db.holds(&format!("SELECT heartbeat('w', {seen}) IS NULL")));
    assert_increasing(&[
        stale,
        born,
        seen,
        fresh,
        successor,
        db.int(&format!("SELECT heartbeat('w', {successor})")),
    ]);
}

#[test]
fn polling_by_id_misses_a_late_commit_and_polling_by_transaction_does_not() {
    // Autovacuum's transactions would hold the poll up.
    let server = Setup { settings: &["autovacuum = off"], ..Setup::default() }.start();
    server.run_page("owner", "docs/fencing-tokens.md");
    let (mut slow, mut db) = (server.owner(), server.owner());
    let insert = "INSERT INTO events DEFAULT VALUES RETURNING id";
    let first = db.int(insert);
    let late = slow.int(&format!("BEGIN; {insert}"));
    let last_seen = db.int(insert);
    assert_eq!(db.ints("SELECT id FROM events ORDER BY id"), [first, last_seen]);
    assert_eq!(db.ints("SELECT id FROM poll('0', 0)"), [first]);

    slow.run("COMMIT");
    assert_eq!(db.int(&format!("SELECT count(*) FROM events WHERE id > {last_seen}")), 0);
    assert_eq!(
        db.ints(&format!(
            "SELECT next.id FROM events, poll(xact, id) next WHERE events.id = {first}"
        )),
        [late, last_seen]
    );
}
