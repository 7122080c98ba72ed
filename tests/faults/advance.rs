//! `shardid.advance` and `shardid.rewind` move one counter, for good, and no other.

use harness::{History, Server, Setup};

pub const SEND_AHEAD: &str =
    "SELECT shardid.advance(7, id_make(now() + interval '5 years', 7, 0), force => true)";
pub const SHARD: &[&str] = &["next_id(7)"];

#[test]
fn a_shard_sent_far_ahead_leaves_the_others_in_the_present() {
    let mut server = Server::start();
    // One transaction, so the ID is taken while the shard's sequence is uncommitted.
    let ahead = server.owner().ints(
        "DO $$ BEGIN PERFORM shardid.advance(7, id_make(now() + interval '5 years', 7, 0), force => true); END $$;
         SELECT next_id(7) FROM generate_series(1, 3000)",
    );
    server.crash_and_restart();
    let mut db = server.owner();
    assert!(db.int("SELECT next_id(7)") > *ahead.last().unwrap());
    assert!(db.holds("SELECT id_time(next_id(8)) < now() + interval '1 hour'"));
    assert!(db.holds("SELECT otid_time(otid_generate()) < now() + interval '1 hour'"));
}

#[test]
fn later_ids_are_above_an_id_of_any_shard_and_an_old_id_lowers_nothing() {
    let server = Server::start();
    let mut db = server.owner();
    for (shard, of_shard) in [(10, 9), (20, 20), (30, 31)] {
        let past = db.int(&format!("SELECT id_make(now() + interval '30 min', {of_shard}, 1023)"));
        db.run(&format!("SELECT shardid.advance({shard}, {past})"));
        let next = db.int(&format!("SELECT next_id({shard})"));
        assert!(next > past);
        db.run(&format!("SELECT shardid.advance({shard}, 1)"));
        assert!(db.int(&format!("SELECT next_id({shard})")) > next);
    }
    let past = db.int("SELECT otid_make(now() + interval '30 min', 4194303)");
    db.run(&format!("SELECT shardid.advance_otid({past})"));
    assert!(db.int("SELECT otid_generate()") > past);
}

#[test]
fn ids_outlive_the_savepoint_that_took_their_sequence_away() {
    let mut server = Server::start();
    let (mut db, mut history) = (server.owner(), History::default());
    db.run(&format!("BEGIN; {SEND_AHEAD}; ROLLBACK"));
    db.run("BEGIN; SAVEPOINT s");
    history.take(&mut db, SHARD);
    db.run("ROLLBACK TO s; COMMIT");
    server.crash_and_restart();
    history.take(&mut server.owner(), SHARD);
}

#[test]
fn those_ids_take_the_floor_no_further_when_another_transaction_advances_the_shard() {
    let mut server = Server::start();
    let (mut db, mut history) = (server.owner(), History::default());
    db.run("BEGIN; SELECT shardid.advance(7, id_floor(now() + interval '30 min')); ROLLBACK");
    db.run("BEGIN; SAVEPOINT s");
    history.take(&mut db, SHARD);
    db.run("ROLLBACK TO s");
    server.owner().run(&format!("BEGIN; {SEND_AHEAD}; ROLLBACK"));
    db.run("COMMIT");
    server.crash_and_restart();
    history.take(&mut server.owner(), SHARD);
    assert!(server.owner().holds("SELECT id_time(next_id(8)) < now() + interval '1 hour'"));
}

#[test]
fn ids_of_a_prepared_advance_are_safe_before_it_commits() {
    let settings = &["max_prepared_transactions = 1"];
    let mut server = Setup { movable_clock: true, settings, ..Setup::default() }.start();
    server.set_clock("2030-01-01 00:00:00");
    let (mut db, mut history) = (server.owner(), History::default());
    // Further than a crash moves it, and not so far that the clock counts as behind.
    db.run("BEGIN; SELECT shardid.advance(7, id_make(now() + interval '3 s', 7, 0))");
    history.take(&mut db, SHARD);
    db.run("PREPARE TRANSACTION 'advance'");
    server.crash_and_restart();
    history.take(&mut server.owner(), SHARD);
    server.owner().run("COMMIT PREPARED 'advance'");
    history.take(&mut server.owner(), SHARD);
}

