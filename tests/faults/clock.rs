//! Clocks that step back, stop or jump ahead, and counters that outrun a good one.

use std::thread;

use harness::{
    COUNTERS, Connection, Edition, History, Server, Setup, assert_increasing, wait_until,
};

/// Four IDs a millisecond, so that the slowest machine outruns the clock.
const NARROW: &str = "'41/13/2@2020-01-01'";

/// Turns a stall into a failure. `statement_timeout` cannot, since it reads the same clock.
fn without_stalling(work: impl FnOnce() + Send + 'static) {
    let worker = thread::spawn(work);
    wait_until("the calls return", || worker.is_finished());
    worker.join().unwrap();
}

fn states(db: &mut Connection) -> String {
    db.text("SELECT DISTINCT state FROM shardid.status")
}

#[test]
fn steps_back_neither_repeat_nor_stall() {
    let server = Server::with_movable_clock();
    let mut history = History::default();
    history.take_all(&mut server.owner());
    for clock in ["-5", "-86400"] {
        server.set_clock(clock);
        history.take_all(&mut server.owner());
    }

    // These clocks never catch up, so a call that waited for them would never return.
    let mut db = server.owner();
    server.set_clock("2035-01-01 00:00:05");
    history.take_all(&mut db);
    server.set_clock("2035-01-01 00:00:00");
    without_stalling(move || history.take_all(&mut db));
}

#[test]
fn a_frozen_clock_does_not_stop_the_counters() {
    let server = Server::with_movable_clock();
    server.set_clock("2035-01-01 00:00:00");
    let mut db = server.superuser();
    db.run("SET shardid.max_lead = 0");
    let otids = if Edition::is_native() { 30_000 } else { 70_000 };
    without_stalling(move || {
        for calls in COUNTERS {
            // More than fit in a millisecond.
            let count = if calls == ["otid_generate()"] { otids } else { 5000 };
            let rows =
                db.rows(&format!("SELECT {} FROM generate_series(1, {count})", calls.join(", ")));
            for column in 0..calls.len() {
                let ids =
                    rows.iter().map(|row| row.split('|').nth(column).unwrap().parse().unwrap());
                assert_increasing(&ids.collect::<Vec<_>>());
            }
        }
        assert!(db.holds("SELECT bool_and(lead > '0') FROM shardid.status"));
        // This one goes on through several leases.
        assert_increasing(
            &db.ints(&format!("SELECT next_id(8, {NARROW}) FROM generate_series(1, 1000)")),
        );
    });
}

#[test]
fn rewind_undoes_a_year_ahead_for_good() {
    let mut server = Server::with_movable_clock();
    let mut db = server.owner();
    let mut sound = History::default();
    sound.take(&mut db, &["next_id(5)"]);
    let mut ahead = sound.clone();
    server.set_clock("+365d");
    ahead.take_all(&mut db);
    server.set_clock("+0");
    ahead.take_all(&mut db);
    assert_eq!(states(&mut db), "clock_behind");
    assert_eq!(
        db.int("SELECT count(*) FROM shardid.status WHERE lead BETWEEN '364 days' AND '366 days'"),
        4
    );

    let mut other = server.owner();
    for (rewind, call) in [
        ("rewind(5)", "next_id(5)"),
        ("rewind_otid()", "otid_generate()"),
        ("rewind(6, 'twitter')", "next_id(6, 'twitter')"),
        ("rewind(7)", "next_id(7)"),
    ] {
        let range = other.text(&format!("SELECT shardid.{rewind}"));
        assert!(
            other.holds(&format!("SELECT '{range}'::int8range @> {}::bigint", ahead.highest(call))),
            "{range}"
        );
        assert_eq!(other.text(&format!("SELECT shardid.{rewind}")), "empty");
    }
    let back_in_the_present =
        "SELECT greatest(id_time(next_id(5)), otid_time(otid_generate()), id_time(next_id(7)),
        id_time(next_id(6, 'twitter'), 'twitter'), id_time(next_id(99))) < now() + '1 day'";
    assert!(db.holds(back_in_the_present));
    assert_eq!(states(&mut db), "ok");
    sound.take_all(&mut db);

    server.set_clock("-3600");
    server.crash_and_restart();
    let mut db = server.owner();
    sound.take_all(&mut db);
    assert!(db.holds(back_in_the_present));
}

