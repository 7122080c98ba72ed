//! Querying and partitioning by the time in an ID.

use harness::{Connection, Server, sql_blocks};

const PAGE: &str = "docs/guides/time.md";

/// Every recipe runs in a database of each.
const LAYOUTS: [&str; 2] = ["instagram", "41/10/12@2023-06-01"];

fn blocks(layout: &str) -> Vec<String> {
    let in_layout =
        |block: &String| block.replace("next_id(5)", &format!("next_id(5, '{layout}')"));
    sql_blocks(PAGE).iter().map(in_layout).collect()
}

fn page_block(layout: &str, containing: &str) -> String {
    blocks(layout).into_iter().find(|block| block.contains(containing)).unwrap()
}

fn partitions(db: &mut Connection, parent: &str) -> Vec<String> {
    db.rows(&format!("SELECT inhrelid::regclass::text FROM pg_inherits WHERE inhparent = '{parent}'::regclass ORDER BY 1"))
}

#[test]
fn a_range_of_time_uses_the_primary_key_of_one_partition() {
    let server = Server::start();
    let mut db = server.owner();
    db.run("SET plan_cache_mode = force_generic_plan");
    let start = db.text("SELECT date_trunc('second', now())");
    for (key, floor, make) in
        [("bigint", "id_floor", "id_make(at, 5, 0)"), ("otid", "otid_floor", "otid_make(at, 7)")]
    {
        db.run(&format!(
            "CREATE TABLE t (id {key} PRIMARY KEY, body text) PARTITION BY RANGE (id)"
        ));
        for (name, from, to) in [("past", -3, -1), ("present", -1, 1), ("future", 1, 3)] {
            let bound = |days| format!("{floor}(timestamptz '{start}' + interval '{days} days')");
            db.run(&format!(
                "CREATE TABLE {name} PARTITION OF t FOR VALUES FROM ({}) TO ({})",
                bound(from),
                bound(to)
            ));
        }
        db.run(&format!(
            "INSERT INTO t SELECT {make} FROM generate_series(-4000, 4000) n, LATERAL (SELECT timestamptz '{start}' + n * interval '1 minute') x (at); ANALYZE t"
        ));
        let between = |from: &str, to: &str| {
            format!("SELECT * FROM t WHERE id >= {floor}({from}) AND id < {floor}({to})")
        };
        let (from, to) = (
            format!("'{start}'"),
            format!(
                "'{}'",
                db.text(&format!("SELECT timestamptz '{start}' + interval '10 minutes'"))
            ),
        );
        db.run(&format!("PREPARE q (timestamptz, timestamptz) AS {}", between("$1", "$2")));
        for query in [
            between(&from, &to),
            between("now()", "now() + interval '10 minutes'"),
            format!("EXECUTE q ({from}, {to})"),
        ] {
            let plan = db.text(&format!("EXPLAIN {query}"));
            assert!(
                plan.contains("present_pkey")
                    && plan.contains("Index Cond: ((")
                    && !plan.contains("Filter"),
                "{plan}"
            );
            assert!(!plan.contains("past") && !plan.contains("future"), "{plan}");
            assert_eq!(db.rows(&query).len(), 10, "{query}");
        }
        db.run("DEALLOCATE q; DROP TABLE t");
    }
}

#[test]
fn the_page_queries_and_keeps_partitions() {
    LAYOUTS.into_iter().for_each(run_without_pg_partman);
}

