//! `shardid.id_at` in several connections at once.

use std::thread;

use harness::{Server, assert_shows, wait_until};

#[test]
fn connections_get_distinct_ids_or_a_clear_error_at_each_isolation_level() {
    let server = Server::start();
    let mut db = server.owner();
    db.run("CREATE TABLE t (id bigint DEFAULT next_id(5)); CREATE INDEX ON t (id)");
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
