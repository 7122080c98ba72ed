//! Reading a column in another layout is a warning, and an error where it chooses rows to change.

use std::fs;

use harness::{Connection, Installation, Server, assert_shows, output_of, unprivileged};

use super::has_merge;
use crate::time::RECENT;

fn server_with_table() -> (Server, Connection) {
    let server = Server::start();
    let mut db = server.owner();
    db.run(&format!(
        "CREATE TABLE t (id bigint PRIMARY KEY DEFAULT next_id(5, '{RECENT}'), at timestamptz);
         INSERT INTO t SELECT FROM generate_series(1, 3);
         CREATE VIEW v AS SELECT at, id FROM t; CREATE TABLE other (id bigint);
         CREATE FUNCTION is_old(bigint) RETURNS boolean STABLE LANGUAGE sql AS 'SELECT id_time($1) < now()'"
    ));
    (server, db)
}

#[track_caller]
fn warnings(db: &mut Connection, statement: &str) -> Vec<String> {
    db.run(&format!("BEGIN; {statement}; ROLLBACK"));
    db.notices()
}

#[test]
fn the_wrong_layout_never_chooses_rows_to_change() {
    let (server, mut db) = server_with_table();
    let mut statements = vec![
        "DELETE FROM t WHERE id < id_floor(now() - interval '1 year')",
        "DELETE FROM t WHERE id_floor(now()) - 1 >= id",
        "DELETE FROM t WHERE id < (SELECT id_floor(now()))",
        "DELETE FROM t WHERE id BETWEEN 0 AND otid_floor(now())",
        "DELETE FROM t WHERE id < id_floor(layout => 'twitter', created_at => '2025-01-01')",
        "DELETE FROM v WHERE id_time(id)::date < current_date",
        "DELETE FROM t WHERE is_old(id)",
        "DELETE FROM t WHERE id < id_floor(now()) - id_span('1 day')",
        "DELETE FROM t WHERE id < least(1::bigint << 62, id_floor(now()))",
        "DELETE FROM t WHERE id < (SELECT coalesce(max(id_floor(at)), 0) FROM t)",
        "DELETE FROM t USING id_floor(now()) cutoff WHERE id < cutoff",
        "DELETE FROM t USING v, id_decode(v.id) WHERE t.id = v.id AND created_at < now()",
        "DELETE FROM t USING (SELECT FROM other, id_decode(id)) s WHERE id < id_floor(now())",
        "DELETE FROM t WHERE id IN (SELECT id FROM v, id_decode(id) WHERE created_at < now())",
        "DELETE FROM t WHERE now() > ANY (SELECT now() UNION SELECT id_time(id))",
        "UPDATE t SET at = now() WHERE (id_decode(id, 'twitter')).shard_id = 5",
        "DELETE FROM t USING v, id_decode(v.id, 'twitter') WHERE t.id = v.id AND shard_id = 5",
        "DELETE FROM t USING v, id_decode(v.id) WHERE sequence = 0 AND created_at < now()",
        "UPDATE t SET at = now() WHERE at IS NULL OR (id_decode(id)).created_at < now()",
        "DELETE FROM t WHERE id IN (SELECT id FROM t WHERE id < id_floor(now()) LIMIT 100)",
        "DELETE FROM other WHERE EXISTS (SELECT FROM t JOIN v USING (id) WHERE id < id_floor(now()))",
        "DELETE FROM other USING (SELECT id, id_time(id) AS made FROM t) s WHERE made < now()",
        "DELETE FROM other USING (SELECT id_time(id) AS made FROM t LIMIT 9) s WHERE made < now()",
        "WITH c AS (SELECT id_floor(now()) AS cutoff) DELETE FROM t USING c WHERE id < cutoff",
        "WITH c AS (SELECT id_floor(now()) AS cutoff) DELETE FROM t WHERE id < (TABLE c)",
        "WITH old AS MATERIALIZED (SELECT id FROM t WHERE id_time(id) < now()) DELETE FROM t USING old WHERE t.id = old.id",
        "WITH ids AS MATERIALIZED (TABLE t) DELETE FROM other USING ids WHERE ids.id < id_floor(now())",
        "WITH gone AS (DELETE FROM t WHERE id < id_floor(now()) RETURNING id) SELECT count(*) FROM gone",
        "WITH old AS (SELECT id FROM t WHERE id < id_floor(now())), gone AS (DELETE FROM t WHERE id IN (TABLE old)) SELECT",
    ];
    if has_merge(&mut db) {
        statements.extend([
            "MERGE INTO t USING (SELECT 1) s ON id < id_floor(now()) WHEN MATCHED THEN DELETE",
            "MERGE INTO t USING (SELECT 1) s ON true WHEN MATCHED AND id_time(id) < now() THEN DELETE",
        ]);
    }
    for statement in statements {
        for db in [&mut server.owner(), &mut db] {
            assert_shows(
                &db.fails(statement, "22023"),
                &["column \"id\" of table \"t\"", &format!("(..., '{RECENT}')")],
            );
        }
    }

    // These are folded to constants, so the library must have been loaded.
    for around in [
        "?",
        "NOT coalesce(at > now() OR ?, false)",
        "(?) IN (true, NULL)",
        "true = ANY (ARRAY(SELECT ?))",
        "(?)::text::varchar IS NOT NULL",
        "CASE WHEN ? THEN true END",
        "CASE WHEN at IS NULL THEN ? END",
        "CASE WHEN at IS NULL THEN true ELSE ? END",
        "CASE ? WHEN true THEN true END",
        "EXISTS (SELECT FROM bool(CAST(? AS int)) old WHERE old)",
    ] {
        let condition = around.replace('?', "id < id_floor('2025-01-01')");
        db.fails(&format!("DELETE FROM t WHERE {condition}"), "22023");
    }
    for mode in ["custom", "generic"] {
        db.run(&format!("SET plan_cache_mode = force_{mode}_plan"));
        db.fails(
            "DEALLOCATE ALL; PREPARE q AS DELETE FROM t WHERE id < id_floor($1); EXECUTE q (now())",
            "22023",
        );
    }
    db.run("RESET plan_cache_mode; PREPARE named AS DELETE FROM t WHERE id < id_floor($1, $2)");
    db.fails("EXECUTE named ('2025-01-01', 'instagram')", "22023");
    db.run(&format!("EXECUTE named ('2025-01-01', '{RECENT}')"));
    db.run("PREPARE typed (varchar) AS DELETE FROM t WHERE id < id_floor(now(), $1::id_layout)");
    db.fails("EXECUTE typed ('instagram')", "22023");
    assert_eq!(db.int("SELECT count(*) FROM t"), 3);

    let mut db = server.owner();
    db.run("SET shardid.check_layouts = off; DELETE FROM t WHERE id < id_floor(now())");
    assert_eq!((db.int("SELECT count(*) FROM t"), db.notices()), (0, vec![]));
}

