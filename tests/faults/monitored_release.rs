//! A release beside the transactions of monitoring, which lock every sequence that they read.

use std::thread;

use harness::{Server, wait_until};

const LOOK: &str = "SELECT * FROM pg_sequences; SELECT * FROM shardid.status";
const RELEASE: &str = "CALL shardid.release(5, NULL)";

#[test]
fn a_release_does_not_wait_for_a_reader_of_pg_sequences() {
    let server = Server::start();
    let (mut reader, mut db) = (server.superuser(), server.owner());
    reader.run("SELECT next_id(5)");
    reader.run(&format!("BEGIN; {LOOK}"));
    let release = thread::spawn(move || db.text(RELEASE));
    wait_until("the release returns", || release.is_finished());
    assert!(release.join().unwrap().starts_with("shardid1.5."));
}

#[test]
fn a_release_waits_for_a_reader_of_pg_sequences_that_holds_an_id() {
    for work in [format!("{LOOK}; SELECT next_id(5)"), format!("SELECT next_id(5); {LOOK}")] {
        let server = Server::start();
        let (mut reader, mut db, mut admin) = (server.owner(), server.owner(), server.superuser());
        reader.run(&format!("BEGIN; {work}"));
        let pid = db.int("SELECT pg_backend_pid()");
        let waits = format!(
            "SELECT count(*) = 1 FROM pg_stat_activity WHERE pid = {pid} AND wait_event IN ('virtualxid', 'PgSleep')"
        );
        let release = thread::spawn(move || db.text(RELEASE));
        wait_until("the release waits", || {
            assert!(!release.is_finished(), "the release did not wait");
            admin.holds(&waits)
        });
        reader.run("COMMIT");
        release.join().unwrap();
    }
}
