//! New IDs sort above the old, whoever is writing and whatever the clock does.

use std::thread;

use harness::{Server, wait_until};

use super::convert;

const NEW_ID_IS_HIGHEST: &str =
    "INSERT INTO t DEFAULT VALUES RETURNING id > (SELECT max(id) FROM t)";

#[test]
fn a_concurrent_insert_cannot_slip_in() {
    let server = Server::start();
    let (mut early, mut converter, mut late, mut watcher) =
        (server.owner(), server.owner(), server.owner(), server.owner());
    early.run("CREATE TABLE t (id bigserial PRIMARY KEY)");
    late.run("PREPARE add AS INSERT INTO t DEFAULT VALUES RETURNING id; EXECUTE add");
    early.run("BEGIN");
    let ahead = early
        .int("INSERT INTO t VALUES (id_make(now() + interval '30 minutes', 8000, 0)) RETURNING id");
    let mut wait_for = |count| {
        wait_until("they queue", || {
            watcher.int("SELECT count(*) FROM pg_locks WHERE NOT granted") == count
        })
    };
    let converting = thread::spawn(move || convert(&mut converter, "'t', 5"));
    wait_for(1);
    let inserting = thread::spawn(move || late.int("EXECUTE add"));
    wait_for(2);
    early.run("COMMIT");
    converting.join().unwrap();
    assert!(inserting.join().unwrap() > ahead);
}

#[test]
fn an_owner_of_the_table_alone_converts_unless_a_counter_must_move() {
    let server = Server::with_movable_clock();
    server.superuser().run("CREATE ROLE tenant LOGIN; CREATE SCHEMA tenant AUTHORIZATION tenant");
    let mut db = server.connect("tenant", "app");
    let table_with = |key: &str| {
        format!(
            "DROP TABLE IF EXISTS t; CREATE TABLE t (id bigint PRIMARY KEY); INSERT INTO t VALUES ({key})"
        )
    };

    db.run(&table_with("id_make(now() + interval '500 milliseconds', 8000, 0)"));
    convert(&mut db, "'t', 1");
    assert!(db.holds(NEW_ID_IS_HIGHEST));

    db.run(&table_with("id_make(now() + interval '30 minutes', 8000, 0)"));
    db.fails("SELECT shardid.convert('t', NULL)", "55000");
    let error = db.fails("SELECT shardid.convert('t', 2)", "42501");
    let cure = error.split_once("that role run ").unwrap().1.trim_end_matches(" first.");
    server.owner().run(&format!("SELECT {cure}"));
    convert(&mut db, "'t', 2");
    assert!(db.holds(NEW_ID_IS_HIGHEST));

    db.run(&table_with("id_make(now() - interval '1 second', 8000, 0)"));
    convert(&mut db, "'t', 3");
    server.set_clock("-600");
    assert!(db.holds(NEW_ID_IS_HIGHEST));
}