#[test]
fn a_clock_behind_warns_once_an_episode_or_is_refused() {
    let server = Server::with_movable_clock();
    let (mut db, mut other) = (server.owner(), server.owner());
    let mut history = History::default();
    for year in [2034, 2035] {
        server.set_clock(&format!("{year}-01-01 00:00:05"));
        history.take_all(&mut db);
        assert_eq!(db.notices(), [""; 0]);
        server.set_clock(&format!("{year}-01-01 00:00:00"));
        history.take_all(&mut db);
        history.take_all(&mut db);
        history.take_all(&mut other);
        let warnings = db.notices();
        assert_eq!(warnings.len(), COUNTERS.len(), "{warnings:?}");
        assert!(
            warnings
                .iter()
                .all(|w| w.starts_with("WARNING: the clock is") && w.contains("shardid.rewind"))
        );
        if Edition::is_native() {
            assert_eq!(other.notices(), [""; 0]);
        }
    }

    let mut strict = server.superuser();
    strict.run("SET shardid.on_clock_behind = error");
    for call in COUNTERS.concat() {
        assert!(strict.fails(&format!("SELECT {call}"), "55000").contains("behind"));
    }
    server.set_clock("2035-01-01 00:00:04.5");
    history.take_all(&mut strict);
}

#[test]
fn a_burst_and_a_restart_are_not_a_clock_behind() {
    let settings = &["shardid.on_clock_behind = error"];
    let mut server = Setup { movable_clock: true, settings, ..Setup::default() }.start();
    server.set_clock("2035-01-01 00:00:00");
    let first = server.owner().int(&format!("SELECT id_sequence(next_id(5, {NARROW}), {NARROW})"));
    let last = server
        .owner()
        .int(&format!("SELECT max(next_id(5, {NARROW})) FROM generate_series({first} + 1, 4003)"));
    assert!(server.owner().holds(&format!("SELECT id_time({last}, {NARROW}) = now() + '1s'")));
    server.crash_and_restart();
    assert!(server.owner().int(&format!("SELECT next_id(5, {NARROW})")) > last);
}

#[test]
fn a_burst_stays_within_max_lead_and_can_be_interrupted() {
    let server = Server::start();
    let mut db = server.superuser();
    db.run("SET shardid.max_lead = '50ms'");
    let many = if Edition::is_native() { 500_000 } else { 50_000 };
    for (call, rows) in [
        (format!("id_time(next_id(1, {NARROW}), {NARROW})"), 2000),
        ("id_time(next_id(2))".into(), many),
        ("otid_time(otid_generate())".into(), many),
    ] {
        let lead = db.text(&format!(
            "SELECT max({call} - clock_timestamp()) FROM generate_series(1, {rows})"
        ));
        assert!(
            db.holds(&format!("SELECT '{lead}' <= interval '50ms'")),
            "{call} ran {lead} ahead"
        );
    }

    let pid = db.int("SELECT pg_backend_pid()");
    let mut watcher = server.superuser();
    let mut history = History::default();
    for call in [&format!("next_id(1, {NARROW})"), "next_id(2)", "otid_generate()"] {
        let endless =
            format!("SELECT count({call}) FROM (SELECT generate_series(1, 1e12::bigint)) n");
        history.take(&mut db, &[call]);
        assert!(
            db.fails(&format!("SET LOCAL statement_timeout = 200; {endless}"), "57014")
                .contains("timeout")
        );
        history.take(&mut db, &[call]);
        thread::scope(|scope| {
            let burst = scope.spawn(|| db.fails(&endless, "57014"));
            let running = format!(
                "SELECT query LIKE 'SELECT count%' FROM pg_stat_activity WHERE pid = {pid}"
            );
            wait_until("the burst runs", || watcher.holds(&running));
            watcher.run(&format!("SELECT pg_cancel_backend({pid})"));
            assert!(burst.join().unwrap().contains("user request"));
        });
        history.take(&mut db, &[call]);
    }
}

#[test]
fn the_last_millisecond_works_and_the_next_is_an_error() {
    let server = Server::with_movable_clock();
    let mut db = server.owner();
    for (call, time, second, last_ms) in [
        ("otid_generate()", "otid_time(@)", "2039-09-07 15:47:35", 551),
        ("next_id(8191)", "id_time(@)", "2046-06-27 17:00:49", 496),
        ("next_id(1023, 'twitter')", "id_time(@, 'twitter')", "2080-07-10 17:30:30", 208),
    ] {
        let select = format!("SELECT {call}");
        server.set_clock(&format!("{second}.{last_ms}5"));
        let id = db.int(&select);
        assert!(db.holds(&format!(
            "SELECT {} = '{second}.{last_ms}+00'",
            time.replace('@', &id.to_string())
        )));

        server.set_clock(&format!("{second}.{}5", last_ms + 1));
        db.fails(&select, "2200H");

        // A burst cannot borrow from past the end either.
        server.set_clock(&format!("{second}.{last_ms}5"));
        db.fails(&format!("SELECT count({call}) FROM generate_series(1, 70000)"), "2200H");
    }
    // The shard outlives a layout.
    assert!(db.int("SELECT next_id(8191, '41/13/10@2070-01-01')") > 0);
}