fn run_without_pg_partman(layout: &str) {
    let server = Server::with_movable_clock();
    server.set_clock("2028-01-31 12:00:00");
    let mut db = server.owner();
    db.run(&format!("SET TimeZone = 'Asia/Tokyo'; SELECT shardid.use_layout('{layout}')"));
    db.notices();
    blocks(layout)
        .iter()
        .filter(|block| !block.contains("partman"))
        .for_each(|block| db.run(block));
    assert_eq!(db.notices(), [""; 0]);
    db.run("INSERT INTO photos DEFAULT VALUES");
    for query in ["id_time(id) >", "id_during(id"] {
        let block = page_block(layout, query);
        assert_eq!(db.rows(block.lines().find(|line| line.contains(query)).unwrap()).len(), 1);
    }
    assert_eq!(db.int("SELECT count(*) FROM photos WHERE id_time(id) = '2025-10-04 12:00Z'"), 2);
    assert!(db.holds("INSERT INTO comments DEFAULT VALUES RETURNING created_at = now()"));
    assert!(
        db.text("EXPLAIN SELECT * FROM photos WHERE id_time(id) = now()")
            .contains("photos_id_time_idx")
    );

    assert_eq!(
        partitions(&mut db, "payments"),
        ["payments_20280101", "payments_20280201", "payments_20280301"]
    );
    db.run(&page_block(layout, "SELECT shardid.keep_partitions"));
    let days = partitions(&mut db, "events");
    assert_eq!((days.len(), &*days[0], &*days[7]), (8, "events_20280131", "events_20280207"));
    let insert =
        |table: &str| format!("INSERT INTO {table} DEFAULT VALUES RETURNING tableoid::regclass");
    assert_eq!(db.text(&insert("events")), "events_20280131");
    for (clock, partition) in
        [("2028-02-29 23:59:59", "payments_20280201"), ("2028-03-01 00:00:00", "payments_20280301")]
    {
        server.set_clock(clock);
        assert_eq!(db.text(&insert("payments")), partition);
    }

    for (clock, oldest, rows) in [
        ("2028-03-01 23:59:59", "events_20280131", 1),
        ("2028-03-02 00:00:00", "events_20280201", 0),
    ] {
        server.set_clock(clock);
        db.run(&page_block(layout, "SELECT shardid.keep_partitions"));
        assert_eq!(partitions(&mut db, "events")[0], oldest);
        assert_eq!(db.int("SELECT count(*) FROM events"), rows);
    }
    server.set_clock("2029-03-01 00:00:00");
    db.run(&page_block(layout, "SELECT shardid.keep_partitions"));
    assert_eq!(db.text("SELECT tableoid::regclass FROM payments"), "payments_20280301");
}

#[test]
#[ignore = "needs pg_partman 4 on PostgreSQL 13"]
fn the_page_keeps_partitions_with_pg_partman() {
    LAYOUTS.into_iter().for_each(run_with_pg_partman);
}

fn run_with_pg_partman(layout: &str) {
    let server = Server::with_movable_clock();
    let mut db = server.superuser();
    let mut setup = page_block(layout, "CREATE EXTENSION pg_partman");
    if db.holds("SELECT default_version NOT LIKE '4.%' FROM pg_available_extensions WHERE name = 'pg_partman'") {
        setup = setup.replace("'native'", "'range'");
    }
    db.run(&format!("SELECT shardid.use_layout('{layout}')"));
    db.run(&setup);
    let maintain_on = |db: &mut Connection, day: u32| {
        server.set_clock(&format!("+{day}d"));
        db.run(&page_block(layout, "run_maintenance"));
    };
    let insert = |db: &mut Connection| {
        let partition = db.text("INSERT INTO clicks DEFAULT VALUES RETURNING tableoid::regclass");
        assert!(!partition.ends_with("default"), "no partition was ready");
        partition
    };
    let first = insert(&mut db);

    // No rows arrive for longer than pg_partman's own four partitions ahead.
    maintain_on(&mut db, 6);
    server.set_clock("+12d");
    let second = insert(&mut db);
    maintain_on(&mut db, 13);
    assert!(partitions(&mut db, "clicks").contains(&first));
    server.set_clock("+16d");
    assert_ne!(insert(&mut db), second);
    maintain_on(&mut db, 16);
    assert!(
        db.holds(&format!("SELECT to_regclass('{first}') IS NULL AND count(*) = 2 FROM clicks"))
    );
}
