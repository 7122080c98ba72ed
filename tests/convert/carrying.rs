//! What depends on a widened column comes through as it was.

use std::collections::BTreeSet;

use harness::{Server, output_of};

fn server_with_dependents() -> Server {
    let server = Server::start();
    server.superuser().run("CREATE ROLE reader; CREATE ROLE deputy ROLE owner");
    server.owner().run(include_str!("dependents.sql"));
    server
}

/// Each object of the dump.
fn definitions(server: &Server) -> BTreeSet<String> {
    let dump = output_of(server.tool("pg_dump").args(["-U", "postgres", "-s", "-N", "shardid"]));
    let object = |entry: &str| {
        let lines: Vec<&str> = entry
            .lines()
            .filter(|line| {
                !(line.is_empty() || line.starts_with("SET ") || line.contains("restrict "))
            })
            .collect();
        lines.join("\n")
    };
    dump.split("\n--\n-- ").map(object).collect()
}

/// The dump from before a conversion, with the changes that were meant.
#[track_caller]
fn assert_only_keys_changed(before: &BTreeSet<String>, after: &BTreeSet<String>) {
    let widened = |object: &String| {
        let columns = ["    id ", "    boss ", "    \"User Id\" ", "    who "];
        let widen = |text: String, column| {
            text.replace(&format!("{column}integer"), &format!("{column}bigint"))
        };
        let in_expressions =
            object.replace("id % 7", "id % (7)::bigint").replace("NULL::integer", "NULL::bigint");
        let in_expressions = in_expressions.replace("users_id_seq\n    AS integer", "users_id_seq");
        columns.into_iter().fold(in_expressions, widen)
    };
    let expected: BTreeSet<String> = before
        .iter()
        .filter(|object| {
            !object.contains("Type: SEQUENCE OWNED BY") && !object.contains("Type: DEFAULT;")
                || object.contains("'nobody'")
        })
        .map(widened)
        .collect();
    let found: BTreeSet<String> = after
        .iter()
        .map(|object| object.replace(" DEFAULT public.next_id((5)::bigint)", ""))
        .collect();
    let (lost, gained) = (&expected - &found, &found - &expected);
    assert!(lost.is_empty() && gained.is_empty(), "lost: {lost:#?}\ngained: {gained:#?}");
}

/// What only a conversion under locks can carry.
const MORE: &str = r#"
    CREATE MATERIALIZED VIEW filled AS TABLE counts;
    CREATE MATERIALIZED VIEW refilled AS SELECT sum(count) FROM filled;
    CREATE TABLE visits (day int NOT NULL, who int NOT NULL REFERENCES users) PARTITION BY LIST (day);
    CREATE TABLE visits_1 PARTITION OF visits FOR VALUES IN (1);
    CREATE INDEX "named by hand" ON visits_1 (who) WITH (fillfactor = 70);
    CREATE INDEX visits_by_user ON visits (who);
    ALTER TABLE visits_1 ADD CONSTRAINT own_key PRIMARY KEY (day, who), CLUSTER ON "named by hand";
    ALTER TABLE visits ADD PRIMARY KEY (day, who);
    ALTER TABLE visits_1 REPLICA IDENTITY USING INDEX own_key;
    COMMENT ON INDEX "named by hand" IS 'on a partition';
    CREATE TABLE visits_2 PARTITION OF visits FOR VALUES IN (2);
    COMMENT ON INDEX visits_by_user IS 'on the parent';
    CREATE TRIGGER seen AFTER UPDATE OF who ON visits FOR EACH ROW EXECUTE FUNCTION pass();
    ALTER TABLE visits_1 DISABLE TRIGGER seen;
    DO $$ BEGIN
        IF current_setting('server_version_num')::int >= 150000 THEN
            EXECUTE 'CREATE PUBLICATION some_users FOR TABLE users (id, name) WHERE (id > 5)';
        END IF;
    END $$"#;

#[test]
fn the_dump_differs_only_in_the_types_and_the_default() {
    let accept = "ARRAY(SELECT 'publication ' || pubname FROM pg_publication)";
    for call in ["convert('users', 5", "convert_schema('public', 5"] {
        let server = server_with_dependents();
        let mut db = server.owner();
        db.run(MORE);
        let before = definitions(&server);
        db.run(&format!("SELECT shardid.{call}, accept => {accept})"));
        assert_only_keys_changed(&before, &definitions(&server));
        assert_eq!(
            db.text("SELECT matviewname FROM pg_matviews WHERE NOT ispopulated"),
            "unfilled"
        );
        assert_eq!(db.int("TABLE refilled"), 900);
        assert_eq!(db.int("INSERT INTO names DEFAULT VALUES RETURNING id_shard(id)"), 5);
    }
}

#[test]
fn a_superuser_leaves_each_object_with_its_owner_and_runs_no_query_of_theirs() {
    let server = server_with_dependents();
    server
        .owner()
        .run("CREATE MATERIALIZED VIEW filled_by AS SELECT current_user::text, max(id) FROM users");
    let before = definitions(&server);
    server.superuser().run("SELECT shardid.convert('users', 5)");
    assert_only_keys_changed(&before, &definitions(&server));
    assert_eq!(server.owner().text("TABLE filled_by"), "owner|300");
}

/// Each makes a view `v` of the row `1|old`, and names no column of `users` itself.
#[rustfmt::skip]
const USES_OF_THE_ROW_TYPE: &[&str] = &[
    "CREATE FUNCTION f() RETURNS SETOF users LANGUAGE plpgsql AS 'BEGIN RETURN QUERY TABLE users; END';
     CREATE VIEW v AS SELECT * FROM f()",
    "CREATE DOMAIN d AS users; CREATE DOMAIN e AS d;
     CREATE FUNCTION f() RETURNS SETOF e LANGUAGE plpgsql AS 'BEGIN RETURN QUERY TABLE users; END';
     CREATE VIEW v AS SELECT * FROM f()",
    r#"CREATE VIEW v AS SELECT 1 AS n, name FROM jsonb_populate_record(NULL::users, '{"name": "old"}')"#,
    "CREATE FUNCTION f(u users DEFAULT NULL) RETURNS text LANGUAGE sql AS 'SELECT coalesce(u.name, ''old'')';
     CREATE VIEW v AS SELECT 1 AS n, f()",
    "CREATE VIEW v AS SELECT 1 AS n, (ROW(1, 'old')::users).name",
    "CREATE VIEW v AS SELECT 1 AS n, ('(1,old)'::users).name",
    "CREATE VIEW v AS SELECT 1 AS n, ('(1,old)'::text::users).name",
    "CREATE VIEW v AS SELECT 1 + cardinality(ARRAY[]::users[]) + cardinality('{}'::users[]) AS n, 'old' AS name",
];

#[test]
fn a_view_that_uses_only_the_tables_row_type_is_carried() {
    let server = Server::start();
    let mut db = server.owner();
    db.run("CREATE TABLE users (id serial PRIMARY KEY, name text); INSERT INTO users (name) VALUES ('old')");
    for view in USES_OF_THE_ROW_TYPE {
        db.run(&format!("BEGIN; {view}; SELECT shardid.convert('users', 5)"));
        assert_eq!(db.text("TABLE v"), "1|old", "{view}");
        db.run("ROLLBACK");
    }
}
