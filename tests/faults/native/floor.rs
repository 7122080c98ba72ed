//! Counters that have no committed sequence of their own, and so rely on `shardid.all_shards`.

use std::thread;

use harness::{History, Server, assert_increasing, many_shards, output_of, wait_until};

use crate::faults::advance::{SEND_AHEAD, SHARD};
use crate::faults::crash::{Fault, Story};

const OTID: &[&str] = &["otid_generate()"];

#[test]
fn counters_without_a_sequence_survive() {
    let mut story = Story::begin();
    story.history.take(&mut story.server.owner(), &many_shards());
    let mut db = story.suffer(Fault::ImmediateShutdown);
    assert!(db.holds("SELECT to_regclass('shardid.shard_199') IS NULL"));
    story.history.take(&mut db, &many_shards());

    story.expire_leases();
    db.run("SET default_transaction_read_only = on");
    story.history.take(&mut db, &["otid_generate()"]);
    let mut db = story.suffer(Fault::KillBackend);
    assert!(db.holds("SELECT to_regclass('shardid.otid_counter') IS NULL"));
    story.history.take(&mut db, &["otid_generate()"]);
}

#[test]
fn another_transaction_waits_for_that_advance_instead_of_using_the_floor() {
    let mut server = Server::start();
    let (mut advancing, mut other) = (server.owner(), server.owner());
    advancing.run(&format!("BEGIN; {SEND_AHEAD}"));
    let pid = other.int("SELECT pg_backend_pid()");
    let taken = thread::spawn(move || other.int("SELECT next_id(7)"));
    let mut admin = server.superuser();
    wait_until("it waits", || {
        assert!(!taken.is_finished(), "next_id did not wait for the advance");
        admin.holds(&format!("SELECT cardinality(pg_blocking_pids({pid})) > 0"))
    });
    advancing.run("COMMIT");
    let id = taken.join().unwrap();
    server.crash_and_restart();
    assert!(server.owner().int("SELECT next_id(7)") > id);
    assert!(server.owner().holds("SELECT id_time(next_id(8)) < now() + interval '1 hour'"));
}

#[test]
fn ids_that_need_the_floor_cannot_commit_with_the_extension_dropped() {
    let server = Server::start();
    let mut db = server.owner();
    db.run(&format!("BEGIN; SAVEPOINT s; {SEND_AHEAD}; SELECT next_id(7); ROLLBACK TO s"));
    let error = db.fails("DROP EXTENSION pg_shardid; COMMIT", "55000");
    assert!(error.contains("DROP EXTENSION"), "{error}");
    db.run(&format!("BEGIN; {SEND_AHEAD}; DROP EXTENSION pg_shardid; COMMIT"));
}

#[test]
fn rewinding_one_shard_spares_another_that_only_the_floor_covered() {
    let mut server = Server::with_movable_clock();
    let (mut creating, mut history) = (server.owner(), History::default());
    creating.run("BEGIN; SELECT next_id(7)");
    server.set_clock("+365d");
    history.take(&mut server.owner(), SHARD);
    creating.run("COMMIT");
    server.crash();
    server.set_clock("+0");
    server.start_again();
    assert!(server.owner().holds("SELECT NOT isempty(shardid.rewind(1))"));
    server.crash_and_restart();
    history.take(&mut server.owner(), SHARD);
    assert!(server.owner().holds("SELECT id_time(next_id(1)) < now() + interval '1 hour'"));
}

#[test]
fn rewinding_one_shard_keeps_the_promise_of_those_without_a_sequence() {
    let mut server = Server::with_movable_clock();
    let mut db = server.owner();
    let mut history = History::default();
    server.set_clock("+365d");
    db.run("SELECT next_id(5)");
    history.take(&mut db, &many_shards());
    server.set_clock("+0");
    assert!(db.holds("SELECT NOT isempty(shardid.rewind(5))"));
    server.crash_and_restart();
    history.take(&mut server.owner(), &many_shards());
}

#[test]
fn otids_are_made_in_read_only_transactions() {
    let server = Server::start();
    let batch = "SELECT otid_generate() FROM generate_series(1, 1000)";
    let read_only = format!("BEGIN READ ONLY; {batch}; COMMIT");
    assert_increasing(
        &[&read_only, batch, &read_only].map(|sql| server.owner().ints(sql)).concat(),
    );
}

#[test]
fn otids_of_read_only_transactions_outlive_a_dump_and_the_extension() {
    let mut server = Server::with_movable_clock();
    let (mut db, mut history) = (server.owner(), History::default());
    db.run("BEGIN READ ONLY");
    history.take(&mut db, OTID);
    db.run("COMMIT");
    assert!(db.holds("SELECT to_regclass('shardid.otid_counter') IS NULL"));
    server.set_clock("-3600");

    db.run("CREATE DATABASE copy");
    output_of(server.tool("pg_dump").args(["-Fc", "-f", "archive"]));
    output_of(server.tool("pg_restore").args(["-d", "copy", "archive"]));
    history.clone().take(&mut server.connect("owner", "copy"), OTID);

    db.run("DROP EXTENSION pg_shardid");
    server.restart();
    server.owner().run("CREATE EXTENSION pg_shardid");
    history.take(&mut server.owner(), OTID);
}
