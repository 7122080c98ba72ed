//! A condition on `id_time(id)` uses the key and prunes its partitions.

use harness::{Connection, Server, Setup, assert_shows};

use crate::time::RECENT;

/// The call and the floor, with `#` for the argument, and the column's type and default.
const KINDS: [(&str, &str, &str); 3] = [
    ("id_time(#)", "id_floor(#)", "bigint DEFAULT next_id(5)"),
    ("id_time(#, 'RECENT')", "id_floor(#, 'RECENT')", "bigint DEFAULT next_id(5, 'RECENT')"),
    ("otid_time(#)", "otid_floor(#)", "otid"),
];

/// `flat` and `parted` have a row every minute, from two days ago until the day after tomorrow begins.
fn create_tables(db: &mut Connection, floor: &str, column: &str) {
    let day = |n: i32| floor.replace('#', &format!("(current_date + {n})::timestamptz"));
    let mut script = format!(
        "CREATE TABLE flat (id {column} PRIMARY KEY, n int);
         CREATE TABLE parted (id {column} PRIMARY KEY, n int) PARTITION BY RANGE (id);"
    );
    for (name, from) in [("oldest", -2), ("older", -1), ("today", 0), ("coming", 1)] {
        script += &format!(
            "CREATE TABLE {name} PARTITION OF parted FOR VALUES FROM ({}) TO ({});",
            day(from),
            day(from + 1)
        );
    }
    script += &format!(
        "INSERT INTO flat SELECT {}, n FROM generate_series(0, 5759) n;
         INSERT INTO parted TABLE flat; ANALYZE flat, parted",
        floor.replace('#', "(current_date - 2)::timestamptz + n * interval '1 minute'")
    );
    db.run(&script.replace("RECENT", RECENT));
}

/// The clock stands at noon, so no test runs into midnight.
fn server_with_tables() -> (Server, Connection) {
    let server = Server::with_movable_clock();
    server.set_clock("2026-06-15 12:00:00");
    let mut db = server.owner();
    create_tables(&mut db, KINDS[0].1, KINDS[0].2);
    (server, db)
}

/// The tables that the statement reads when it runs.
fn tables_read(db: &mut Connection, statement: &str) -> Vec<&'static str> {
    let plan = db.rows(&format!("BEGIN; EXPLAIN (ANALYZE, TIMING OFF) {statement}; ROLLBACK"));
    let is_read = |table: &&str| {
        let on = format!(" on {table} ");
        plan.iter()
            .any(|line| line.contains("Scan") && line.contains(&on) && !line.contains("never"))
    };
    ["flat", "oldest", "older", "today", "coming"].into_iter().filter(is_read).collect()
}

#[track_caller]
fn assert_uses_key(db: &mut Connection, statement: &str) {
    let plan = db.text(&format!("EXPLAIN {statement}"));
    let has_bound = |line: &str| {
        line.contains("Index Cond") && ["id ", "(id)::"].iter().any(|id| line.contains(id))
    };
    assert!(plan.lines().any(has_bound), "{statement}\n{plan}");
    assert!(!plan.contains("Seq Scan on flat"), "{statement}\n{plan}");
}

fn estimate(db: &mut Connection, query: &str) -> f64 {
    let plan: serde_json::Value =
        serde_json::from_str(&db.text(&format!("EXPLAIN (FORMAT JSON) {query}"))).unwrap();
    plan[0]["Plan"]["Plan Rows"].as_f64().unwrap()
}