#[test]
fn rewinding_one_shard_spares_another_that_the_floor_put_only_just_ahead() {
    let mut server = Server::with_movable_clock();
    let (mut creating, mut history) = (server.owner(), History::default());
    server.set_clock("2030-01-01 00:00:00");
    creating.run("BEGIN; SELECT next_id(7)");
    server.set_clock("2030-01-01 00:00:01");
    history.take(&mut server.owner(), SHARD);
    creating.run("COMMIT");
    server.restart();
    server.set_clock("2031-01-01 00:00:00");
    server.owner().run("SELECT next_id(1)");
    server.set_clock("2030-01-01 00:00:01");
    assert!(server.owner().holds("SELECT NOT isempty(shardid.rewind(1))"));
    history.take(&mut server.owner(), SHARD);
}

#[test]
fn a_rewind_that_rolled_back_leaves_earlier_ids_safe_from_the_next_rewind() {
    let mut server = Server::with_movable_clock();
    let (mut db, mut history) = (server.owner(), History::default());
    // The savepoints keep the shard on the floor.
    server.set_clock("2030-01-01 01:00:00");
    db.run("BEGIN; SAVEPOINT s");
    history.take(&mut db, SHARD);
    db.run("ROLLBACK TO s; COMMIT");
    server.set_clock("2031-01-01 00:00:00");
    db.run("BEGIN; SAVEPOINT s; SELECT next_id(7); ROLLBACK TO s; COMMIT");

    server.set_clock("2030-01-01 02:00:00");
    assert!(db.holds("BEGIN; SELECT NOT isempty(shardid.rewind(7)); ROLLBACK"));
    server.set_clock("2030-01-01 00:00:00");
    db.run("SELECT shardid.rewind(1)");
    server.crash_and_restart();
    history.take(&mut server.owner(), SHARD);
}

#[test]
fn a_prepared_advance_holds_as_soon_as_it_commits() {
    let settings = &["max_prepared_transactions = 1"];
    let mut server = Setup { movable_clock: true, settings, ..Setup::default() }.start();
    // Frozen, so that a lease from before the commit does not run out.
    server.set_clock("2030-01-01 00:00:00");
    let past = server.owner().int("SELECT id_make(now() + interval '3 s', 7, 0)");
    server
        .owner()
        .run(&format!("BEGIN; SELECT shardid.advance(7, {past}); PREPARE TRANSACTION 'p'"));
    server.crash_and_restart();
    let mut db = server.owner();
    db.run("SELECT next_id(7)");
    db.run("COMMIT PREPARED 'p'");
    assert!(db.int("SELECT next_id(7)") > past);
}

#[test]
fn an_advance_that_a_savepoint_undid_leaves_the_floor_alone() {
    let mut server =
        Setup { settings: &["max_prepared_transactions = 1"], ..Setup::default() }.start();
    for end in ["COMMIT", "PREPARE TRANSACTION 'p'"] {
        server.owner().run(&format!("BEGIN; SAVEPOINT s; {SEND_AHEAD}; ROLLBACK TO s; {end}"));
    }
    server.crash_and_restart();
    assert!(server.owner().holds("SELECT id_time(next_id(8)) < now() + interval '1 hour'"));
}

#[test]
fn one_statement_advances_every_shard_for_good() {
    for ahead in ["-1 day", "30 min"] {
        let mut server = Server::with_movable_clock();
        let mut db = server.owner();
        let time = db.text(&format!("SELECT now() + '{ahead}'"));
        let shards = "FROM generate_series(0, 8191) n";
        db.run(&format!("SELECT shardid.advance(n, id_make('{time}', n, 0)) {shards}"));
        assert!(db.int("SELECT count(*) FROM pg_sequences") < 1100);
        server.set_clock("-2d");
        server.restart();
        let all_above = format!("SELECT bool_and(next_id(n) > id_make('{time}', n, 0)) {shards}");
        assert!(server.owner().holds(&all_above));
    }
}
