//! The database's layout holds wherever its rows go. `tests/sql/time/database_layout.slt` has the rest.

use harness::{Connection, Edition, Server, Setup, output_of, wait_until};

use crate::faults::pg_upgrade::upgrade;

const CONTENTS: &str = "
    SELECT shardid.use_layout('41/13/10@2026-01-01');
    CREATE TABLE a_events (
        id bigint PRIMARY KEY DEFAULT next_id(5, '41/13/10@2026-01-01'),
        created_at timestamptz GENERATED ALWAYS AS (id_time(id)) STORED CHECK (created_at > '2026-01-02'),
        decoded timestamptz GENERATED ALWAYS AS ((id_decode(id)).created_at) STORED);
    CREATE TABLE a_days (id bigint) PARTITION BY RANGE (id_time(id));
    CREATE TABLE a_recent PARTITION OF a_days FOR VALUES FROM ('2026-01-02') TO (MAXVALUE);
    INSERT INTO a_events SELECT FROM generate_series(1, 100);
    INSERT INTO a_days SELECT id FROM a_events";

const OLD_ROWS: &str =
    "SELECT count(*) FROM public.a_events WHERE public.id_time(id) < now() - interval '1 day'";

fn with_own_layout(setup: Setup) -> Server {
    let server = Setup { one_layout: true, ..setup }.start();
    server.owner().run(CONTENTS);
    server
}

#[track_caller]
fn assert_kept(db: &mut Connection) {
    assert_eq!(db.int(OLD_ROWS), 0);
    db.run("INSERT INTO a_events DEFAULT VALUES; INSERT INTO a_days SELECT max(id) FROM a_events");
    assert!(db.holds(
        "SELECT bool_and(least(created_at, decoded) > now() - interval '1 day') FROM a_events"
    ));
    db.fails("SELECT next_id(5)", "55000");
}

#[test]
fn it_holds_after_each_kind_of_dump() {
    let server = with_own_layout(Setup::default());
    let mut kinds = vec![
        "pg_dump app | psql -Xq -vON_ERROR_STOP=1 copy",
        "pg_dump -Fc -f archive app && pg_restore -j2 --exit-on-error -d copy archive",
        "pg_restore -1 -d copy archive && pg_restore -1 --clean --if-exists -d copy archive",
        "pg_dump --schema-only app | psql -Xq -vON_ERROR_STOP=1 copy",
        "dropdb copy && createdb -T app copy",
    ];
    if Edition::is_native() {
        kinds.push("pg_dump -N shardid app | psql -Xq -vON_ERROR_STOP=1 copy");
    }
    for kind in kinds {
        let mut shell = server.tool("psql");
        let path = format!("{}:/usr/bin:/bin", server.installation.bindir.display());
        let script = format!("\\! PATH={path}; createdb copy && {kind} && echo restored");
        assert!(
            output_of(shell.args(["-Xd", "postgres", "-c", &script])).contains("restored"),
            "{kind}"
        );
        assert_kept(&mut server.connect("owner", "copy"));
        server.connect("postgres", "postgres").run("DROP DATABASE copy (FORCE)");
    }
}

#[test]
fn it_outlives_the_extension() {
    let server = Setup { one_layout: true, ..Setup::default() }.start();
    let mut db = server.owner();
    db.run("SELECT shardid.use_layout('tsid')");
    db.run("DROP EXTENSION pg_shardid");
    db.run("CREATE EXTENSION pg_shardid");
    assert_eq!(db.text("SELECT shardid.layout()"), "tsid");
}

#[test]
fn it_holds_in_parallel_workers() {
    let server = with_own_layout(Setup::default());
    let mut db = server.owner();
    db.run(&format!("SET {} = on", server.installation.force_parallel_setting()));
    let query = "SELECT min(id_time(id + 0)) > now() - interval '1 day' FROM a_events";
    assert!(db.text(&format!("EXPLAIN {query}")).contains("Gather"));
    assert!(db.holds(query));
}

#[test]
fn a_standbys_cached_plans_follow_it() {
    let server = Setup { one_layout: true, ..Setup::default() }.start();
    let standby = server.standby();
    let mut reader = standby.owner();
    reader.run("PREPARE year AS SELECT date_part('year', id_time(175928847299117063))");
    assert_eq!(reader.int("EXECUTE year"), 2012);
    server.owner().run("SELECT shardid.use_layout('discord'); CREATE TABLE done ()");
    let mut watcher = standby.owner();
    wait_until("it is replayed", || watcher.holds("SELECT to_regclass('done') IS NOT NULL"));
    assert_eq!(reader.int("EXECUTE year"), 2016);
}

#[test]
fn it_holds_through_postgres_fdw() {
    let data = with_own_layout(Setup::default());
    let router = Setup { one_layout: true, ..Setup::default() }.start();
    let shippable = if Edition::is_native() { ", extensions 'pg_shardid'" } else { "" };
    let mut db = router.superuser();
    db.run(&format!(
        "SELECT shardid.use_layout('41/13/10@2026-01-01'); CREATE EXTENSION postgres_fdw;
         CREATE SERVER data FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '{}', dbname 'app'{shippable});
         CREATE USER MAPPING FOR postgres SERVER data;
         CREATE FOREIGN TABLE a_events (id bigint) SERVER data",
        data.dir().display()
    ));
    db.run(
        "DELETE FROM a_events WHERE id_time(id) < now() - interval '1 day';
         DELETE FROM a_events WHERE id_time(id + 0) < '2026-01-02';
         DELETE FROM a_events WHERE id_during(id, '-infinity', '2026-01-02')",
    );
    assert_eq!(
        db.int("SELECT count(*) FROM a_events WHERE id_during(id, '2026-01-02', 'infinity')"),
        100
    );
}

#[test]
fn it_holds_after_pg_upgrade() {
    let server = upgrade(with_own_layout(Setup::default()));
    assert_kept(&mut server.owner());
}
