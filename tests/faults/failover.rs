//! Standbys, and their promotion with a clock that is behind the primary's.

use std::thread;

use harness::{COUNTERS, Edition, History, Server, Setup, many_shards, steps, wait_until};

fn primary_and_standby() -> (Server, Server) {
    // A step of the clock would trip the timeouts.
    let settings = &["wal_sender_timeout = 0", "wal_receiver_timeout = 0", "autovacuum = off"];
    let primary = Setup { movable_clock: true, settings, ..Setup::default() }.start();
    let standby = primary.synchronous_standby();
    standby.set_clock("-3600");
    (primary, standby)
}

fn wait_for_replay(primary: &Server, standby: &Server) {
    let replayed = format!(
        "SELECT pg_last_wal_replay_lsn() >= '{}'",
        primary.owner().text("SELECT pg_current_wal_flush_lsn()")
    );
    let mut db = standby.owner();
    wait_until("the standby has caught up", || db.holds(&replayed));
}

#[test]
fn a_promoted_standby_continues_above_the_primary() {
    let (mut primary, standby) = primary_and_standby();
    let mut db = primary.owner();
    let mut history = History::default();
    history.take_all(&mut db);
    history.take(&mut db, &many_shards());
    primary.set_clock("+3600");
    history.take_all(&mut db);

    primary.crash();
    standby.promote();
    history.take_all(&mut standby.owner());
    history.take(&mut standby.owner(), &many_shards());
}

#[test]
fn a_standby_promoted_with_leases_and_a_vacuum_still_to_replay_continues_above_the_primary() {
    let (mut primary, standby) = primary_and_standby();
    standby.superuser().run("SELECT pg_wal_replay_pause()");
    // With no delay, replay cancels at once a query that is in its way.
    standby.reconfigure(&["max_standby_streaming_delay = 0", "max_standby_archive_delay = 0"]);
    let (mut db, mut history) = (primary.owner(), History::default());
    db.run("CREATE TABLE emptied AS SELECT next_id(5) AS id FROM generate_series(1, 100)");
    db.run("DELETE FROM emptied");
    db.run("VACUUM emptied");
    primary.set_clock("+3600");
    history.take_all(&mut db);

    primary.crash();
    standby.promote();
    history.take_all(&mut standby.owner());
}

fn a_bare_select_waits_under(synchronous_commit: &str) {
    let (mut primary, mut standby) = primary_and_standby();
    primary.reconfigure(&[&format!("synchronous_commit = {synchronous_commit}")]);
    let mut history = History::default();
    history.take_all(&mut primary.owner());
    standby.stop();

    primary.set_clock("2035-01-01 00:00:00");
    let mut open = primary.owner();
    open.run("BEGIN");
    history.take_all(&mut open);
    let mut impatient = primary.owner();
    impatient.run("SET synchronous_commit = local");
    history.take_all(&mut impatient);

    let selects = COUNTERS.map(|calls| {
        let (mut db, call) = (primary.owner(), calls[calls.len() - 1]);
        thread::spawn(move || (call, db.int(&format!("SELECT {call}"))))
    });
    let mut admin = primary.superuser();
    wait_until("every SELECT waits for the standby", || {
        assert!(
            !selects.iter().any(|select| select.is_finished()),
            "a SELECT returned without the standby"
        );
        admin.int("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'") == 4
    });
    standby.start_again();
    for select in selects {
        let (call, id) = select.join().unwrap();
        history.record(call, id);
    }

    primary.crash();
    standby.promote();
    history.take_all(&mut standby.owner());
}

#[test]
fn a_bare_select_waits_until_the_standby_has_its_lease() {
    a_bare_select_waits_under("on");
}

#[test]
fn a_bare_select_waits_under_remote_write() {
    a_bare_select_waits_under("remote_write");
}

#[test]
fn a_bare_select_waits_under_remote_apply() {
    a_bare_select_waits_under("remote_apply");
}