#[test]
fn elsewhere_it_is_one_warning_and_the_right_layout_none() {
    let (server, mut db) = server_with_table();
    for statement in [
        "SELECT count(*) FROM t WHERE id >= id_floor(now() - interval '1 hour')",
        "SELECT id_time(id) FROM v WHERE id_time(id) BETWEEN 'epoch' AND now() ORDER BY 1",
        "SELECT id_time(max(id)) FROM t",
        "SELECT id_time(id), count(*) FROM t GROUP BY 1",
        "SELECT id_time(id) FROM t GROUP BY id",
        "SELECT id_json(id) FROM (TABLE t LIMIT 1) s",
        "SELECT id_shard(id, 'twitter') FROM t",
        "SELECT * FROM t, id_decode(id)",
        "SELECT (SELECT count(*) FROM t WHERE id < id_floor(now()))",
        "SELECT 1 UNION SELECT 2 FROM t WHERE id < id_floor(now())",
        "INSERT INTO t VALUES (1) ON CONFLICT (id) DO UPDATE SET at = id_time(t.id)",
        "SELECT * FROM t WHERE is_old(id)",
        "INSERT INTO t DEFAULT VALUES RETURNING id_time(id)",
        "INSERT INTO other SELECT id FROM t WHERE id_time(id) < now()",
        "UPDATE t SET at = id_time(id)",
        "UPDATE t SET at = (SELECT max(at) FROM t WHERE id_time(id) < now())",
        "DELETE FROM t RETURNING id_time(id)",
        "SELECT (id_decode(id)).* FROM t",
    ] {
        for db in [&mut server.owner(), &mut db] {
            let [warning] = &warnings(db, statement)[..] else { panic!("{statement}") };
            assert_shows(warning, &["WARNING: column \"id\" of table \"t\" has layout", RECENT]);
        }
    }
    for time_is_unused in [
        "DELETE FROM t WHERE id IN (SELECT id FROM (SELECT id, id_time(id) FROM t) s)",
        "DELETE FROM t WHERE id IN (SELECT id FROM v, id_decode(id) WHERE shard_id = 5)",
    ] {
        assert_eq!(warnings(&mut db, time_is_unused).len(), 1, "{time_is_unused}");
    }
    for statement in [
        "DELETE FROM t WHERE id < id_floor(now(), '41/13/10@2024-01-01')",
        "DELETE FROM t WHERE id_time(id, '41/12/11@2024-01-01') < now()",
        "DELETE FROM t WHERE id_time(id, shardid.layout_of('t')) < now()",
        "DELETE FROM t WHERE id_shard(id) = 5 AND id_sequence(id) = 0",
        "DELETE FROM t WHERE (id_decode(id)).shard_id = 5",
        "DELETE FROM t WHERE id_shard(id, '41/5/18@2024-01-01') = 0",
        "DELETE FROM t WHERE id < id_floor(now()) - id_floor('2024-01-01Z')",
        "DELETE FROM other WHERE id < id_floor(now())",
    ] {
        assert_eq!(warnings(&mut db, statement), [""; 0], "{statement}");
    }
}

