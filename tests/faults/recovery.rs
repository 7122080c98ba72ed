//! The margin after a recovery: IDs that clients saw and the server lost never come again.

use std::thread;

use harness::{Connection, Edition, History, Server, Setup, many_shards, output_of, wait_until};

/// Four IDs a millisecond, so that a short burst takes a counter to `shardid.max_lead`.
const BURST: &str = "next_id(9, '41/13/2@2020-01-01')";
const NOON: &str = "2030-01-01 12:00:00";
const A_SECOND_BEHIND: &str = "2030-01-01 11:59:59";

/// Its clock stands at noon, and it refuses where it would warn.
fn server_with(settings: &[&str]) -> Server {
    let strict = ["shardid.on_clock_behind = error", "autovacuum = off"];
    let settings = &[&strict, settings].concat();
    let server = Setup { movable_clock: true, settings, ..Setup::default() }.start();
    server.set_clock(NOON);
    server
}

/// A standby that receives nothing more.
fn lagging_standby(primary: &Server) -> Server {
    let mut standby = primary.standby();
    standby.stop();
    standby
}

fn fail_over(mut primary: Server, mut standby: Server, clock: &str) -> Server {
    primary.crash();
    standby.set_clock(clock);
    standby.start_again();
    standby.promote();
    standby
}

/// A burst that ends almost a second ahead, and IDs of counters of every kind.
fn work(db: &mut Connection, history: &mut History) {
    history.record(BURST, db.int(&format!("SELECT max({BURST}) FROM generate_series(1, 3950)")));
    take(db, history);
}

fn take(db: &mut Connection, history: &mut History) {
    history.take(db, &[BURST]);
    history.take_all(db);
    history.take(db, &many_shards());
}

fn lead_ms(db: &mut Connection, shard: u32) -> i64 {
    db.int(&format!(
        "SELECT (extract(epoch FROM id_time(next_id({shard})) - now()) * 1000)::bigint"
    ))
}

fn assert_no_alarm(db: &mut Connection) {
    assert_eq!(db.text("SELECT DISTINCT state FROM shardid.status"), "ok");
    assert_eq!(db.int("SELECT count(*) FROM shardid.rewind_all()"), 0);
    assert_eq!(db.notices(), [""; 0]);
}

#[test]
fn an_asynchronous_failover_needs_no_call_and_no_privilege() {
    let (primary, mut history) = (server_with(&[]), History::default());
    primary.superuser().run("CREATE ROLE anyone LOGIN");
    history.take_all(&mut primary.owner());
    let standby = lagging_standby(&primary);
    work(&mut primary.owner(), &mut history);

    let server = fail_over(primary, standby, A_SECOND_BEHIND);
    let mut db = server.connect("anyone", "app");
    take(&mut db, &mut history);
    assert_eq!(db.notices(), [""; 0]);
    assert_no_alarm(&mut server.owner());
}

#[test]
fn the_margin_outlasts_a_look_a_rollback_and_a_clean_restart() {
    for first in ["SELECT * FROM shardid.status", "BEGIN; SELECT next_id(1); ROLLBACK"] {
        let (primary, mut history) = (server_with(&[]), History::default());
        let standby = lagging_standby(&primary);
        work(&mut primary.owner(), &mut history);

        let mut server = fail_over(primary, standby, A_SECOND_BEHIND);
        server.owner().run(first);
        server.restart();
        take(&mut server.owner(), &mut history);
        assert_no_alarm(&mut server.owner());
    }
}

#[test]
fn a_connection_that_was_open_on_the_standby_gets_the_margin() {
    let (mut primary, mut history) = (server_with(&[]), History::default());
    let mut standby = lagging_standby(&primary);
    work(&mut primary.owner(), &mut history);
    primary.crash();
    standby.set_clock(A_SECOND_BEHIND);
    standby.start_again();
    let mut db = standby.owner();
    db.run("SELECT otid_generate(); SELECT * FROM shardid.status");
    standby.promote();
    history.take(&mut db, &["otid_generate()"]);
    take(&mut db, &mut history);
}

#[test]
fn a_recovery_to_a_point_in_time_gets_the_margin() {
    let (mut primary, mut history) = (server_with(&[]), History::default());
    let mut copy = Server::unborn(primary.installation.clone(), true);
    let backup = ["-U", "postgres", "-c", "fast", "--no-sync", "-D"];
    output_of(primary.tool("pg_basebackup").args(backup).arg(copy.data_dir()));
    work(&mut primary.owner(), &mut history);
    primary.stop();

    copy.configure(&[
        "restore_command = 'false'",
        "recovery_target = immediate",
        "recovery_target_action = promote",
    ]);
    output_of(harness::unprivileged("touch", &copy.data_dir()).arg("recovery.signal"));
    copy.set_clock(A_SECOND_BEHIND);
    copy.start_again();
    wait_until("the recovery ends", || !copy.owner().holds("SELECT pg_is_in_recovery()"));
    take(&mut copy.owner(), &mut history);
}

