//! `shardid.configure`, and fences, which are compiled with the settings.

use harness::{Setup, assert_shows, wait_until};

use super::sql_server;

#[test]
fn stored_settings_reach_open_connections_and_bad_ones_change_nothing() {
    let server = sql_server(Setup::default());
    let (mut db, mut open) = (server.owner(), server.owner());
    open.run("SELECT next_id(8)");
    db.run("SELECT shardid.configure('shards', ' 6 , 1 - 3, 2-4,'), shardid.configure('shardid.shard_id', '6')");
    for (name, value, cause) in [
        ("shards", "3-1", "runs backwards"),
        ("shards", "1,,2", "empty entry"),
        ("shards", "1,024", "leading zero"),
        ("shards", "0-99999999999", "is not a shard"),
        ("shard_id", "five", "whole number"),
        ("max_lead", "2h", "an hour"),
        ("on_clock_behind", "wait", "warn or error"),
        ("shard", "1", "shard_id"),
    ] {
        assert_shows(
            &db.fails(&format!("SELECT shardid.configure('{name}', '{value}')"), "22023"),
            &[name, cause],
        );
    }
    open.run("SELECT next_id(1), next_id(4); SET shardid.shards = 'all'");
    for shard in [0, 5, 7, 8, 65] {
        assert_shows(
            &open.fails(&format!("SELECT next_id({shard})"), "55000"),
            &["shardid.shards"],
        );
        db.fails(&format!("SELECT next_id({shard})"), "55000");
    }
    let shard = "SELECT id_shard(next_id())";
    assert_eq!(
        db.ints(&format!("BEGIN; SET LOCAL shardid.shard_id = 2; {shard}; COMMIT; {shard}")),
        [2, 6]
    );

    db.run(
        "SELECT shardid.configure('shards', NULL), shardid.configure('on_clock_behind', 'error')",
    );
    db.run("SELECT shardid.advance(8, id_floor(now() + '1 min'))");
    assert_shows(&open.fails("SELECT next_id(8)", "55000"), &["behind"]);
    db.run("SELECT shardid.configure('max_lead', '2min')");
    open.run("SELECT next_id(8)");
    assert_eq!(open.notices(), [""; 0]);
}

#[test]
fn a_list_that_is_set_the_native_way_is_obeyed_and_a_set_does_not_widen_it() {
    let server = sql_server(Setup { settings: &["shardid.shards = '0-7'"], ..Setup::default() });
    let mut db = server.owner();
    for statement in
        ["SELECT next_id(7)", "SET shardid.shards = 'all'", "SET shardid.shards = 'x'", "RESET ALL"]
    {
        db.run(statement);
        assert_shows(&db.fails("SELECT next_id(8)", "55000"), &["shardid.shards"]);
    }
    server.reconfigure(&["shardid.shards = ''"]);
    server.owner().fails("SELECT next_id(7)", "55000");
}

#[test]
fn an_old_snapshot_cannot_compile_a_fence_away() {
    let server = sql_server(Setup::default());
    let (mut db, mut old) = (server.owner(), server.owner());
    let token = db.text("CALL shardid.release(4, NULL)");
    old.run("BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE shardid.fences");
    db.run("CALL shardid.release(5, NULL)");
    old.fails(&format!("SELECT shardid.adopt('{token}'); COMMIT"), "40001");
    db.fails("SELECT next_id(5)", "55000");
    db.run("SELECT next_id(69)");
}

#[test]
fn an_old_snapshot_cannot_list_a_shard_that_was_released_while_it_was_unlisted() {
    let server = sql_server(Setup::default());
    let (mut db, mut old) = (server.owner(), server.owner());
    db.run("SELECT shardid.configure('shards', '0-3')");
    old.run("BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE shardid.fences");
    db.run("CALL shardid.release(5, NULL)");
    let widen = "SELECT shardid.configure('shards', 'all')";
    old.fails(widen, "40001");
    old.run(&format!("ROLLBACK; {widen}"));
    assert_shows(&db.fails("SELECT next_id(5)", "55000"), &["fenced"]);
}

#[test]
fn an_adoption_allows_ids_unless_a_savepoint_could_undo_it() {
    let server = sql_server(Setup::default());
    let (mut db, mut other) = (server.owner(), server.owner());
    let adopt = format!("SELECT shardid.adopt('{}')", db.text("CALL shardid.release(5, NULL)"));
    db.run(&format!("BEGIN; {adopt}; SELECT next_id(5)"));
    other.fails("SELECT next_id(5)", "55000");
    db.run("ROLLBACK");

    db.run(&format!("BEGIN; SELECT next_id(6); SAVEPOINT s; {adopt}; SELECT next_id(6)"));
    assert_shows(&db.fails("SELECT next_id(5)", "55000"), &["savepoint"]);
    db.run("ROLLBACK TO s");
    assert_shows(&db.fails("SELECT next_id(5)", "55000"), &["fenced"]);
    db.run(&format!("ROLLBACK TO s; {adopt}; COMMIT; SELECT next_id(5)"));
}

