//! What a release waits for before it gives a token.

use harness::{Connection, Server, Setup, wait_until};
use postgres::error::SqlState;

use super::{Pending, adopt, assert_fenced, assert_refuses, next_id, release, release_sql};

#[test]
fn release_waits_for_the_transactions_that_hold_the_shards_ids() {
    let mut server =
        Setup { settings: &["max_prepared_transactions = 2"], ..Setup::default() }.start();
    server.owner().run("CREATE TABLE issued (id bigint)");
    let mut holder = server.owner();
    for (hold, end) in [
        ("INSERT INTO issued VALUES (next_id(5))", "COMMIT"),
        ("SELECT next_id(5)", "ROLLBACK"),
        ("SAVEPOINT s; SELECT next_id(5); RELEASE s", "COMMIT"),
        ("SAVEPOINT s; SELECT next_id(5); ROLLBACK TO s; SELECT next_id(5)", "COMMIT"),
        // The client still has this ID, and may yet insert it.
        ("SAVEPOINT s; SELECT next_id(5); ROLLBACK TO s", "COMMIT"),
        ("INSERT INTO issued VALUES (next_id(5)); PREPARE TRANSACTION 'p'", "COMMIT PREPARED 'p'"),
    ] {
        holder.run(&format!("BEGIN; {hold}"));
        eprintln!("holding: {hold}");
        let pending = Pending::release(&server, 5).waiting_for("Lock");
        assert_fenced(&server, 5);
        assert_eq!(server.owner().int("SELECT id_shard(next_id(6))"), 6);
        holder.run(end);
        adopt(&server, &pending.finish().unwrap());
    }

    holder.run("BEGIN; INSERT INTO issued VALUES (next_id(5)); PREPARE TRANSACTION 'p'");
    server.crash_and_restart();
    let pending = Pending::release(&server, 5).waiting_for("Lock");
    server.owner().run("COMMIT PREPARED 'p'");
    pending.finish().unwrap();
    assert_eq!(server.owner().int("SELECT count(DISTINCT id) FROM issued"), 3);
}

fn assert_no_token_when_each_wait_is_cancelled(primary: &Server, db: Connection) {
    let mut pending = Pending::start(primary, db, release_sql(5)).waiting_for("SyncRep");
    wait_until("the release ends", || {
        if pending.is_waiting_for("SyncRep") {
            pending.cancel();
        }
        pending.thread.is_finished()
    });
    let error = pending.finish().expect_err("a token for a fence that a failover would lose");
    // PostgreSQL swallows a cancel that lands in the wait itself, and raises any other.
    let refused = [SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE, SqlState::QUERY_CANCELED];
    assert!(refused.contains(error.code().unwrap()), "{error:?}");
    assert_refuses(&mut primary.owner(), 5);
}

#[test]
fn a_release_cancelled_while_it_waits_for_the_standby_gives_no_token() {
    let mut primary = Server::start();
    next_id(&mut primary.owner(), 5);
    let mut standby = primary.synchronous_standby();
    standby.stop();

    // A repeat finds the fence committed here, which says nothing of the standby.
    for synchronous_commit in ["on", "on", "off", "local"] {
        let mut db = primary.owner();
        db.run(&format!("SET synchronous_commit = {synchronous_commit}"));
        assert_no_token_when_each_wait_is_cancelled(&primary, db);
    }

    standby.start_again();
    let token = release(&primary, 5);
    primary.crash();
    standby.promote();
    assert_fenced(&standby, 5);
    assert_eq!(release(&standby, 5), token);
}

#[test]
fn a_standby_that_is_not_all_that_commits_wait_for_earns_no_token() {
    let primary = Server::start();
    let _standby = primary.synchronous_standby();
    let check = |names: &str| {
        primary.reconfigure(&[&format!("synchronous_standby_names = '{names}'")]);
        primary.superuser().run("CHECKPOINT");
        assert_no_token_when_each_wait_is_cancelled(&primary, primary.owner());
    };
    check("ANY 2 (standby, absent)");
    // Without this, the SQL edition can only count the standbys.
    primary.superuser().run("SET synchronous_commit = local; GRANT pg_read_all_stats TO owner");
    ["2 (standby, absent)", "absent"].into_iter().for_each(check);
}
