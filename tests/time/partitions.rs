//! `shardid.keep_partitions`.

use std::thread;

use harness::{Connection, Server, assert_shows, wait_until};

use super::RECENT;

/// It is Monday, 2028-01-31, at noon.
fn server_with_table() -> (Server, Connection) {
    let server = Server::with_movable_clock();
    server.set_clock("2028-01-31 12:00:00");
    let mut db = server.owner();
    db.run(&format!(
        "SET TimeZone = 'Asia/Kolkata';
         SELECT shardid.use_layout('{RECENT}');
         CREATE TABLE t (id bigint PRIMARY KEY DEFAULT next_id(5, '{RECENT}')) PARTITION BY RANGE (id)"
    ));
    (server, db)
}

fn partitions(db: &mut Connection) -> Vec<String> {
    db.rows("SELECT inhrelid::regclass::text COLLATE \"C\" FROM pg_inherits WHERE inhparent = 't'::regclass ORDER BY 1")
}

fn keep(db: &mut Connection, arguments: &str) -> Vec<String> {
    let planned = db.rows(&format!("SELECT shardid.keep_partitions_plan({arguments})"));
    let call = format!("SELECT statement FROM shardid.keep_partitions({arguments})");
    assert_eq!(db.rows(&call), planned);
    assert_eq!(db.rows(&call), [""; 0]);
    planned
}

fn add(db: &mut Connection, name: &str, from: &str, to: &str) {
    let bound = |text: &str| match text.len() {
        10.. => format!("id_floor('{text} UTC', '{RECENT}')"),
        _ => text.to_string(),
    };
    db.run(&format!(
        "CREATE TABLE {name} PARTITION OF t FOR VALUES FROM ({}) TO ({})",
        bound(from),
        bound(to)
    ));
}

#[test]
fn each_unit_is_cut_in_utc_and_expires_on_time() {
    for (unit, names, last_moment, ended_a_day_ago) in [
        ("hour", ["t_20280131_12", "t_20280131_13"], "2028-01-31 12:59:59", "2028-02-01 13:00:00"),
        ("Days", ["t_20280131", "t_20280201"], "2028-01-31 23:59:59", "2028-02-02 00:00:00"),
        ("week", ["t_20280131", "t_20280207"], "2028-02-06 23:59:59", "2028-02-08 00:00:00"),
        ("month", ["t_20280101", "t_20280201"], "2028-01-31 23:59:59", "2028-02-02 00:00:00"),
    ] {
        let (server, mut db) = server_with_table();
        assert_eq!(keep(&mut db, &format!("'t', '{unit}', 1, '0'")).len(), 2);
        assert_eq!(partitions(&mut db), names);
        server.set_clock(last_moment);
        assert_eq!(db.text("INSERT INTO t DEFAULT VALUES RETURNING tableoid::regclass"), names[0]);
        server.set_clock(ended_a_day_ago);
        for (keep_for, rows) in [("NULL", 1), ("'1 day 1 ms'", 1), ("'1 day'", 0)] {
            keep(&mut db, &format!("'t', '{unit}', 0, {keep_for}"));
            assert_eq!(db.int("SELECT count(*) FROM t"), rows, "{unit}, {keep_for}");
        }
    }
}

#[test]
fn it_drops_only_its_own_kind_and_fills_what_others_leave() {
    let (_server, mut db) = server_with_table();
    add(&mut db, "negative", "MINVALUE", "0");
    add(&mut db, "old_keys", "2024-01-01", "2024-01-02");
    add(&mut db, "two_days", "2025-01-01", "2025-01-03");
    add(&mut db, "shifted", "2025-02-01 01:00", "2025-02-02 01:00");
    add(&mut db, "expired", "2025-03-01", "2025-03-02");
    add(&mut db, "lunch", "2028-01-31 11:00", "2028-01-31 13:00");
    add(&mut db, "rest", "2028-02-02", "MAXVALUE");
    let statements = keep(&mut db, "'t', 'day', 5, '1 day'");
    assert_eq!(statements.last().unwrap(), "DROP TABLE public.expired");
    assert_eq!(
        partitions(&mut db).join(" "),
        "lunch negative old_keys rest shifted t_20280131 t_20280131_2 t_20280201 two_days"
    );
    db.run(&format!(
        "INSERT INTO t SELECT id_floor(at, '{RECENT}') FROM generate_series('2028-01-31Z'::timestamptz, '2028-02-03Z', '1 hour') at"
    ));
}