#[test]
fn with_the_triggers_disabled_nothing_pretends_to_stop_a_shard() {
    let server = sql_server(Setup::default());
    let mut db = server.owner();
    for (table, call, shard) in [
        ("fences", "CALL shardid.release(5, NULL)", 5),
        ("settings", "SELECT shardid.configure('shards', '0-7')", 8),
    ] {
        db.run(&format!("ALTER TABLE shardid.{table} DISABLE TRIGGER USER"));
        assert_shows(&db.fails(call, "55000"), &[table, "shardid.setup()"]);
        db.run("SELECT shardid.setup()");
        db.run(call);
        db.fails(&format!("SELECT next_id({shard})"), "55000");
    }
}

/// As by `pg_restore --disable-triggers`.
#[test]
fn a_shard_is_stopped_by_rows_that_were_loaded_with_the_triggers_disabled() {
    let server = sql_server(Setup::default());
    for (table, row, shard) in [("fences", "5, 1, true, 0", 5), ("settings", "'shards', '0-7'", 8)]
    {
        let triggers = |change| format!("ALTER TABLE shardid.{table} {change} TRIGGER USER;");
        server.owner().run(&(triggers("DISABLE") + &triggers("ENABLE")));
        server.owner().run("SELECT next_id(6)");

        let load = format!("INSERT INTO shardid.{table} VALUES ({row});");
        server.owner().run(&(triggers("DISABLE") + &load + &triggers("ENABLE")));
        let (mut db, call) = (server.owner(), format!("SELECT next_id({shard})"));
        assert_shows(&db.fails(&call, "55000"), &[table, "shardid.setup()"]);
        db.run("SELECT shardid.setup(); SELECT next_id(6)");
        assert_shows(&db.fails(&call, "55000"), &[&format!("shard {shard} is")]);
    }
}

#[test]
fn a_subscriber_keeps_its_own_settings() {
    let publisher = sql_server(Setup { settings: &["wal_level = logical"], ..Setup::default() });
    let subscriber = sql_server(Setup::default());
    let (mut old, mut new) = (publisher.superuser(), subscriber.superuser());
    for (db, shards) in [(&mut old, "0-3"), (&mut new, "4-7")] {
        db.run(&format!("CREATE TABLE t (n int); SELECT shardid.configure('shards', '{shards}')"));
    }
    old.run("CREATE PUBLICATION everything FOR ALL TABLES");
    new.run(&format!(
        "CREATE SUBSCRIPTION everything CONNECTION 'host={} user=postgres dbname=app'
         PUBLICATION everything WITH (copy_data = false)",
        publisher.dir().display()
    ));
    old.run("SELECT shardid.configure('shards', '0-1'), shardid.configure('shard_id', '1')");
    old.run("TRUNCATE shardid.settings, shardid.fences; INSERT INTO t VALUES (1)");
    wait_until("the subscriber has caught up", || new.holds("SELECT EXISTS (TABLE t)"));
    assert_eq!(new.rows("TABLE shardid.settings"), ["shards|4-7"]);
    new.fails("SELECT next_id(3)", "55000");
}

/// It holds the locks of all the sequences, so none of them brings it the new definitions.
#[test]
fn a_reader_of_pg_sequences_that_a_release_did_not_wait_for_sees_the_fence() {
    let server = sql_server(Setup { movable_clock: true, ..Setup::default() });
    server.set_clock("2030-01-01 00:00:00");
    let (mut db, mut reader) = (server.owner(), server.owner());
    for _ in 0..3 {
        reader.run("SELECT next_id(5)");
    }
    reader.run("BEGIN; TABLE pg_sequences");
    db.run("CALL shardid.release(5, NULL)");
    assert_shows(&reader.fails("SELECT next_id(5)", "55000"), &["fenced"]);
}

#[test]
fn lock_timeout_ends_the_wait_of_a_release() {
    let server = sql_server(Setup::default());
    let (mut db, mut holder) = (server.owner(), server.owner());
    holder.run("BEGIN; SELECT next_id(5)");
    db.run("SET lock_timeout = '1s'");
    assert_shows(&db.fails("CALL shardid.release(5, NULL)", "55P03"), &["release again"]);
    holder.run("COMMIT");
    db.run("CALL shardid.release(5, NULL)");
}
