//! Results that take a library: even remainders, `lastval()`, and layouts as a type of their own.

use harness::Server;

#[test]
fn remainders_are_even_at_one_id_a_millisecond() {
    let server = Server::start();
    let mut db = server.owner();
    db.run("CREATE TABLE slow AS SELECT next_id(5) AS id, pg_sleep(0.001)::text FROM generate_series(1, 1024)");
    assert!(db.int("SELECT count(DISTINCT id_time(id)) FROM slow") > 1000);
    for modulus in [2, 16, 1024] {
        let counts = db.ints(&format!("SELECT count(*) FROM slow GROUP BY id % {modulus}"));
        assert_eq!(counts, vec![1024 / modulus as i64; modulus]);
    }
}

#[test]
fn lastval_is_left_alone() {
    let server = Server::start();
    let mut db = server.owner();
    db.run("SELECT next_id(5), otid_generate()");
    db.fails("SELECT lastval()", "55000");
    db.run("CREATE SEQUENCE tickets START 42; SELECT nextval('tickets')");
    db.run("SELECT next_id(5), next_id(6), otid_generate(), shardid.advance(7, next_id(8))");
    assert_eq!(db.int("SELECT lastval()"), 42);
}

#[test]
fn two_spellings_of_a_layout_group_together() {
    let typed = "ARRAY['Twitter', '41/10/12@1288834974657', 'tsid']::id_layout[]";
    let count = format!("SELECT count(*) FROM (SELECT DISTINCT unnest({typed})) layouts");
    assert_eq!(Server::start().owner().int(&count), 2);
}
