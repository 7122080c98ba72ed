//! After a failover or logical replication, people add a margin to every sequence.

use harness::{Connection, Edition, History, Server, Setup};

const NOW: &str = "2030-01-01 00:00:00";
/// It lasts until 2095, so a doubled counter would give IDs and no error.
const LONG: &str = "'41/12/10@2026-01-01'";

/// The statements of such a script, with the values that it has read.
fn script(db: &mut Connection, value: &str) -> String {
    db.text(&format!(
        "SELECT string_agg(format('SELECT setval(''%I.%I'', %s)', schemaname, sequencename, {value}), ';')
         FROM pg_sequences WHERE last_value IS NOT NULL"
    ))
}

fn start() -> Server {
    let server = Setup { movable_clock: true, ..Setup::default() }.start();
    server.set_clock(NOW);
    server.owner().run(&format!("SELECT shardid.allow_layout({LONG})"));
    server
}

#[track_caller]
fn assert_ids_are_within(db: &mut Connection, lead: &str) {
    let calls = [5, 9].map(|shard| format!("id_time(next_id({shard}, {LONG}), {LONG})")).join(", ");
    let latest = db.text(&format!("SELECT greatest({calls}, otid_time(otid_generate()))"));
    assert!(db.holds(&format!("SELECT '{latest}' < '{NOW}'::timestamptz + '{lead}'")), "{latest}");
}

#[test]
fn a_margin_neither_repeats_ids_nor_uses_up_a_shard() {
    let margins = [("+ 1000", "10 s"), ("+ 1000000", "34 min"), ("* 2", "10 s")];
    for (margin, lead) in margins {
        let (mut server, mut history) = (start(), History::default());
        for after_crash in [false, true] {
            let mut db = server.owner();
            history.take_all(&mut db);
            if after_crash {
                server.crash_and_restart();
                db = server.owner();
            }
            let statements = script(&mut db, &format!("last_value {margin}"));
            db.run(&statements);
            history.take_all(&mut db);
            assert_ids_are_within(&mut db, lead);
        }
        server.set_clock("2029-12-31 23:00:00");
        server.restart();
        history.take_all(&mut server.owner());
    }
}

#[test]
fn a_margin_repeats_no_id_that_was_made_while_the_script_ran() {
    for margin in ["+ 100000", "+ 1000000", "* 2"] {
        let (server, mut history) = (start(), History::default());
        let mut db = server.owner();
        history.take_all(&mut db);
        let statements = script(&mut db, &format!("last_value {margin}"));
        server.set_clock(&format!("{NOW}.003"));
        // A writer can meet a script that is half done.
        for statement in statements.rsplit(';') {
            db.run("SELECT count(next_id(5)) FROM generate_series(1, 5000)");
            history.take_all(&mut db);
            db.run(statement);
            history.take_all(&mut db);
        }
    }
}

/// Until its next draw, such a sequence reads as one that was never used.
#[test]
fn a_margin_by_restart_lowers_no_counter_that_was_ahead() {
    for margin in ["+ 1000", "* 2"] {
        let (mut server, mut history) = (start(), History::default());
        let mut db = server.owner();
        db.run("SELECT shardid.advance(5, id_make(now() + '10 min', 5, 0))");
        history.take_all(&mut db);
        let statements = db.text(&format!(
            "SELECT string_agg(format('ALTER SEQUENCE %I.%I RESTART WITH %s', schemaname, sequencename, last_value {margin}), ';')
             FROM pg_sequences WHERE last_value IS NOT NULL"
        ));
        db.run(&statements);
        server.crash_and_restart();
        history.take_all(&mut server.owner());
    }
}

#[test]
fn a_doubling_does_not_stop_a_connection_that_has_a_list_of_shards() {
    let (server, mut history) = (start(), History::default());
    server.superuser().run("ALTER DATABASE app SET shardid.shards = '0-10'");
    let mut db = server.owner();
    history.take(&mut db, &["next_id(5)"]);
    let statements = script(&mut db, "last_value * 2");
    db.run(&statements);
    history.take(&mut db, &["next_id(5)"]);
}

#[test]
fn a_doubled_counter_that_was_ahead_stays_ahead_through_a_dump() {
    let (server, mut history) = (start(), History::default());
    let mut db = server.owner();
    db.run("SELECT shardid.advance(5, id_make(now() + '50 min', 5, 0))");
    history.take_all(&mut db);
    let statements = script(&mut db, "last_value * 2");
    db.run(&statements);
    super::run(&server, "owner", "pg_dump -Fc -f archive");
    db.run("CREATE DATABASE copy");
    super::run(&server, "owner", "pg_restore -1 -d copy archive");
    let mut copy = server.connect("owner", "copy");
    if !Edition::is_native() {
        copy.run("SELECT shardid.setup()");
    }
    history.take_all(&mut copy);
    assert_ids_are_within(&mut copy, "51 min");
}

#[test]
fn a_counter_that_was_sent_past_2080_is_not_taken_for_a_doubled_one() {
    let (mut server, mut history) = (start(), History::default());
    let calls = [5, 6].map(|shard| format!("next_id({shard}, {LONG})"));
    for (shard, fraction) in [(5, "000"), (6, "001")] {
        server.owner().run(&format!(
            "SELECT shardid.advance({shard}, id_make('2090-01-01 00:00:00.{fraction}', {shard}, 0, {LONG}), {LONG}, true)"
        ));
    }
    server
        .owner()
        .run("SELECT shardid.advance(7, id_make(now() + '1 min', 7, 0)); SELECT shardid.rewind(7)");
    for _ in 0..2 {
        server.restart();
        let mut db = server.owner();
        history.take(&mut db, &calls);
        for call in &calls {
            assert!(db.holds(&format!("SELECT id_time({call}, {LONG}) >= '2090-01-01'")));
        }
    }
}

/// In the SQL edition, an OTID's number starts at random, and a margin must not carry it into the next millisecond.
#[test]
fn a_million_is_noticed_wherever_the_otids_of_a_millisecond_began() {
    let (server, mut history) = (start(), History::default());
    let mut db = server.owner();
    let otids = &["otid_generate()"];
    for day in 1..=31 {
        server.set_clock(&format!("2031-01-{day:02} 00:00:00"));
        history.take(&mut db, otids);
        let statements = script(&mut db, "last_value + 1000000");
        server.set_clock(&format!("2031-01-{day:02} 00:00:00.003"));
        history.take(&mut db, otids);
        db.run(&statements);
        history.take(&mut db, otids);
    }
}