#[test]
fn every_comparison_uses_the_key_and_prunes() {
    let (_server, mut db) = server_with_tables();
    for (time, floor, column) in KINDS {
        db.run("DROP TABLE flat, parted");
        create_tables(&mut db, floor, column);
        for (condition, rows, partition) in [
            ("# < '2026-06-13 00:10Z'", 10, "oldest"),
            ("'2026-06-13 00:10Z' >= #", 11, "oldest"),
            ("# <= timestamp '2026-06-13 00:10'", 11, "oldest"),
            ("# = now()", 1, "today"),
            ("current_date = #", 1, "today"),
            ("# >= now() + interval '35 hours 50 minutes'", 10, "coming"),
            ("now() + interval '35 hours 50 minutes' < #", 9, "coming"),
            ("NOT # < '2026-06-16 23:50Z'", 10, "coming"),
            ("# BETWEEN date '2026-06-15' AND '2026-06-15 00:09Z'", 10, "today"),
            ("# >= '2026-06-14 23:50Z' AND # < current_date", 10, "older"),
            ("# = now() OR # = current_date", 2, "today"),
            ("# BETWEEN (SELECT now()) AND (SELECT now() + interval '9 minutes')", 10, "today"),
        ] {
            let condition =
                condition.replace('#', &time.replace('#', "id").replace("RECENT", RECENT));
            let query = |table| format!("SELECT * FROM {table} WHERE {condition}");
            assert_uses_key(&mut db, &query("flat"));
            assert!(!db.text(&format!("EXPLAIN {}", query("parted"))).contains("_time("));
            assert_eq!(tables_read(&mut db, &query("parted")), [partition], "{condition}");
            assert_eq!(db.rows(&query("parted")).len(), rows, "{condition}");
        }
    }
}

#[test]
fn it_prunes_as_id_floor_does_in_any_statement_and_as_a_connections_first() {
    let (server, mut db) = server_with_tables();
    db.run(
        "CREATE VIEW plain AS SELECT n, id FROM parted;
         CREATE VIEW arms AS TABLE flat UNION ALL TABLE parted;
         CREATE VIEW grouped AS SELECT id, count(*) FROM parted GROUP BY id;
         CREATE TABLE spans AS SELECT now() AS since, now() + interval '5 minutes' AS until; ANALYZE spans",
    );
    let statements = [
        "SELECT * FROM T WHERE ?",
        "SELECT max(id) FROM T WHERE ?",
        "UPDATE T SET n = 0 WHERE ?",
        "DELETE FROM T WHERE ?",
        "SELECT * FROM spans LEFT JOIN T ON ?",
        "SELECT * FROM spans WHERE EXISTS (SELECT FROM T WHERE ?)",
        "WITH gone AS (DELETE FROM T WHERE ? RETURNING n) SELECT count(*) FROM gone",
    ];
    let on_views = ["plain", "arms", "grouped"].map(|view| format!("SELECT * FROM {view} WHERE ?"));
    let on_tables = statements
        .iter()
        .flat_map(|s| ["flat", "parted"].map(|t| s.replace(" T ", &format!(" {t} "))));
    for statement in on_tables.chain(on_views) {
        for (since, until) in [
            ("'2026-06-15 00:00Z'", "'2026-06-15 00:05Z'"),
            ("now()", "now() + interval '5 minutes'"),
        ] {
            let ours = statement
                .replace('?', &format!("id_time(id) >= {since} AND id_time(id) < {until}"));
            let by_hand = statement
                .replace('?', &format!("id >= id_floor({since}) AND id < id_floor({until})"));
            let expected = tables_read(&mut db, &by_hand);
            assert_eq!(tables_read(&mut server.owner(), &ours), expected, "{ours}");
            assert_uses_key(&mut server.owner(), &ours);
            assert_uses_key(&mut db, &ours);
        }
    }

    for table in ["flat", "parted", "arms"] {
        for on in ["id_time(id) BETWEEN since AND until", "id_time(id) = since"] {
            let join = format!("SELECT * FROM spans JOIN {table} ON {on}");
            db.run(
                "SET enable_hashjoin = off; SET enable_mergejoin = off; SET random_page_cost = 1",
            );
            assert_uses_key(&mut db, &join);
            let read = tables_read(&mut db, &join);
            assert!(table != "parted" || read == ["today"], "{join}: {read:?}");
        }
    }
    db.run("RESET enable_hashjoin");
    assert_shows(
        &db.text("EXPLAIN SELECT * FROM flat a JOIN flat b ON id_time(a.id) = id_time(b.id)"),
        &["Hash Cond"],
    );
}

