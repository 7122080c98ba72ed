//! The optimistic send of docs/guides/patterns.md.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use harness::{Connection, Server};
use postgres::fallible_iterator::FallibleIterator;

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
    server.run_page("owner", "docs/guides/patterns.md");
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

    for n in 0..24 {
        let reply = client_otid(-(n * 7 % 24), n);
        db.run(&format!("SELECT send(1, {reply}, 'b', 'reply', 'root:{first}')"));
    }
    db.run(&format!("SELECT send(2, {first}, 'a', 'another room')"));
    assert_eq!(db.int("SELECT count(*) FROM messages root JOIN messages reply ON reply.thread = otid_thread_id(root.id) WHERE root.room = 1"), 24);

    db.fails(&send(client_otid(600, 0), "ahead"), "23514");
    db.fails(&send(client_otid(-600, 0), "behind"), "23514");
    server.set_clock("+3600");
    db.run(&send(first, "a"));
    db.fails(&send(first - 1, "a"), "23514");
    assert_eq!(db.int("SELECT count(*) FROM messages WHERE room = 1"), 25);
}
