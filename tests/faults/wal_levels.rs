//! Under `wal_level = minimal`, PostgreSQL logs no change to a relation that is new in its
//! transaction. A counter's first lease is such a change.

use harness::{History, Server, Setup, many_shards};

fn minimal() -> Setup<'static> {
    let settings = &[
        "wal_level = minimal",
        "max_wal_senders = 0",
        "max_prepared_transactions = 1",
        // Only a commit writes the log out.
        "autovacuum = off",
        "wal_writer_delay = 10s",
    ];
    Setup { movable_clock: true, settings, ..Setup::default() }
}

fn crash_into_the_past(server: &mut Server) {
    server.crash();
    server.set_clock("2030-01-01 00:00:00");
    server.start_again();
}

#[test]
fn first_leases_and_later_ones_outlive_a_crash() {
    let (mut server, mut history) = (minimal().start(), History::default());
    for year in [2031, 2032] {
        server.set_clock(&format!("{year}-01-01 00:00:00"));
        history.take_all(&mut server.owner());
        crash_into_the_past(&mut server);
        history.take_all(&mut server.owner());
    }
}

#[test]
fn a_new_sequence_keeps_its_advance_however_it_reaches_the_disk() {
    let (mut server, mut history) = (minimal().start(), History::default());
    // At the commit, a new relation under the threshold is logged whole, and any other is synced.
    let cases = [
        (1, "2MB", "COMMIT"),
        (2, "0", "COMMIT"),
        (3, "0", "ROLLBACK TO s; COMMIT"),
        (4, "0", "PREPARE TRANSACTION 'p'"),
    ];
    for (shard, threshold, end) in cases {
        if end.starts_with("PREPARE") {
            // An advance that goes further ahead cannot be prepared.
            server.set_clock("2043-12-31 23:59:57");
        }
        let (mut db, call) = (server.owner(), [format!("next_id({shard})")]);
        db.run(&format!("SET wal_skip_threshold = '{threshold}'; BEGIN; SAVEPOINT s"));
        db.run(&format!(
            "SELECT shardid.advance({shard}, id_floor('204{shard}-01-01'), force => true)"
        ));
        history.take(&mut db, &call);
        db.run(end);
        crash_into_the_past(&mut server);
        history.take(&mut server.owner(), &call);
    }
}

#[test]
fn a_floor_that_is_new_in_the_transaction_outlives_a_crash() {
    let mut server = Setup { without_extension: true, ..minimal() }.start();
    let (mut db, mut history) = (server.owner(), History::default());
    server.set_clock("2031-01-01 00:00:00");
    db.run("SET wal_skip_threshold = 0; BEGIN; CREATE EXTENSION pg_shardid");
    history.take(&mut db, &many_shards());
    db.run("COMMIT");
    crash_into_the_past(&mut server);
    history.take(&mut server.owner(), &many_shards());
}
