//! The functions, statistics, tables and publications around a table that converts.

use harness::Server;

use super::convert;

#[test]
fn the_callers_functions_find_what_they_name_without_a_schema() {
    let server = Server::start();
    let mut db = server.owner();
    db.run(
        "CREATE FUNCTION twice(bigint) RETURNS bigint IMMUTABLE LANGUAGE sql AS 'SELECT $1 * 2';
         CREATE FUNCTION rank_of(bigint) RETURNS bigint IMMUTABLE LANGUAGE sql AS 'SELECT twice($1 % 10)';
         CREATE TABLE t (id serial PRIMARY KEY CHECK (rank_of(id) >= 0), n bigint DEFAULT 1);
         CREATE STATISTICS pairs (ndistinct) ON id, n FROM t;
         INSERT INTO t SELECT FROM generate_series(1, 10);
         CREATE TABLE ddl_log (tag text)",
    );
    server.superuser().run(
        "CREATE FUNCTION log_ddl() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO ddl_log VALUES (tg_tag); END';
         CREATE EVENT TRIGGER log_ddl ON ddl_command_end WHEN TAG IN ('ALTER TABLE') EXECUTE FUNCTION log_ddl()",
    );
    // From 17, PostgreSQL itself builds indexes under a path of its own.
    if db.holds("SELECT current_setting('server_version_num')::int < 170000") {
        db.run("CREATE INDEX ON t (rank_of(n))");
    }
    let mut db = server.owner();
    db.run("BEGIN");
    let path = db.text("SHOW search_path");
    convert(&mut db, "'t', 5");
    assert_eq!(db.text("SHOW search_path"), path);
    assert_eq!(db.int("SELECT count(*) FROM ddl_log"), 2);
    assert!(db.holds("SELECT n_distinct IS NOT NULL FROM pg_stats_ext"));
    assert_eq!(db.int("INSERT INTO t DEFAULT VALUES RETURNING id_shard(id)"), 5);

    db.run("CREATE TEMP TABLE ddl_twin (id bigserial PRIMARY KEY); CREATE TABLE public.ddl_twin (id bigserial PRIMARY KEY)");
    db.run("SET search_path = public, pg_temp");
    convert(&mut db, "'pg_temp.ddl_twin', 5");
    assert_eq!(db.int("INSERT INTO public.ddl_twin DEFAULT VALUES RETURNING id"), 1);
}

/// What to create, the arguments, and words of the only risk, if there is one.
#[rustfmt::skip]
const RISKS: &[(&str, &str, Option<&str>)] = &[
    ("CREATE TABLE r (t_id int REFERENCES t CHECK (t_id > 0))", "'t', 5", None),
    ("CREATE TABLE r (t_id int REFERENCES t CONSTRAINT low CHECK (t_id < 99))", "'t', 5", Some("constraint low of public.r would refuse")),
    ("CREATE TABLE r (t_id bigint REFERENCES t CHECK (t_id::int > 0))", "'t', 5", Some("r_t_id_check of public.r would refuse")),
    ("CREATE TABLE r (t_id bigint REFERENCES t) PARTITION BY RANGE (t_id)", "'t', 5", Some("partition of public.r")),
    ("CREATE TABLE u (id bigint, k int) PARTITION BY LIST (k); CREATE TABLE p PARTITION OF u FOR VALUES IN (1) PARTITION BY RANGE (id);
      CREATE TABLE low PARTITION OF p FOR VALUES FROM (MINVALUE) TO (9)", "'u', 5, 'id'", Some("partition of public.p")),
    ("CREATE TABLE u (id bigint, k int) PARTITION BY LIST (k); CREATE TABLE p PARTITION OF u FOR VALUES IN (1) PARTITION BY RANGE (id);
      CREATE TABLE today PARTITION OF p FOR VALUES FROM (id_floor(now())) TO (id_floor(now() + '1 day'))", "'u', 5, 'id'", None),
    ("CREATE TABLE r (t_id bigint REFERENCES t) PARTITION BY RANGE (t_id);
      CREATE TABLE late PARTITION OF r FOR VALUES FROM (id_floor(now() + '1 day')) TO (MAXVALUE)", "'t', 5", Some("partition of public.r")),
    ("CREATE TABLE u (id bigint) PARTITION BY RANGE (id); CREATE TABLE rest PARTITION OF u DEFAULT;
      CREATE TABLE old PARTITION OF u FOR VALUES FROM (0) TO (9) PARTITION BY RANGE (id)", "'u', 5, 'id'", None),
    ("CREATE TABLE u (id int PRIMARY KEY REFERENCES t)", "'u', 5", Some("refers to public.t")),
    ("CREATE TABLE r (t_id int REFERENCES t); CREATE PUBLICATION p FOR TABLE r", "'t', 5", Some("copies of public.r")),
    ("CREATE TABLE r (t_id bigint REFERENCES t); CREATE PUBLICATION p FOR TABLE r", "'t', 5", None),
];

#[test]
fn what_else_would_turn_new_ids_away_stops_it() {
    let server = Server::start();
    server.owner().run("CREATE TABLE t (id serial PRIMARY KEY)");
    for (setup, arguments, words) in RISKS {
        let mut db = server.owner();
        db.run(&format!(
            "BEGIN; SET LOCAL client_min_messages = error; {setup}; RESET client_min_messages"
        ));
        if let Some(words) = words {
            let error = db.fails(&format!("SELECT shardid.convert({arguments})"), "55000");
            assert!(error.contains("1 risk stands") && error.contains(words), "{setup}\n{error}");
        } else {
            assert!(!convert(&mut db, arguments).is_empty());
            assert_eq!(db.notices(), [""; 0], "{setup}");
        }
        db.run("ROLLBACK");
    }
}
