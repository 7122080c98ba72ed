//! `shardid.id_at`.

use std::thread;

use harness::{Connection, Server, assert_shows, wait_until};

const LAYOUT: &str = "41/13/10@2015-01-01";
const CALL: &str = "shardid.id_at('t', '2017-10-04 12:00Z', 5)";

fn server_with_table() -> (Server, Connection) {
    let server = Server::start();
    let mut db = server.owner();
    db.run(&format!(
        "CREATE TABLE t (id bigint PRIMARY KEY DEFAULT next_id(5, '{LAYOUT}'), sent otid UNIQUE)"
    ));
    (server, db)
}

#[test]
fn it_takes_the_first_id_that_is_free() {
    let (_server, mut db) = server_with_table();
    db.run(&format!("INSERT INTO t SELECT id_make('2017-10-04 12:00Z', 5, n, '{LAYOUT}') FROM unnest('{{1, 2, 1023}}'::int[]) n"));
    for sequence in [0, 3, 4] {
        assert_eq!(
            db.text(&format!(
                "INSERT INTO t VALUES ({CALL}) RETURNING (id_decode(id, '{LAYOUT}')).*"
            )),
            format!("2017-10-04 12:00:00+00|5|{sequence}")
        );
    }
    assert_eq!(
        db.rows("SELECT otid_time(sent), otid_random(sent) FROM generate_series(0, 1) n, shardid.id_at('t', '2017-10-04 12:00Z', 0 * n, 'sent') sent"),
        ["2017-10-04 12:00:00+00|0", "2017-10-04 12:00:00+00|1"]
    );
}

#[test]
fn a_hundred_thousand_rows_of_one_statement_spill_into_the_next_milliseconds() {
    let (_server, mut db) = server_with_table();
    db.run(&format!("INSERT INTO t SELECT {CALL} FROM generate_series(1, 100000)"));
    let last = format!(
        "SELECT (id_decode(max(id), '{LAYOUT}')).*, count(*) FILTER (WHERE id_shard(id) = 5) FROM t"
    );
    assert_eq!(db.text(&last), "2017-10-04 12:00:00.097+00|5|671|100000");
    db.run(&format!("INSERT INTO t VALUES ({CALL})"));
    assert_eq!(db.text(&last), "2017-10-04 12:00:00.097+00|5|672|100001");
}

#[test]
fn ids_that_are_not_yet_inserted_are_distinct_too() {
    let (_server, mut db) = server_with_table();
    // Four IDs a millisecond, asked for in no order, so that one time's spill runs into another's.
    db.run(
        "CREATE TABLE tiny (id bigint PRIMARY KEY DEFAULT next_id(1, '41/2/2@2015-01-01'));
         INSERT INTO tiny SELECT id_make(timestamptz '2017-10-04Z' + n * interval '3 ms', 1, n % 4, '41/2/2@2015-01-01') FROM generate_series(0, 99) n;
         BEGIN; CREATE TEMP TABLE given (at timestamptz, id bigint)",
    );
    for _ in 0..2 {
        db.run(
            "INSERT INTO given SELECT at, shardid.id_at('tiny', at, 1)
             FROM generate_series(1, 700) n, LATERAL (SELECT timestamptz '2017-10-04Z' + abs(hashint4(n) % 400) * interval '1 ms') t (at)",
        );
    }
    db.run("INSERT INTO tiny SELECT id FROM given; COMMIT");
    assert!(db.holds(
        "SELECT bool_and(created_at BETWEEN at AND at + interval '1 s' AND shard_id = 1) AND bool_or(created_at > at)
         FROM given, id_decode(id, '41/2/2@2015-01-01')"
    ));
}

#[test]
fn connections_get_distinct_ids_or_a_clear_error_at_each_isolation_level() {
    let (server, mut db) = server_with_table();
    db.run("ALTER TABLE t DROP CONSTRAINT t_pkey; CREATE INDEX ON t (id)");
    let insert = "INSERT INTO t SELECT shardid.id_at('t', '2017-10-04 12:00Z', 5, 'id') FROM generate_series(1, 20)";
    db.run(&format!("BEGIN; {insert}"));
    thread::scope(|scope| {
        for level in ["READ COMMITTED", "READ COMMITTED", "READ UNCOMMITTED"] {
            let mut db = server.owner();
            scope.spawn(move || {
                (0..20).for_each(|_| {
                    db.run(&format!("BEGIN ISOLATION LEVEL {level}; {insert}; COMMIT"))
                })
            });
        }
        wait_until("they wait, or have gone ahead", || {
            db.holds("SELECT count(*) = 3 OR (SELECT count(*) FROM t) > 20 FROM pg_locks WHERE NOT granted")
        });
        db.run("COMMIT");
    });
    assert_eq!(db.text("SELECT count(*), count(DISTINCT id) FROM t"), "1220|1220");
    for level in ["REPEATABLE READ", "SERIALIZABLE"] {
        let error =
            server.owner().fails(&format!("BEGIN ISOLATION LEVEL {level}; {insert}"), "0A000");
        assert_shows(&error, &[level, "READ COMMITTED"]);
    }
}

#[test]
fn it_refuses_what_it_cannot_promise() {
    let (_server, mut db) = server_with_table();
    for (arguments, sqlstate, words) in [
        ("'t', now(), 5", "22023", "too recent"),
        ("'t', now() + interval '1 day', 5", "22023", "too recent"),
        ("'t', '2014-01-01', 5", "22023", "2014-01-01"),
        ("'t', '2017-01-01', 8192", "22023", "8192"),
        ("'t', NULL, 5", "22004", "created_at"),
        ("'t', '2017-01-01', NULL", "22004", "shard_id"),
        ("NULL, '2017-01-01', 5", "22004", "tbl"),
    ] {
        assert_shows(&db.fails(&format!("SELECT shardid.id_at({arguments})"), sqlstate), &[words]);
    }
    db.run("CREATE TABLE tiny (id bigint PRIMARY KEY DEFAULT next_id(0, '41/0/1@2015-01-01'))");
    let spilling =
        "SELECT shardid.id_at('tiny', now() - interval '2 ms', 0) FROM generate_series(1, 5)";
    assert_shows(&db.fails(spilling, "22023"), &["until now is taken"]);
    db.run("ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY");
    db.fails(&format!("SELECT {CALL}"), "42501");
}

#[test]
fn next_id_never_returns_to_a_time_that_was_given_out() {
    let server = Server::with_movable_clock();
    server.set_clock("2028-01-31 12:00:10");
    let mut db = server.owner();
    db.run("CREATE TABLE t (id bigint PRIMARY KEY DEFAULT next_id(5))");
    let late = db.int("SELECT shardid.id_at('t', '2028-01-31 12:00:05Z', 5)");
    server.set_clock("2028-01-31 12:00:04");
    assert!(db.int("SELECT next_id(5)") > late);
}