#[test]
fn the_planner_and_layout_of_agree_on_each_way_to_fill_a_column() {
    let (_server, mut db) = server_with_table();
    db.run(&format!(
        "CREATE DOMAIN keyed AS bigint DEFAULT next_id(9, 'tsid'); CREATE DOMAIN message AS otid;
         CREATE FUNCTION app_layout() RETURNS id_layout IMMUTABLE LANGUAGE sql AS $$ SELECT '{RECENT}'::id_layout $$;
         CREATE TABLE c (a bigint DEFAULT next_id(), b keyed, c message, d bigint DEFAULT otid_generate(), e bigint,
                         f bigint DEFAULT next_id(layout => app_layout(), shard_id => 1), n int,
                         g bigint DEFAULT next_id(1, 'pgedge'::text::id_layout)) PARTITION BY LIST (n);
         CREATE TRIGGER fill BEFORE INSERT ON c FOR EACH ROW EXECUTE FUNCTION next_id_trigger(e, n, 4, 'discord');
         CREATE TABLE attached (n int, g bigint, f bigint, e bigint, d bigint, c message, b keyed, a bigint);
         ALTER TABLE c ATTACH PARTITION attached DEFAULT"
    ));
    let listed = db
        .rows("SELECT tbl, column_name, layout FROM shardid.id_columns WHERE tbl <> 't'::regclass");
    assert_eq!(listed.len(), 14);
    for row in listed {
        let [table, column, layout] = row.split('|').collect::<Vec<_>>()[..] else { panic!() };
        let error = db.fails(
            &format!("DELETE FROM {table} WHERE {column} < id_floor(now(), 'mastodon')"),
            "22023",
        );
        assert_shows(&error, &[&format!("has layout {layout},")]);
    }
    assert_shows(
        &db.fails("DELETE FROM c WHERE id_time(c) < now()", "22023"),
        &["Write otid_time(...)"],
    );
}

