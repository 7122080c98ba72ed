//! The fencing tokens and the polling of docs/guides/patterns.md.

use harness::{Server, Setup};

#[test]
fn a_stale_writer_is_turned_away_after_a_restart_with_the_clock_back() {
    let mut server = Server::with_movable_clock();
    server.run_page("owner", "docs/guides/patterns.md");
    let mut db = server.owner();
    db.run("INSERT INTO locks VALUES ('daily'); INSERT INTO reports VALUES ('daily')");
    let stale = db.int("SELECT acquire('daily', '1 hour')");
    assert!(db.holds("SELECT acquire('daily', '1 hour') IS NULL"));
    assert!(db.holds(&format!("SELECT write_report('daily', 'first', {stale})")));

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
    assert!(fresh > stale);
}

#[test]
fn polling_by_id_misses_a_late_commit_and_polling_by_transaction_does_not() {
    // Autovacuum's transactions would hold the poll up.
    let server = Setup { settings: &["autovacuum = off"], ..Setup::default() }.start();
    server.run_page("owner", "docs/guides/patterns.md");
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
