//! Crashes and restarts, each with the clock set back.

use harness::{COUNTERS, Connection, History, Server, Setup};

#[derive(Clone, Copy)]
pub enum Fault {
    KillBackend,
    ImmediateShutdown,
    CleanRestart,
}

/// A server on which only a commit writes the log out, and the IDs that it has given.
pub struct Story {
    pub server: Server,
    pub history: History,
    minute: u32,
}

impl Story {
    pub fn begin() -> Self {
        let settings =
            &["autovacuum = off", "wal_writer_delay = 10s", "max_prepared_transactions = 1"];
        let server = Setup { movable_clock: true, settings, ..Setup::default() }.start();
        let mut story = Self { server, history: History::default(), minute: 0 };
        story.expire_leases();
        story
    }

    /// Creating a sequence writes a commit record, which would hide a lease that is not flushed.
    pub fn with_sequences() -> Self {
        let mut story = Self::begin();
        story.history.take_all(&mut story.server.owner());
        story
    }

    /// The clock then stands still, so the next lease lasts however slow the machine is.
    pub fn expire_leases(&mut self) {
        self.minute += 1;
        self.server.set_clock(&format!(
            "2035-01-01 {:02}:{:02}:00",
            self.minute / 60,
            self.minute % 60
        ));
    }

    pub fn suffer(&mut self, fault: Fault) -> Connection {
        self.server.set_clock("2034-01-01 00:00:00");
        match fault {
            Fault::KillBackend => {
                let mut victim = self.server.owner();
                self.server.kill_backend(victim.int("SELECT pg_backend_pid()"));
            }
            Fault::ImmediateShutdown => {
                self.server.crash_and_restart();
            }
            Fault::CleanRestart => {
                self.server.restart();
            }
        }
        self.server.owner()
    }
}

fn ids_survive(fault: Fault) {
    let mut story = Story::with_sequences();
    story.server.owner().run("CREATE TABLE kept (call text, id bigint, PRIMARY KEY (call, id))");
    story.expire_leases();
    for call in COUNTERS.concat() {
        let insert = format!(
            "INSERT INTO kept SELECT $${call}$$, {call} FROM generate_series(1, 100) RETURNING id"
        );
        story
            .server
            .owner()
            .ints(&insert)
            .into_iter()
            .for_each(|id| story.history.record(call, id));
    }
    let mut db = story.suffer(fault);
    assert_eq!(db.int("SELECT count(*) FROM kept"), 500);
    story.history.take_all(&mut db);

    // One counter a crash, or the flush for one would cover for another.
    for calls in COUNTERS {
        story.expire_leases();
        story.history.take(&mut db, calls);
        db = story.suffer(fault);
        story.history.take(&mut db, calls);
    }
}

#[test]
fn ids_survive_kill_9_of_a_backend() {
    ids_survive(Fault::KillBackend);
}

#[test]
fn ids_survive_an_immediate_shutdown() {
    ids_survive(Fault::ImmediateShutdown);
}

#[test]
fn ids_survive_a_clean_restart() {
    ids_survive(Fault::CleanRestart);
}

#[test]
fn a_bare_select_is_safe_on_a_lease_that_an_open_transaction_renewed() {
    let mut story = Story::with_sequences();
    for fault in [Fault::KillBackend, Fault::ImmediateShutdown] {
        for calls in COUNTERS {
            let (mut open, mut bare) = (story.server.owner(), story.server.owner());
            story.history.take(&mut bare, calls);
            story.expire_leases();
            open.run("BEGIN");
            story.history.take(&mut open, calls);
            story.history.take(&mut bare, calls);
            let mut db = story.suffer(fault);
            story.history.take(&mut db, calls);
        }
    }
}

#[test]
fn every_way_to_commit_makes_a_borrowed_lease_safe() {
    let mut story = Story::with_sequences();
    let calls = &["next_id(5)", "otid_generate()"];
    for (begin, commit) in [
        ("BEGIN; SAVEPOINT s", "ROLLBACK TO s; COMMIT"),
        ("BEGIN; SELECT txid_current()", "COMMIT"),
        ("BEGIN; INSERT INTO unlogged VALUES (1)", "COMMIT"),
        ("BEGIN", "PREPARE TRANSACTION 'p'"),
    ] {
        let (mut open, mut db) = (story.server.owner(), story.server.owner());
        db.run("CREATE UNLOGGED TABLE IF NOT EXISTS unlogged (n int)");
        story.history.take(&mut db, calls);
        story.expire_leases();
        open.run("BEGIN");
        story.history.take(&mut open, calls);
        db.run(begin);
        story.history.take(&mut db, calls);
        db.run(commit);
        let mut db = story.suffer(Fault::ImmediateShutdown);
        story.history.take(&mut db, calls);
    }
}

#[test]
fn a_checkpoint_keeps_the_leases_before_it() {
    let mut story = Story::with_sequences();
    let mut admin = story.server.superuser();
    admin.run("CHECKPOINT");
    story.expire_leases();
    story.history.take_all(&mut admin);
    admin.run("CHECKPOINT");
    let mut db = story.suffer(Fault::ImmediateShutdown);
    story.history.take_all(&mut db);
}

#[test]
fn ids_outlive_the_uncommitted_sequence_that_they_were_taken_beside() {
    let mut story = Story::begin();
    let (mut creator, mut bare) = (story.server.owner(), story.server.owner());
    creator.run(
        "BEGIN; SELECT shardid.advance(n, 0), shardid.advance_otid(0) FROM generate_series(5, 7) n",
    );
    story.history.take_all(&mut creator);
    story.history.take_all(&mut bare);
    let mut db = story.suffer(Fault::ImmediateShutdown);
    assert!(db.holds("SELECT to_regclass('shardid.shard_5') IS NULL"));
    story.history.take_all(&mut db);
}

#[test]
fn ids_are_safe_on_an_advance_whose_commit_did_not_wait() {
    let mut story = Story::begin();
    let (mut hasty, mut db) = (story.server.owner(), story.server.owner());
    db.run("SELECT next_id(6)");
    hasty.run(
        "SET synchronous_commit = off; BEGIN;
         SELECT shardid.advance(5, id_make(now() + interval '30 min', 5, 0)); SELECT next_id(5)",
    );
    // This flushes the lease, so that only the commit is left in memory.
    db.run("CREATE TABLE flushed ()");
    hasty.run("COMMIT");
    story.history.take(&mut db, &["next_id(5)"]);
    let mut db = story.suffer(Fault::ImmediateShutdown);
    story.history.take(&mut db, &["next_id(5)"]);
}
