//! `shardid.advance` and `shardid.rewind` move one counter, for good, and no other.

use std::thread;

use crate::harness::{History, Server, Setup, wait_until};

const SEND_AHEAD: &str =
    "SELECT shardid.advance(7, id_make(now() + interval '5 years', 7, 0), force => true)";
const SHARD: &[&str] = &["next_id(7)"];

fn restart(server: &mut Server) {
    server.crash();
    server.start_again();
}

#[test]
fn a_shard_sent_far_ahead_leaves_the_others_in_the_present() {
    let mut server = Server::start();
    // One transaction, so the ID is taken while the shard's sequence is uncommitted.
    let ahead = server.owner().ints(
        "DO $$ BEGIN PERFORM shardid.advance(7, id_make(now() + interval '5 years', 7, 0), force => true); END $$;
         SELECT next_id(7) FROM generate_series(1, 3000)",
    );
    restart(&mut server);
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
fn another_transaction_waits_for_that_advance_instead_of_using_the_floor() {
    let mut server = Server::start();
    let (mut advancing, mut other) = (server.owner(), server.owner());
    advancing.run(&format!("BEGIN; {SEND_AHEAD}"));
    let taken = thread::spawn(move || other.int("SELECT next_id(7)"));
    let mut admin = server.superuser();
    wait_until("it waits", || {
        taken.is_finished() || admin.holds("SELECT bool_or(NOT granted) FROM pg_locks")
    });
    advancing.run("COMMIT");
    let id = taken.join().unwrap();
    restart(&mut server);
    assert!(server.owner().int("SELECT next_id(7)") > id);
    assert!(server.owner().holds("SELECT id_time(next_id(8)) < now() + interval '1 hour'"));
}

#[test]
fn ids_outlive_the_savepoint_that_took_their_sequence_away() {
    let mut server = Server::start();
    let (mut db, mut history) = (server.owner(), History::default());
    db.run(&format!("BEGIN; {SEND_AHEAD}; ROLLBACK"));
    db.run("BEGIN; SAVEPOINT s");
    history.take(&mut db, SHARD);
    db.run("ROLLBACK TO s; COMMIT");
    restart(&mut server);
    history.take(&mut server.owner(), SHARD);
}

#[test]
fn ids_of_a_prepared_advance_are_safe_before_it_commits() {
    let mut server =
        Setup { settings: &["max_prepared_transactions = 1"], ..Setup::default() }.start();
    let (mut db, mut history) = (server.owner(), History::default());
    db.run(&format!("BEGIN; {SEND_AHEAD}"));
    history.take(&mut db, SHARD);
    db.run("PREPARE TRANSACTION 'advance'");
    restart(&mut server);
    history.take(&mut server.owner(), SHARD);
    server.owner().run("COMMIT PREPARED 'advance'");
    history.take(&mut server.owner(), SHARD);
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
    restart(&mut server);
    history.take(&mut server.owner(), SHARD);
    assert!(server.owner().holds("SELECT id_time(next_id(1)) < now() + interval '1 hour'"));
}