#[test]
fn commits_that_did_not_wait_for_the_disk_are_covered() {
    // The log's writer would save them, so it is held.
    let mut server = server_with(&["synchronous_commit = off"]);
    let (mut db, mut history) = (server.superuser(), History::default());
    db.run("CREATE TABLE lost (id bigint)");
    take(&mut db, &mut history);
    db.run("CHECKPOINT");
    let writer = db.int("SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'");
    wait_until("the log's writer is held while it idles", || {
        harness::kill(writer, libc::SIGSTOP);
        let idles = format!(
            "SELECT wait_event = 'WalWriterMain' FROM pg_stat_activity WHERE pid = {writer}"
        );
        let is_held = db.text(&idles) == "t";
        if !is_held {
            harness::kill(writer, libc::SIGCONT);
        }
        is_held
    });
    history.record(BURST, db.int(&format!("SELECT max({BURST}) FROM generate_series(1, 3900)")));
    db.run("INSERT INTO lost VALUES (next_id(5))");

    server.kill_backend(writer);
    let mut db = server.superuser();
    assert_eq!(db.int("SELECT count(*) FROM lost"), 0);
    take(&mut db, &mut history);
}

#[test]
fn a_token_has_the_margin() {
    let (primary, mut history) = (server_with(&[]), History::default());
    let standby = lagging_standby(&primary);
    work(&mut primary.owner(), &mut history);
    let server = fail_over(primary, standby, A_SECOND_BEHIND);
    let token = server.owner().text("CALL shardid.release(9, NULL)");

    let taker = server_with(&[]);
    taker.owner().run(&format!("SELECT shardid.adopt('{token}')"));
    history.take(&mut taker.owner(), &[BURST]);
}

#[test]
fn the_margin_follows_max_lead() {
    let mut server = server_with(&["shardid.max_lead = 200ms"]);
    if !Edition::is_native() {
        server.owner().run("SELECT shardid.configure('max_lead', '200ms')");
    }
    server.crash_and_restart();
    let lead_ms = lead_ms(&mut server.owner(), 5);
    assert!((1200..1500).contains(&lead_ms), "{lead_ms}");
}

#[test]
fn a_counter_that_is_far_ahead_gets_one_margin_however_many_connections_arrive() {
    let primary = Server::with_movable_clock();
    primary.set_clock(NOON);
    let (mut db, mut history) = (primary.owner(), History::default());
    db.run("SELECT shardid.advance(9, id_floor(now() + '30 min'))");
    let standby = lagging_standby(&primary);
    history.record(BURST, db.int(&format!("SELECT max({BURST}) FROM generate_series(1, 1900)")));

    let server = fail_over(primary, standby, A_SECOND_BEHIND);
    thread::scope(|scope| {
        for mut db in [(); 8].map(|()| server.owner()) {
            scope.spawn(move || db.run("SELECT next_id(1)"));
        }
    });
    let mut db = server.owner();
    take(&mut db, &mut history);
    assert!(lead_ms(&mut db, 9) < 1_801_000 + 600);
    assert!(lead_ms(&mut db, 1) < 2500);
}

#[test]
fn repeated_failovers_do_not_add_up() {
    let (mut server, mut history) = (server_with(&[]), History::default());
    // Each takes half a second, and one clock in two is a second behind.
    for clock in ["12:00:00.5", "12:00:00", "12:00:01.5", "12:00:01", "12:00:02.5", "12:00:02"] {
        let standby = lagging_standby(&server);
        server = fail_over(server, standby, &format!("2030-01-01 {clock}"));
        let mut db = server.owner();
        take(&mut db, &mut history);
        let lead_ms = lead_ms(&mut db, 5);
        assert!((2000..3000).contains(&lead_ms), "{lead_ms} at {clock}");
        assert_no_alarm(&mut db);
    }
}

#[test]
fn a_new_database_and_a_clean_restart_need_no_margin() {
    let mut server = server_with(&[]);
    assert_eq!(lead_ms(&mut server.owner(), 5), 0);
    server.restart();
    server.set_clock("2030-01-01 12:01:00");
    assert_eq!(lead_ms(&mut server.owner(), 5), 0);

    server.crash_and_restart();
    server.owner().run("CREATE DATABASE new");
    let mut new = server.connect("owner", "new");
    new.run("CREATE EXTENSION pg_shardid");
    assert_eq!(lead_ms(&mut new, 5), 0);

    assert!(lead_ms(&mut server.owner(), 5) > 2000);
    server.superuser().run("VACUUM");
    server.superuser().run("VACUUM FULL shardid.recovery_marker");
    server.restart();
    server.set_clock("2030-01-01 12:02:00");
    assert_eq!(lead_ms(&mut server.owner(), 5), 0);
}

#[test]
fn two_servers_that_were_given_one_shard_start_at_different_numbers() {
    let servers = [server_with(&[]), server_with(&[])];
    let first_ids = "SELECT next_id(n) FROM generate_series(0, 63) n";
    let [one, other] = servers.map(|server| server.owner().ints(first_ids));
    // Each pair is equal once in a thousand, so seven are once in a million million.
    let equal = one.iter().zip(&other).filter(|(one, other)| one == other).count();
    assert!(equal < 7, "{equal} of 64 are equal");
}
