//! `id_backfill`: IDs for old rows.

use harness::{Server, assert_increasing};

#[test]
fn rows_that_share_a_timestamp_get_distinct_increasing_repeatable_ids() {
    let server = Server::start();
    let mut db = server.owner();
    db.run("CREATE TABLE t AS SELECT n, timestamptz '2024-03-01 12:00Z' AS at FROM generate_series(1, 100000) n");
    db.run(
        "INSERT INTO t VALUES (100001, '2024-03-01 12:00:00.001Z'), (100002, '2024-03-02 00:00Z')",
    );
    for (layout, per_ms) in [("instagram", 1024), ("js53", 128)] {
        let query = format!(
            "SELECT id_backfill(at, 7, '{layout}') OVER (ORDER BY at, n) FROM t ORDER BY n"
        );
        let ids = db.ints(&query);
        assert_eq!(ids.len(), 100_002);
        assert_increasing(&ids);
        assert!(server.owner().ints(&query) == ids);
        let decoded = |id: i64| format!("FROM id_decode({id}, '{layout}') WHERE shard_id = 7");
        let ms_late = |id| {
            format!(
                "SELECT (extract(epoch FROM created_at - '2024-03-01 12:00Z') * 1000)::bigint {}",
                decoded(id)
            )
        };
        assert_eq!(db.int(&ms_late(ids[0])), 0);
        assert_eq!(db.int(&ms_late(ids[99_999])), 99_999 / per_ms);
        assert_eq!(db.int(&ms_late(ids[100_001])), 12 * 3_600_000);
    }
    assert_eq!(db.int("SELECT count(*) FROM shardid.status WHERE kind = 'shard'"), 0);
}

#[test]
fn it_stays_clear_of_live_ids_in_both_documented_ways() {
    let server = Server::start();
    let mut db = server.owner();
    db.run("CREATE TABLE live AS SELECT next_id(5) AS id FROM generate_series(1, 5000)");
    let clashes = |shard| {
        format!(
            "SELECT count(*) FROM live JOIN (SELECT id_backfill(id_time(id), {shard}) OVER (ORDER BY id) AS id FROM live) old USING (id)"
        )
    };
    assert!(db.int(&clashes(5)) > 0);
    assert_eq!(db.int(&clashes(8191)), 0);

    db.run("CREATE TABLE old AS SELECT id_backfill(now() + interval '1 minute', 6) OVER (ORDER BY n) AS id FROM generate_series(1, 5000) n");
    db.run("SELECT shardid.advance(6, max(id)) FROM old");
    assert!(db.holds("SELECT next_id(6) > max(id) FROM old"));
}

#[test]
fn groups_count_afresh_and_bad_input_is_refused() {
    let server = Server::start();
    let mut db = server.owner();
    let groups = "SELECT id_sequence(id_backfill(now(), n % 2) OVER (PARTITION BY n % 2 ORDER BY n)) FROM generate_series(0, 3) n ORDER BY n";
    assert_eq!(db.ints(groups), [0, 0, 1, 1]);
    assert_increasing(&db.ints("SELECT id_backfill(now() - n * interval '1 day', 9 - n) OVER (ORDER BY n) FROM generate_series(1, 9) n"));
    for arguments in
        ["now(), 8192", "now(), -1", "'2001-01-01', 5", "'2100-01-01', 5", "'infinity', 5"]
    {
        db.fails(&format!("SELECT id_backfill({arguments}) OVER ()"), "22023");
    }
    assert!(db.fails("SELECT id_backfill(NULL, 5) OVER ()", "22004").contains("created_at"));
    let past_the_end = "SELECT id_backfill(last_time, 5) OVER () FROM shardid.describe('instagram'), generate_series(1, 1025)";
    db.fails(past_the_end, "22023");
}