#[test]
fn generic_plans_and_computed_layouts_and_policies_are_served() {
    let (server, mut db) = server_with_tables();
    db.run("SET plan_cache_mode = force_generic_plan");
    for (number, type_name) in ["timestamptz", "timestamp", "date"].iter().enumerate() {
        db.run(&format!(
            "PREPARE q{number} ({type_name}, {type_name}, id_layout) AS
                 SELECT * FROM parted WHERE id_time(id, $3) >= $1 AND id_time(id, $3) < $2"
        ));
        let query = format!("EXECUTE q{number} ('2026-06-15', '2026-06-16', 'instagram')");
        assert_uses_key(&mut db, &query);
        assert_eq!(tables_read(&mut db, &query), ["today"]);
        assert_eq!(db.rows(&query).len(), 1440);
    }
    assert_uses_key(
        &mut db,
        "SELECT * FROM flat WHERE id_time(id, shardid.layout_of('flat')) = now()",
    );
    assert_uses_key(
        &mut db,
        "SELECT * FROM flat WHERE id_time(layout => 'instagram', id => id) = now()",
    );

    db.run("ALTER TABLE flat ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY; CREATE POLICY p ON flat USING (n % 2 = 0)");
    assert_uses_key(&mut server.owner(), "SELECT * FROM flat WHERE id_time(id) = now()");
    db.run("ALTER POLICY p ON flat USING (id_time(id) = now())");
    assert_uses_key(&mut server.owner(), "TABLE flat");
}

#[test]
fn rows_are_estimated_once_and_what_is_defined_on_the_time_still_serves() {
    let (_server, mut db) = server_with_tables();
    let ours = |table| format!("SELECT * FROM {table} WHERE id_time(id) >= '2026-06-16 12:00Z'");
    let assert_estimates = |db: &mut Connection| {
        for table in ["flat", "parted"] {
            let rows = estimate(db, &ours(table));
            assert!((680.0..760.0).contains(&rows), "{table}: {rows} rows, of 720");
        }
    };
    assert_estimates(&mut db);
    db.run(
        "SET plan_cache_mode = force_generic_plan;
         PREPARE ours (timestamptz) AS SELECT * FROM flat WHERE id_time(id) < $1;
         PREPARE by_hand (timestamptz) AS SELECT * FROM flat WHERE id < id_floor($1)",
    );
    let ratio =
        estimate(&mut db, "EXECUTE ours (now())") / estimate(&mut db, "EXECUTE by_hand (now())");
    assert!((0.95..1.05).contains(&ratio), "{ratio}");
    let join = "SELECT * FROM flat a JOIN flat b ON id_time(a.id) = id_time(b.id)";
    let joined = estimate(&mut db, join);
    db.run("SET shardid.enable_time_bounds = off");
    assert_eq!(estimate(&mut db, join), joined);
    assert_shows(&db.text(&format!("EXPLAIN {}", ours("flat"))), &["Seq Scan", "id_time"]);
    db.run("RESET ALL");

    for (index, also) in [
        ("(id_time(id))", ""),
        ("((n % 2), id_time(id))", "AND n % 2 = 1"),
        ("(n) WHERE id_time(id) >= '2026-06-16 11:00Z'", "AND n = 5700"),
    ] {
        for (table, indexed) in [("flat", "flat"), ("parted", "coming")] {
            db.run(&format!("BEGIN; CREATE INDEX by_time ON {indexed} {index}; ANALYZE {table}"));
            if !index.contains("WHERE") {
                assert_estimates(&mut db);
            }
            db.run(&format!(
                "ALTER TABLE {table} DROP CONSTRAINT {table}_pkey; SET LOCAL enable_seqscan = off"
            ));
            let plan = db.text(&format!("EXPLAIN {} {also}", ours(table)));
            assert!(plan.contains("by_time") && !plan.contains("today"), "{plan}");
            assert!(
                index.contains("WHERE")
                    || plan.lines().any(|l| l.contains("Index Cond") && l.contains("id_time")),
                "{plan}"
            );
            db.run("ROLLBACK");
        }
    }

    db.run(
        "CREATE TABLE by_time (id bigint) PARTITION BY RANGE (id_time(id));
         CREATE TABLE early PARTITION OF by_time FOR VALUES FROM (MINVALUE) TO ('2026-01-01');
         CREATE TABLE late PARTITION OF by_time FOR VALUES FROM ('2026-01-01') TO (MAXVALUE);
         CREATE TABLE parent (id bigint);
         CREATE TABLE early_child (CHECK (id_time(id) < '2026-01-01')) INHERITS (parent);
         CREATE TABLE late_child (CHECK (id_time(id) >= '2026-01-01')) INHERITS (parent)",
    );
    for table in ["by_time", "parent"] {
        let plan = db.text(&format!("EXPLAIN {}", ours(table)));
        assert!(plan.contains("late") && !plan.contains("early"), "{plan}");
    }
}

