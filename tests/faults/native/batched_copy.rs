//! `COPY` takes a generator for a stable function, and nothing else may.

use std::io::Write;

use harness::{Connection, Server, assert_increasing};

fn copy(db: &mut Connection, table: &str) -> Result<u64, postgres::Error> {
    let mut writer = db.client.copy_in(&format!("COPY {table} (n) FROM STDIN"))?;
    writer.write_all((0..100).map(|n| format!("{n}\n")).collect::<String>().as_bytes()).unwrap();
    writer.finish()
}

#[test]
fn copy_inserts_in_batches_and_gives_each_row_its_own_id() {
    let server = Server::start();
    let mut db = server.owner();
    db.run(
        "SET shardid.shard_id = 5;
         CREATE FUNCTION rows_so_far() RETURNS bigint STABLE LANGUAGE plpgsql
             AS 'BEGIN RETURN pg_stat_get_xact_tuples_inserted(''t''::regclass); END'",
    );
    for (default, is_batched) in [
        ("next_id()", true),
        ("next_id(5)", true),
        ("next_id(5, 'instagram')", true),
        ("otid_generate()", true),
        ("next_id(5 + (random() * 0)::int)", false),
    ] {
        db.run(&format!(
            "BEGIN; CREATE TABLE t (id bigint DEFAULT {default}, n int, earlier bigint DEFAULT rows_so_far())"
        ));
        copy(&mut db, "t").unwrap();
        assert_increasing(&db.ints("SELECT id FROM t ORDER BY n"));
        assert_eq!(db.holds("SELECT max(earlier) = 0 FROM t"), is_batched, "{default}");
        db.run("ROLLBACK");
    }
}

#[test]
fn a_column_that_is_added_during_a_copy_gives_each_row_its_own_id() {
    let server = Server::start();
    let mut db = server.owner();
    db.run(
        "CREATE TABLE old AS SELECT generate_series(1, 10) AS n;
         CREATE FUNCTION widen() RETURNS bigint LANGUAGE sql
             AS 'ALTER TABLE old ADD COLUMN IF NOT EXISTS id bigint DEFAULT next_id(5); SELECT 1::bigint';
         CREATE FUNCTION folded() RETURNS bigint IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN widen(); END';
         CREATE FUNCTION fire() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM widen(); RETURN NEW; END'",
    );
    for way in [
        "CREATE TRIGGER fire BEFORE INSERT ON t EXECUTE FUNCTION fire()",
        "CREATE TRIGGER fire BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION fire()",
        "CREATE TRIGGER fire AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION fire()",
        "ALTER TABLE t ALTER other SET DEFAULT widen()",
        // This one runs while COPY prepares its defaults.
        "ALTER TABLE t ALTER other SET DEFAULT folded()",
    ] {
        db.run(&format!(
            "BEGIN; CREATE TABLE t (id bigint DEFAULT next_id(5), n int, other bigint); {way}"
        ));
        copy(&mut db, "t").unwrap();
        assert_eq!(db.int("SELECT count(DISTINCT id) FROM old"), 10, "{way}");
        db.run("ROLLBACK");
    }
}

#[test]
fn a_null_shard_is_an_error_in_a_copy_too() {
    let server = Server::start();
    let mut db = server.owner();
    db.run("CREATE TABLE t (id bigint DEFAULT next_id(NULL), n int)");
    assert_eq!(copy(&mut db, "t").unwrap_err().code().unwrap().code(), "22004");
}

#[test]
fn copy_needs_the_privilege_of_the_generator_and_of_nothing_else() {
    let server = Server::start();
    let (mut db, mut admin) = (server.owner(), server.superuser());
    db.run("CREATE TABLE t (id bigint DEFAULT next_id(5), n int)");
    admin.run("BEGIN; REVOKE ALL ON ALL FUNCTIONS IN SCHEMA shardid FROM PUBLIC; COMMIT");
    copy(&mut db, "t").unwrap();
    admin.run("GRANT ALL ON ALL FUNCTIONS IN SCHEMA shardid TO PUBLIC");
    admin.run("REVOKE ALL ON FUNCTION next_id(bigint) FROM PUBLIC");
    assert_eq!(copy(&mut db, "t").unwrap_err().code().unwrap().code(), "42501");
    let twin = db.client.query_one("SELECT shardid._stable_next_id(5::bigint, NULL)", &[]);
    assert_eq!(twin.ok().and_then(|row| row.get::<_, Option<i64>>(0)), None);
}
