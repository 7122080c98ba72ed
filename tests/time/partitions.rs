//! `shardid.keep_partitions` beside other connections and a subscriber.

use std::thread;

use harness::{Server, Setup, wait_until};

const EXPIRED: &str = "CREATE TABLE expired PARTITION OF t
    FOR VALUES FROM (id_floor('2025-03-01Z')) TO (id_floor('2025-03-02Z'))";

#[test]
fn a_second_scheduler_waits_and_finds_nothing_to_do() {
    let server = Server::with_movable_clock();
    server.set_clock("2028-01-31 12:00:00");
    let mut first = server.owner();
    let call = |ahead| format!("SELECT shardid.keep_partitions('t', 'day', {ahead}, '1 day')");
    first.run("CREATE TABLE t (id bigint PRIMARY KEY DEFAULT next_id(5)) PARTITION BY RANGE (id)");
    first.run(EXPIRED);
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
fn a_subscriber_keeps_the_rows_that_move_and_gets_the_changes_of_a_new_partition() {
    let publisher = Setup { settings: &["wal_level = logical"], ..Setup::default() }.start();
    let subscriber = Setup { without_extension: true, ..Setup::default() }.start();
    let (mut db, mut copy) = (publisher.owner(), subscriber.superuser());
    db.run(
        "CREATE TABLE t (id bigint DEFAULT next_id(5), body text) PARTITION BY RANGE (id);
         CREATE TABLE others PARTITION OF t DEFAULT;
         ALTER TABLE t REPLICA IDENTITY FULL; ALTER TABLE others REPLICA IDENTITY FULL;
         CREATE PUBLICATION feed FOR TABLE t WITH (publish_via_partition_root = on);
         INSERT INTO t (body) VALUES ('moved'), ('changed'), ('deleted')",
    );
    copy.run("CREATE TABLE t (id bigint, body text); ALTER TABLE t REPLICA IDENTITY FULL");
    copy.run(&format!(
        "CREATE SUBSCRIPTION feed CONNECTION 'host={} user=postgres dbname=app' PUBLICATION feed",
        publisher.dir().display()
    ));
    wait_until("the rows are copied", || copy.int("SELECT count(*) FROM t") == 3);

    db.run(&format!("{EXPIRED}; SELECT shardid.keep_partitions('t', 'day', 1)"));
    assert_eq!(db.int("SELECT count(*) FROM others"), 0);
    db.run(
        "DELETE FROM t WHERE body = 'deleted'; UPDATE t SET body = 'last' WHERE body = 'changed'",
    );
    wait_until("the last change arrives", || copy.holds("SELECT 'last' IN (SELECT body FROM t)"));
    assert_eq!(copy.rows("SELECT body FROM t ORDER BY id"), ["moved", "last"]);
}
