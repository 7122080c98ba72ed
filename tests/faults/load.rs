//! Many IDs, many connections and many shards at once.

use std::sync::Barrier;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
use std::thread;

use harness::{COUNTERS, Connection, Edition, History, Server, assert_increasing, wait_until};

fn batch(connection: &mut Connection, call: &str, count: u32) -> Vec<i64> {
    let sql = format!("SELECT array_agg({call}::bigint) FROM generate_series(1, {count}) n");
    connection.client.query_one(&sql, &[]).unwrap().get(0)
}

/// Runs `work` on that many connections at once, and checks that no two of the IDs are equal.
fn distinct_ids(
    server: &Server,
    connections: usize,
    work: impl Fn(usize, &mut Connection) -> Vec<i64> + Sync,
) -> usize {
    let (start, work) = (&Barrier::new(connections), &work);
    let connections: Vec<Connection> = (0..connections).map(|_| server.owner()).collect();
    let mut ids: Vec<i64> = thread::scope(|scope| {
        let spawn = |(number, mut connection)| {
            scope.spawn(move || {
                start.wait();
                work(number, &mut connection)
            })
        };
        let threads: Vec<_> = connections.into_iter().enumerate().map(spawn).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    ids.sort();
    assert_increasing(&ids);
    ids.len()
}

/// A call, and what puts its IDs in the order of their counter.
type Ranked = (&'static str, fn(i64) -> i64);

fn four_connections_take_three_million(calls: &[Ranked]) {
    let finished = AtomicI64::new(0);
    // A tenth of that in the slower edition.
    let count = if Edition::is_native() { 50_000 } else { 5000 };
    let taken = distinct_ids(&Server::start(), 4, |number, connection| {
        let (call, rank) = calls[number % calls.len()];
        let mut all = Vec::new();
        for _ in 0..15 {
            let before = finished.load(SeqCst);
            let ids: Vec<i64> = batch(connection, call, count).into_iter().map(rank).collect();
            assert!(ids[0] > before, "{call} went below what another connection had already got");
            assert_increasing(&ids);
            finished.fetch_max(ids[ids.len() - 1], SeqCst);
            all.extend(ids);
        }
        all
    });
    assert_eq!(taken, 60 * count as usize);
}

#[test]
fn three_million_ids_of_one_shard() {
    four_connections_take_three_million(&[("next_id(5)", |id| id)]);
}

#[test]
fn three_million_otids() {
    four_connections_take_three_million(&[("otid_generate()", |id| id)]);
}

#[test]
fn three_million_ids_of_a_second_layout() {
    four_connections_take_three_million(&[("next_id(5, 'twitter')", |id| id)]);
}

#[test]
fn three_million_ids_of_two_layouts_on_one_shard() {
    four_connections_take_three_million(&[
        ("next_id(5)", |id| ((id >> 23) + 1_314_220_021_721) << 12 | id & 1023),
        ("next_id(5, 'twitter')", |id| ((id >> 22) + 1_288_834_974_657) << 12 | id & 4095),
    ]);
}

#[test]
fn sixty_four_connections_use_many_shards() {
    const SHARDS: usize = 100;
    let server = Server::start();
    let calls =
        ["next_id((n + @) % 100)", "next_id(100 + (n + @) % 100, 'twitter')", "otid_generate()"];
    for call in calls {
        let taken = distinct_ids(&server, 64, |number, connection| {
            let call = call.replace('@', &(number * 7).to_string());
            let ids: Vec<i64> = (0..3).flat_map(|_| batch(connection, &call, 1000)).collect();
            for shard in 0..SHARDS {
                assert_increasing(
                    &ids.iter().copied().skip(shard).step_by(SHARDS).collect::<Vec<_>>(),
                );
            }
            ids
        });
        assert_eq!(taken, 64 * 3000);
    }
}

#[test]
fn one_transaction_uses_every_shard_on_default_settings() {
    let server = Server::start();
    let mut db = server.owner();
    let bytes_before = server.dynamic_shared_memory();
    db.run("BEGIN");
    db.run("CREATE TABLE taken AS SELECT n, next_id(n % 8192) AS id FROM generate_series(0, 3 * 8192 - 1) n");
    let locks = db.int("SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid()");
    assert!(locks < 200, "the transaction holds {locks} locks");
    db.run("COMMIT");
    server.owner().run("INSERT INTO taken SELECT n, next_id(n % 8192) FROM generate_series(3 * 8192, 4 * 8192 - 1) n");

    let verdict = "SELECT count(DISTINCT id), count(*) FILTER (WHERE id <= before OR id_shard(id) <> n % 8192)
                   FROM (SELECT *, lag(id) OVER (PARTITION BY n % 8192 ORDER BY n) AS before FROM taken) t";
    assert_eq!(db.text(verdict), "32768|0");
    let bytes = server.dynamic_shared_memory() - bytes_before;
    if Edition::is_native() {
        assert!((1..=1 << 20).contains(&bytes), "{bytes} bytes of shared memory");
    }
}

#[test]
fn first_uses_in_opposite_order_do_not_wait() {
    let server = Server::with_movable_clock();
    let (mut one, mut other) = (server.owner(), server.owner());
    let mut history = History::default();
    one.run("BEGIN");
    other.run("BEGIN");
    let mut watcher = server.superuser();
    thread::scope(|scope| {
        let uses = scope.spawn(|| {
            for (hour, (forwards, backwards)) in
                COUNTERS.iter().zip(COUNTERS.iter().rev()).enumerate()
            {
                // So that each renews a lease.
                server.set_clock(&format!("+{}", hour * 3600));
                history.take(&mut one, forwards);
                history.take(&mut other, backwards);
            }
        });
        // One thread drives both, so a wait would never end. This makes it an error.
        wait_until("both have used every counter", || {
            watcher.run("SELECT pg_cancel_backend(pid) FROM pg_locks WHERE NOT granted AND locktype <> 'extend'");
            uses.is_finished()
        });
    });
    one.run("COMMIT");
    history.take_all(&mut other);
    other.run("COMMIT");
    history.take_all(&mut one);
    if Edition::is_native() {
        assert!(one.holds("SELECT to_regclass('shardid.shard_5') IS NOT NULL AND to_regclass('shardid.shard_7') IS NOT NULL"));
    }
}

#[test]
fn a_first_use_is_rolled_back() {
    let mut server = Server::with_movable_clock();
    for (begin, undo, end) in
        [("BEGIN", "ROLLBACK", ""), ("BEGIN; SAVEPOINT s", "ROLLBACK TO s", "COMMIT")]
    {
        server.set_clock("+0");
        let (mut first, mut other) = (server.owner(), server.owner());
        let mut history = History::default();
        first.run(begin);
        // An ordinary first use would create nothing yet.
        first.run(
            "SELECT shardid.advance(n, 0), shardid.advance_otid(0) FROM generate_series(5, 7) n",
        );
        history.take_all(&mut first);
        history.take_all(&mut other);
        first.run(undo);
        assert!(first.holds("SELECT to_regclass('shardid.shard_5') IS NULL"));

        server.set_clock("-3600");
        history.take_all(&mut first);
        first.run(end);
        history.take_all(&mut other);
        server.crash_and_restart();
        history.take_all(&mut server.owner());
        server.owner().run(
            "DROP EXTENSION pg_shardid; DROP SCHEMA shardid CASCADE; CREATE EXTENSION pg_shardid",
        );
    }
}