#[test]
fn rows_in_the_default_partition_and_references_lose_nothing() {
    let (_server, mut db) = server_with_table();
    add(&mut db, "referred_to", "2025-03-01", "2025-03-02");
    add(&mut db, "expired", "2025-03-02", "2025-03-03");
    db.run(&format!(
        "CREATE TABLE others PARTITION OF t DEFAULT; INSERT INTO t VALUES (DEFAULT), (id_floor('2025-03-01Z', '{RECENT}'));
         CREATE TABLE likes (id bigint REFERENCES t ON DELETE CASCADE); INSERT INTO likes TABLE t"
    ));
    assert_eq!(db.rows("SELECT shardid.keep_partitions('t', 'day', 1, '1 day')").len(), 2);
    assert_shows(
        &db.notices().join("\n"),
        &["public.others holds rows", "DROP TABLE public.referred_to"],
    );
    assert_eq!(partitions(&mut db), ["others", "referred_to", "t_20280201"]);
    assert_eq!(db.int("SELECT count(*) FROM likes JOIN t USING (id)"), 2);
}

#[test]
fn it_serves_otids_and_long_or_quoted_names_for_their_owner() {
    let (server, mut db) = server_with_table();
    db.run("CREATE SCHEMA \"My schema\"");
    for last in ["a", "b"] {
        let table = format!("\"My schema\".\"%s \"\"{}{last}\"", "é".repeat(29));
        db.run(&format!("CREATE TABLE {table} (\"The ID\" otid DEFAULT otid_generate()) PARTITION BY RANGE (\"The ID\")"));
        assert_eq!(keep(&mut server.superuser(), &format!("'{table}', 'day', 1")).len(), 2);
        db.run(&format!("INSERT INTO {table} DEFAULT VALUES"));
        server.set_clock(&format!("2028-02-0{} 12:00:00", if last == "a" { 3 } else { 6 }));
        assert_eq!(keep(&mut db, &format!("'{table}', 'day', 0, '1 day'")).len(), 3);
        server.set_clock("2028-01-31 12:00:00");
    }
}

#[test]
fn a_second_scheduler_waits_and_finds_nothing_to_do() {
    let (server, mut first) = server_with_table();
    let call = |ahead| format!("SELECT shardid.keep_partitions('t', 'day', {ahead}, '1 day')");
    add(&mut first, "expired", "2025-03-01", "2025-03-02");
    let mut stale = server.owner();
    stale.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    assert_eq!(first.rows(&format!("BEGIN; {}", call(1))).len(), 3);
    thread::scope(|scope| {
        let second = scope.spawn(|| server.owner().rows(&call(1)));
        wait_until("the second waits", || {
            first.holds("SELECT count(*) > 0 FROM pg_locks WHERE NOT granted")
        });
        first.run("COMMIT");
        assert_eq!(second.join().unwrap(), [""; 0]);
    });
    stale.fails(&call(1), "40001");
}

#[test]
fn bad_arguments_are_named() {
    let (server, mut db) = server_with_table();
    db.run("CREATE TABLE flat (id otid); CREATE TABLE unknown (id bigint) PARTITION BY RANGE (id)");
    for (arguments, sqlstate, words) in [
        ("'t', 'year', 1", "22023", "\"year\""),
        ("'t', 'day', -1", "22023", "ahead -1"),
        ("'t', 'day', 2147483647", "22023", "ahead 2147483647"),
        ("'t', 'day', 1, '-1 day'", "22023", "keep -1 days"),
        ("'t', NULL, 1", "22004", "unit"),
        ("'t', 'day', NULL", "22004", "ahead"),
        ("NULL, 'day', 1", "22004", "tbl"),
        ("'flat', 'day', 1", "42809", "PARTITION BY RANGE"),
        ("'unknown', 'day', 1", "55000", "cannot tell the layout"),
    ] {
        assert_shows(
            &db.fails(&format!("SELECT shardid.keep_partitions({arguments})"), sqlstate),
            &[words],
        );
    }
    server.superuser().run("CREATE ROLE other LOGIN; GRANT ALL ON t TO other");
    server.connect("other", "app").fails("SELECT shardid.keep_partitions('t', 'day', 1)", "42501");
    assert_eq!(partitions(&mut db), [""; 0]);
}
