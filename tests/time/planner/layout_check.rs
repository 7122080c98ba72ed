//! Reading a column in another layout is a warning, and an error in a statement that changes rows.

use std::fs;

use harness::{Connection, Installation, Server, assert_shows, output_of, unprivileged};

use super::has_merge;
use crate::time::RECENT;

fn server_with_table() -> (Server, Connection) {
    let server = Server::start();
    let mut db = server.owner();
    db.run(&format!(
        "SELECT shardid.allow_layout('{RECENT}');
         CREATE TABLE t (id bigint PRIMARY KEY DEFAULT next_id(5, '{RECENT}'), at timestamptz);
         INSERT INTO t SELECT FROM generate_series(1, 3);
         CREATE VIEW v AS SELECT at, id FROM t; CREATE TABLE other (id bigint);
         CREATE FUNCTION is_old(bigint) RETURNS boolean STABLE LANGUAGE sql AS 'SELECT id_time($1) < now()'"
    ));
    db.notices();
    (server, db)
}

#[track_caller]
fn warnings(db: &mut Connection, statement: &str) -> Vec<String> {
    db.run(&format!("BEGIN; {statement}; ROLLBACK"));
    db.notices()
}

#[test]
fn the_wrong_layout_never_changes_rows() {
    let (server, mut db) = server_with_table();
    let mut statements = vec![
        "DELETE FROM t WHERE id < id_floor(now() - interval '1 year')",
        "DELETE FROM t WHERE id_floor(now()) >= id",
        "DELETE FROM t WHERE id BETWEEN 0 AND otid_floor(now())",
        "DELETE FROM t WHERE id < id_floor(layout => 'twitter', created_at => now())",
        "DELETE FROM v WHERE id_time(id)::date < current_date",
        "DELETE FROM t WHERE is_old(id)",
        "DELETE FROM t WHERE id_during(id, '-infinity', '2025-01-01')",
        "DELETE FROM t WHERE CASE WHEN at IS NULL THEN id_time(id) < now() END",
        "DELETE FROM t WHERE id IN (SELECT id FROM t WHERE id < id_floor(now()) LIMIT 100)",
        "DELETE FROM other WHERE EXISTS (SELECT FROM t JOIN v USING (id) WHERE id < id_floor(now()))",
        "DELETE FROM other USING (SELECT id, id_time(id) AS made FROM t) s WHERE made < now()",
        "DELETE FROM other USING (SELECT id_time(id) AS made FROM t LIMIT 9) s WHERE made < now()",
        "UPDATE t SET at = id_time(id)",
        "WITH old AS MATERIALIZED (SELECT id FROM t WHERE id_time(id) < now()) DELETE FROM t USING old WHERE t.id = old.id",
        "WITH gone AS (DELETE FROM t WHERE id < id_floor(now()) RETURNING id) SELECT count(*) FROM gone",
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
    db.run("PREPARE named AS DELETE FROM t WHERE id_time(id, $1) < 'epoch'");
    db.fails("EXECUTE named ('instagram')", "22023");
    db.run(&format!("EXECUTE named ('{RECENT}')"));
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
        "SELECT min(id), max(id) FROM t WHERE id_time(id) < now()",
        "SELECT id_time(id), count(*) FROM t GROUP BY 1",
        "SELECT (SELECT count(*) FROM t WHERE id < id_floor(now()))",
        "SELECT 1 UNION SELECT 2 FROM t WHERE id < id_floor(now())",
        "SELECT * FROM t WHERE is_old(id)",
        "INSERT INTO other SELECT id FROM t WHERE id_time(id) < now()",
    ] {
        for db in [&mut server.owner(), &mut db] {
            let [warning] = &warnings(db, statement)[..] else { panic!("{statement}") };
            assert_shows(warning, &["WARNING: column \"id\" of table \"t\" has layout", RECENT]);
        }
    }
    // The planner simplifies the constraints of `other` as if that were the query's first table.
    db.run("ALTER TABLE other ADD CHECK (id_time(id) < 'infinity'); SET constraint_exclusion = on");
    for statement in [
        "DELETE FROM t WHERE id < id_floor(now(), '41/13/10@2024-01-01')",
        "DELETE FROM t WHERE id_time(id, '41/12/11@2024-01-01') < now()",
        "DELETE FROM t WHERE id_time(id, shardid.layout_of('t')) < now()",
        "DELETE FROM t WHERE (id_decode(id)).shard_id = 5",
        "DELETE FROM t WHERE id < id_floor(now()) - id_floor('2024-01-01Z')",
        "UPDATE t SET id = id + id_floor(now())",
        "DELETE FROM t USING other WHERE other.id < id_floor(now())",
    ] {
        assert_eq!(warnings(&mut db, statement), [""; 0], "{statement}");
    }
}

#[test]
fn a_column_has_the_layout_of_its_default_or_its_type_and_no_default_is_run() {
    let (_server, mut db) = server_with_table();
    db.run(&format!(
        "CREATE DOMAIN keyed AS bigint DEFAULT next_id(9, '{RECENT}');
         CREATE FUNCTION named() RETURNS id_layout IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN RAISE 'run'; END $$;
         CREATE TABLE c (a bigint DEFAULT next_id(), b keyed, c otid, d bigint DEFAULT otid_generate(),
                         e bigint DEFAULT next_id(1, named()), f bigint GENERATED ALWAYS AS IDENTITY,
                         g bigint DEFAULT next_id(layout => 'mastodon', shard_id => 0))"
    ));
    let wrong = |column| format!("DELETE FROM c WHERE {column} < id_floor(now(), 'mastodon')");
    for column in ["a", "b", "c", "d"] {
        let layout = db.text(&format!("SELECT shardid.layout_of('c', '{column}')"));
        assert_shows(&db.fails(&wrong(column), "22023"), &[&format!("has layout {layout},")]);
    }
    for column in ["e", "f", "g"] {
        assert_eq!(warnings(&mut db, &wrong(column)), [""; 0], "{column}");
    }
    assert_shows(
        &db.fails("DELETE FROM c WHERE id_time(c) < now()", "22023"),
        &["Write otid_time(...)"],
    );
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
    // In that mode, PostgreSQL 13 gives a composite type no array type.
    let expected = match server.installation.major() {
        13 => "[]\" does not exist",
        _ => "change the wrong rows",
    };
    assert_shows(&String::from_utf8_lossy(&printed.unwrap().stderr), &[expected]);
}

#[test]
fn it_never_stops_a_restore() {
    let (server, mut db) = server_with_table();
    db.run(
        "CREATE INDEX ON t (id_time(id)); CREATE MATERIALIZED VIEW m AS SELECT * FROM t WHERE id < id_floor(now());
         ALTER TABLE t ADD CHECK (id_time(id) < now()), ADD made timestamptz GENERATED ALWAYS AS (id_time(id)) STORED;
         CREATE RULE sweep AS ON INSERT TO other DO ALSO DELETE FROM t WHERE id < id_floor(now())",
    );
    db.run("CREATE DATABASE copy");
    output_of(server.tool("pg_dump").args(["-Fc", "-f", "app.dump"]));
    output_of(server.tool("pg_restore").args(["-1", "-d", "copy", "app.dump"]));
    assert_eq!(server.connect("owner", "copy").int("SELECT count(*) FROM m"), 3);
}