/// A standby reports its replay promptly only at a commit record, and a lease has none.
#[test]
fn remote_apply_does_not_make_a_bare_select_wait_for_replay() {
    let (mut primary, standby) = primary_and_standby();
    let (mut db, mut history) = (primary.owner(), History::default());
    db.run("SET synchronous_commit = remote_apply");
    history.take_all(&mut db);
    standby.superuser().run("SELECT pg_wal_replay_pause()");
    primary.set_clock("2035-01-01 00:00:00");
    let selects = thread::spawn(move || {
        history.take_all(&mut db);
        history
    });
    wait_until("the SELECTs return", || selects.is_finished());
    let mut history = selects.join().unwrap();

    primary.crash();
    standby.promote();
    history.take_all(&mut standby.owner());
}

#[test]
fn a_standby_makes_otids_and_shows_status_and_keeps_the_promise_once_promoted() {
    let (mut primary, mut standby) = primary_and_standby();
    // The SQL edition's are only random there.
    let otid: &[&str] = if Edition::is_native() { &["otid_generate()"] } else { &[] };
    let mut reader = standby.owner();
    let mut on_standby = History::default();
    on_standby.take(&mut reader, otid);
    on_standby.take(&mut standby.owner(), otid);

    let mut history = History::default();
    history.take_all(&mut primary.owner());
    wait_for_replay(&primary, &standby);
    let status =
        "SELECT shard_id, kind, state, lead > '30 min' FROM shardid.status ORDER BY shard_id";
    // The SQL edition names only the shards that are listed.
    standby.reconfigure(&["shardid.shards = '0-63'"]);
    assert_eq!(
        reader.rows(status),
        [
            "5|shard|clock_behind|t",
            "6|shard|clock_behind|t",
            "7|shard|clock_behind|t",
            "|otid|clock_behind|t"
        ]
    );
    reader.fails("SELECT next_id(5)", "25006");
    on_standby.take(&mut reader, otid);

    primary.set_clock("+3600");
    history.take_all(&mut primary.owner());
    primary.crash();
    standby.promote();
    // This connection has been counting in memory alone, and must now notice the sequences.
    history.take_all(&mut reader);
    standby.crash_and_restart();
    history.take_all(&mut standby.owner());
}

fn repairs_an_asynchronous_failover(cure: &str) {
    let mut primary = Server::with_movable_clock();
    primary.set_clock("2030-01-01 00:00:00");
    let (mut db, mut history) = (primary.owner(), History::default());
    db.run("SELECT shardid.advance(5, id_floor('2030-01-01 00:30:00+00'))");
    let mut standby = primary.standby();
    standby.stop();

    // All of this is lost: more of a shard that is far ahead, and the first use of the others.
    db.run("SELECT count(next_id(5)) FROM generate_series(1, 10000)");
    history.take_all(&mut db);
    primary.crash();
    standby.set_clock("2029-12-31 23:59:56");
    standby.start_again();
    standby.promote();
    standby.psql("owner", cure);
    history.take_all(&mut standby.owner());
}

#[test]
fn the_manual_repairs_an_asynchronous_failover_to_a_clock_that_is_far_behind() {
    let [cure] = steps("docs/operations/monitoring.md", "Failover");
    repairs_an_asynchronous_failover(&cure);
}

#[test]
fn the_statements_of_the_first_release_still_repair_one() {
    repairs_an_asynchronous_failover(
        "SELECT setval('shardid.all_shards', greatest(last_value, (extract(epoch FROM clock_timestamp()) * 1000)::bigint) + 5000)
         FROM shardid.all_shards;
         SELECT shardid.advance(shard_id, id_floor(counter_time + interval '5 s'), force => true)
         FROM shardid.status WHERE kind = 'shard' AND counter_time > clock_timestamp();
         SELECT shardid.advance_otid(otid_floor(counter_time + interval '5 s'), force => true)
         FROM shardid.status WHERE kind = 'otid' AND counter_time > clock_timestamp();",
    );
}
