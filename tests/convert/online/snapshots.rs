//! A snapshot from before the swap reads the copies, and must find in them what the tables held.

use std::thread;

use harness::{Connection, Server, wait_until};

use super::{COPY, PAIR, SWAP};

const SNAPSHOT: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1";
const SUMMARY: &str = "SELECT count(*), max(name) FROM users JOIN posts ON who = id";

fn server_with_pair() -> Server {
    let server = Server::start();
    server.owner().run(PAIR);
    server
}

/// Runs the swap, and `meanwhile` once the swap has had to pause or is over.
fn swap_and(server: &Server, meanwhile: impl FnOnce()) {
    let (mut db, mut watcher) = (server.owner(), server.owner());
    let pid = db.int("SET statement_timeout = '180s'; SELECT pg_backend_pid()");
    let pausing = format!(
        "SELECT count(*) FROM pg_stat_activity WHERE pid = {pid} AND wait_event = 'PgSleep'"
    );
    thread::scope(|scope| {
        let swapping = scope.spawn(|| db.run(SWAP));
        wait_until("the swap pauses or is over", || {
            swapping.is_finished() || watcher.int(&pausing) == 1
        });
        meanwhile();
    });
}

/// A lock with no snapshot, which keeps the swap from its end.
fn holder(server: &Server) -> Connection {
    let mut db = server.owner();
    db.run("BEGIN; LOCK users IN ACCESS SHARE MODE");
    db
}

#[test]
fn one_from_before_the_copy_is_waited_for() {
    let server = server_with_pair();
    let mut reader = server.superuser();
    reader.run(SNAPSHOT);
    server.owner().run(COPY);
    swap_and(&server, || assert_eq!(reader.text(&format!("{SUMMARY}; COMMIT")), "100|old"));
}

#[test]
fn one_from_just_before_the_swap_sees_the_last_write_and_is_not_waited_for() {
    let server = server_with_pair();
    let (mut app, mut reader) = (server.owner(), server.owner());
    app.run(COPY);
    let mut holder = holder(&server);
    swap_and(&server, || {
        // Behind a lock that waited for the holder, this would never end.
        app.run("DELETE FROM users WHERE id = 1; UPDATE users SET name = 'seen' WHERE id = 2");
        reader.run(SNAPSHOT);
        app.run("DELETE FROM users WHERE id = 3; UPDATE users SET name = 'unseen' WHERE id = 2");
        holder.run("COMMIT");
    });
    assert_eq!(reader.text(SUMMARY), "99|seen");
    assert_eq!(app.text(SUMMARY), "98|unseen");
}

#[test]
fn a_writer_that_cannot_see_the_copy_gets_no_error_and_loses_nothing() {
    for (write, expected) in [
        ("DELETE FROM users WHERE id = 1", "99|old"),
        ("UPDATE users SET name = 'renamed' WHERE id = 2", "100|renamed"),
    ] {
        let server = server_with_pair();
        let (mut app, mut old) = (server.owner(), server.owner());
        old.run(SNAPSHOT);
        app.run(COPY);
        swap_and(&server, || old.run(&format!("{write}; COMMIT")));
        assert_eq!(app.text(SUMMARY), expected);
    }
}

#[test]
fn a_write_that_stays_in_the_log_just_before_the_lock_is_not_lost() {
    let server = server_with_pair();
    let (mut app, mut watcher) = (server.owner(), server.superuser());
    app.run(COPY);
    let copy = app.text("SELECT 'shardid_copy_' || 'users'::regclass::oid || '.users'");
    let mut holder = holder(&server);
    watcher.run("ALTER SYSTEM SET deadlock_timeout = '10min'");
    watcher.run("SELECT pg_reload_conf()");
    let mut db = server.owner();
    let pid = db.int("SET lock_timeout = '3min'; SELECT pg_backend_pid()");
    thread::scope(|scope| {
        scope.spawn(|| db.run(SWAP));
        wait_until("the swap asks for its lock", || {
            watcher.holds(&format!(
                "SELECT EXISTS (SELECT FROM pg_locks WHERE pid = {pid} AND NOT granted)"
            ))
        });
        // The holder goes ahead of the swap, and finds its row of the copy locked.
        app.run(&format!("BEGIN; SELECT FROM {copy} WHERE id = 2 FOR UPDATE"));
        holder.run("UPDATE users SET name = 'renamed' WHERE id = 2; COMMIT");
        app.run("COMMIT");
    });
    assert_eq!(app.text(SUMMARY), "100|renamed");
}

fn wait_for_replay(primary: &Server, standby: &Server) {
    // This flushes what transactions that never commit have written.
    let end = primary.superuser().text("SELECT pg_switch_wal()");
    let mut db = standby.superuser();
    wait_until("the standby has replayed", || {
        db.holds(&format!("SELECT pg_last_wal_replay_lsn() >= '{end}'"))
    });
}

#[test]
fn one_on_a_standby_with_feedback_is_waited_for() {
    for slot in ["", "kept"] {
        let server = server_with_pair();
        let mut admin = server.superuser();
        let mut standby = server.standby();
        admin.run("SELECT pg_create_physical_replication_slot('kept')");
        standby.configure(&[
            "hot_standby_feedback = on",
            "wal_receiver_status_interval = 1",
            &format!("primary_slot_name = '{slot}'"),
        ]);
        standby.restart();
        let mut reader = standby.owner();
        reader.run(SNAPSHOT);
        wait_until("the standby reports its snapshot", || {
            admin.holds(
                "SELECT EXISTS (SELECT FROM pg_stat_replication WHERE backend_xmin IS NOT NULL
                                UNION SELECT FROM pg_replication_slots WHERE xmin IS NOT NULL)",
            )
        });
        server.owner().run(COPY);
        swap_and(&server, || {
            wait_for_replay(&server, &standby);
            assert_eq!(reader.text(&format!("{SUMMARY}; COMMIT")), "100|old");
        });
    }
}

#[test]
fn one_on_a_standby_without_feedback_is_cancelled() {
    let server = server_with_pair();
    // Nothing else may prune a row, and so cause the conflict.
    server.reconfigure(&["autovacuum = off"]);
    let standby = server.standby();
    standby.reconfigure(&["max_standby_streaming_delay = 0"]);
    let mut db = server.owner();
    db.run(COPY);
    db.run("UPDATE users SET name = 'renamed' WHERE id = 2");
    wait_for_replay(&server, &standby);
    let mut reader = standby.owner();
    reader.run(SNAPSHOT);
    // The swap's own changes to the catalogs may cause a conflict too, so it is held before them.
    let mut holder = holder(&server);
    swap_and(&server, || {
        wait_for_replay(&server, &standby);
        let read = reader.client.batch_execute("SELECT 1");
        holder.run("COMMIT");
        assert!(read.is_err());
    });
    assert!(standby.log().contains("needed to see row versions that must be removed"));
}