#[test]
fn what_could_change_a_result_is_left_alone() {
    let (server, mut db) = server_with_tables();
    db.run("CREATE SEQUENCE calls");
    db.run("SELECT * FROM flat WHERE id_time(id) = now() - nextval('calls') * interval '1 day'");
    assert_eq!(db.int("SELECT last_value FROM calls"), 5760);
    db.run("SELECT * FROM flat FULL JOIN (VALUES (current_date), (NULL)) days (day) ON id_time(id) = day");

    // Such a row is an error when it is decoded, and must never be taken for an old or a new one.
    db.run("CREATE TABLE strays (id bigint); INSERT INTO strays VALUES (-1), (7), (1::bigint << 40), (1::bigint << 60)");
    assert_eq!(db.ints("SELECT id FROM strays WHERE id_time(id, 'js53') < now()"), [1 << 40]);
    assert_eq!(db.ints("SELECT id FROM strays WHERE id_time(id, 'js53') > 'epoch'"), [1 << 40]);
    db.run("SET plan_cache_mode = force_generic_plan");
    for condition in ["< now()", "> 'epoch'", "< current_date", "> date 'epoch'"] {
        db.run(&format!(
            "DEALLOCATE ALL; PREPARE q AS SELECT id FROM strays WHERE id_time(id, $1) {condition}"
        ));
        assert_eq!(db.ints("EXECUTE q ('js53')"), [1 << 40], "{condition}");
    }

    let query = "SELECT count(*) FROM flat WHERE id_time(id) = now()";
    let mut admin = server.superuser();
    admin.run(
        "REVOKE EXECUTE ON FUNCTION shardid._id_bound(timestamptz, text, id_layout) FROM PUBLIC",
    );
    assert_eq!(db.int(query), 1);
    admin.run("GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA shardid TO owner");
    assert_uses_key(&mut db, query);
    admin.run("REVOKE EXECUTE ON FUNCTION id_time(bigint) FROM PUBLIC");
    db.fails(query, "42501");
}

#[test]
fn the_settings_hold_when_the_library_loads_in_a_parallel_query() {
    let settings = ["shardid.enable_time_bounds = off", "shardid.check_layouts = off"];
    let server = Setup { settings: &settings, ..Setup::default() }.start();
    server.owner().run(
        "CREATE FUNCTION shown(id bigint) RETURNS text LANGUAGE plpgsql PARALLEL SAFE AS $$ BEGIN
             PERFORM id_shard(id);
             RETURN current_setting('shardid.enable_time_bounds') || ' ' || current_setting('shardid.check_layouts');
         END $$",
    );
    // Without workers, the leader loads it in parallel mode. With one, the worker does.
    for workers in [0, 1] {
        let mut db = server.owner();
        let force = server.installation.force_parallel_setting();
        db.run(&format!("SET {force} = on; SET max_parallel_workers = {workers}"));
        assert_eq!((db.text("SELECT shown(1)"), db.notices()), ("off off".into(), vec![]));
    }
}
