//! Counters that have no committed sequence of their own, and so rely on `shardid.all_shards`.

use std::thread;

use harness::{History, Server, Setup, assert_increasing, many_shards, output_of, wait_until};

use crate::faults::advance::SEND_AHEAD;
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
fn a_rewind_lowers_no_shard_that_it_does_not_return() {
    let mut server = Server::with_movable_clock();
    let mut history = History::default();
    server.set_clock("+365d");
    history.take(&mut server.owner(), &many_shards());
    server.stop();
    server.set_clock("+0");
    server.start_again();
    let refusal = server.owner().fails("SELECT shardid.rewind(100)", "55000");
    assert!(refusal.contains("shardid.rewind_all()"), "{refusal}");
    server.restart();
    history.take(&mut server.owner(), &["next_id(199)"]);

    let others = "SELECT shard_id, until - since > '364 days' FROM shardid.rewind_all() WHERE kind = 'others'";
    assert_eq!(server.owner().rows(others), ["|t"]);
    server.crash_and_restart();
    let present =
        "SELECT max(id_time(next_id(n))) < now() + '1 hour' FROM generate_series(100, 199) n";
    assert!(server.owner().holds(present));
}

#[test]
fn in_a_full_database_only_a_shard_that_is_sent_far_ahead_gets_a_sequence() {
    let mut server = Server::start();
    let mut db = server.owner();
    db.run("SELECT shardid.advance(n, 0) FROM generate_series(1000, 3000) n");
    db.run(SEND_AHEAD);
    let count = "SELECT count(*) FROM pg_sequences WHERE sequencename LIKE 'shard%'";
    assert_eq!((db.int(count), db.notices().len()), (1025, 0));
    server.crash_and_restart();
    let mut db = server.owner();
    assert!(db.holds("SELECT id_time(next_id(8)) < now() + interval '1 min'"));

    db.run(
        "SELECT shardid.advance(n, id_floor(now() + '30 min')) FROM generate_series(4000, 8191) n",
    );
    let warnings = db.notices();
    assert!(
        matches!(&warnings[..], [one] if one.contains("every shard will start at")),
        "{warnings:?}"
    );
}

#[test]
fn one_statement_adopts_every_shard() {
    let (giver, mut taker) = (Server::start(), Server::with_movable_clock());
    let tokens = giver.superuser().text(
        "SELECT array_agg(shardid._write_token(n, 1, (extract(epoch FROM now()) * 1000)::bigint))
         FROM generate_series(0, 8191) n",
    );
    taker
        .owner()
        .run(&format!("SELECT shardid.adopt(token) FROM unnest('{tokens}'::text[]) token"));
    taker.set_clock("-2d");
    taker.restart();
    let above = "SELECT min(id_time(next_id(n))) > now() + '1 day' FROM generate_series(0, 8191) n";
    assert!(taker.owner().holds(above));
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

#[test]
fn a_prepare_cannot_take_every_shard_far_ahead() {
    let mut server =
        Setup { settings: &["max_prepared_transactions = 1"], ..Setup::default() }.start();
    let prepare = format!("BEGIN; {SEND_AHEAD}; PREPARE TRANSACTION 'p'");
    assert!(server.owner().fails(&prepare, "55000").contains("transaction of its own"));
    server.restart();
    assert!(server.owner().holds("SELECT id_time(next_id(8)) < now() + interval '1 hour'"));
}
