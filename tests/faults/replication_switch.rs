//! Synchronous replication that is switched on or off while a statement runs.

use std::thread;

use harness::{Connection, Edition, Server, wait_until};

/// Returns once commits go by the new setting. The checkpointer reads it before it works.
fn set_standbys(server: &Server, names: &str) {
    server.reconfigure(&[&format!("synchronous_standby_names = '{names}'")]);
    server.superuser().run("CHECKPOINT");
}

fn wait_for_event(admin: &mut Connection, event: &str, gave_up: impl Fn() -> bool) {
    wait_until(&format!("a backend waits for {event}"), || {
        assert!(!gave_up(), "it finished without waiting for {event}");
        admin.holds(&format!(
            "SELECT '{event}' IN (SELECT wait_event FROM pg_stat_activity) IS TRUE"
        ))
    });
}

#[test]
fn a_bare_select_waits_for_a_standby_that_was_named_meanwhile() {
    let server = Server::start();
    let (mut db, mut admin) = (server.owner(), server.superuser());
    // With its sequence there and the catalogs read, the statement writes no commit record.
    db.run("SELECT next_id(5), pg_advisory_xact_lock(1)");
    admin.run("SELECT pg_advisory_lock(1)");
    let select = thread::spawn(move || db.run("SELECT pg_advisory_xact_lock(1), next_id(5)"));
    wait_for_event(&mut admin, "advisory", || select.is_finished());
    set_standbys(&server, "absent");
    admin.run("SELECT pg_advisory_unlock(1)");
    wait_for_event(&mut admin, "SyncRep", || select.is_finished());
    set_standbys(&server, "");
    select.join().unwrap();
}

#[test]
fn a_release_finishes_when_the_standby_is_given_up() {
    let server = Server::start();
    set_standbys(&server, "absent");
    let (mut db, mut admin) = (server.owner(), server.superuser());
    let release = thread::spawn(move || {
        let call = "CALL shardid.release(5, NULL)";
        // SQL sees no change of a setting within a call, so it asks for another.
        if !Edition::is_native() {
            db.fails(call, "55000");
        }
        db.text(call)
    });
    wait_for_event(&mut admin, "SyncRep", || release.is_finished());
    set_standbys(&server, "");
    assert!(release.join().unwrap().starts_with("shardid1.5.1."));
}