#[test]
fn a_function_that_names_the_layout_is_read_and_never_run() {
    let (_server, mut db) = server_with_table();
    let mut bodies = vec![
        ("LANGUAGE sql AS $$ select 'tsid'::public.id_layout AS layout; $$", true),
        ("LANGUAGE sql AS $$ SELECT ('tsid'::text)::id_layout $$", true),
        ("LANGUAGE plpgsql AS $$ BEGIN RETURN 'TSID'; END $$", true),
        ("LANGUAGE plpgsql AS $$ BEGIN RAISE 'tsid'; END $$", false),
        ("LANGUAGE plpgsql AS $$ BEGIN RETURN 'tsid' || chr(64) || 0; END $$", false),
    ];
    if db.holds("SELECT current_setting('server_version_num')::int >= 140000") {
        // As in a restore, a body of the wrong type is accepted.
        db.run("SET check_function_bodies = off");
        bodies.push(("RETURN 7", false));
        bodies.push(("RETURN 'tsid'::id_layout", true));
        bodies.push(("BEGIN ATOMIC SELECT 'tsid'::id_layout; END", true));
        bodies
            .push(("BEGIN ATOMIC SELECT 'tsid'::id_layout; SELECT 'js53'::id_layout; END", false));
    }
    for (body, is_read) in bodies {
        db.run(&format!("CREATE OR REPLACE FUNCTION named() RETURNS id_layout IMMUTABLE {body}"));
        db.run("ALTER TABLE other ALTER id SET DEFAULT next_id(5, named())");
        let is_listed =
            "SELECT layout IS NOT NULL FROM shardid.id_columns WHERE tbl = 'other'::regclass";
        assert_eq!(db.holds(is_listed), is_read, "{body}");
        assert_eq!(
            warnings(&mut db, "SELECT id_time(id) FROM other").len(),
            usize::from(is_read),
            "{body}"
        );
    }
    db.run("PREPARE q (text) AS SELECT CASE WHEN $1 <> '' THEN id_time(id, $1::id_layout) END FROM t; EXECUTE q ('')");
}

#[test]
fn a_column_that_is_used_twice_at_each_level_is_checked_once() {
    let (_server, mut db) = server_with_table();
    for twice in ["n | n", "greatest(n, n)"] {
        let nested = (0..60).fold("SELECT id_shard(id) AS n FROM t".to_string(), |inner, _| {
            format!("SELECT {twice} AS n FROM ({inner}) s OFFSET 0")
        });
        db.run(&format!("DELETE FROM other USING ({nested}) s WHERE n = 5"));
    }
}

#[test]
fn an_extension_that_was_created_in_single_user_mode_is_checked_too() {
    let server = Server::unborn(Installation::under_test(), false);
    server.initdb(&server.data_dir());
    let script = server.dir().join("script.sql");
    let table = format!("CREATE TABLE t (id bigint DEFAULT next_id(5, '{RECENT}'))");
    let wrong = "DELETE FROM t WHERE id < id_floor(now())";
    fs::write(&script, format!("CREATE EXTENSION pg_shardid\n{table}\n{wrong}\n")).unwrap();
    let printed = unprivileged(server.installation.bindir.join("postgres"), server.dir())
        .args(["--single", "-F", "-D", "data", "postgres"])
        .stdin(fs::File::open(script).unwrap())
        .output();
    assert_shows(&String::from_utf8_lossy(&printed.unwrap().stderr), &["change the wrong rows"]);
}

#[test]
fn it_never_stops_a_restore() {
    let (server, mut db) = server_with_table();
    db.run(
        "CREATE INDEX ON t (id_time(id)); CREATE MATERIALIZED VIEW m AS SELECT * FROM t WHERE id < id_floor(now());
         ALTER TABLE t ADD CHECK (id_time(id) < now()), ADD made timestamptz GENERATED ALWAYS AS (id_time(id)) STORED;
         CREATE RULE sweep AS ON INSERT TO other DO ALSO DELETE FROM t WHERE id < id_floor(now())",
    );
    // A restore's search_path is empty, so this function would fail there.
    db.run(
        "CREATE FUNCTION named() RETURNS id_layout IMMUTABLE LANGUAGE sql AS $$ SELECT 'tsid'::id_layout $$;
         ALTER TABLE other ALTER id SET DEFAULT next_id(5, named());
         CREATE MATERIALIZED VIEW times AS SELECT id_time(id, 'tsid') FROM other",
    );
    db.run("CREATE DATABASE copy");
    output_of(server.tool("pg_dump").args(["-Fc", "-f", "app.dump"]));
    output_of(server.tool("pg_restore").args(["-1", "-d", "copy", "app.dump"]));
    assert_eq!(server.connect("owner", "copy").int("SELECT count(*) FROM m"), 3);
}
