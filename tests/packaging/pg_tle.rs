//! The update path for pg_tle, and the database's layout under it.

use harness::{Edition, Installation, Server, Setup, output_of, releases, script};

use super::update::update_under_writers;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Each member, with what defines it and who may use it.
const MEMBERS: &str = "
    SELECT pg_describe_object(classid, objid, 0), obj_description(objid, classid::regclass::name),
           CASE classid WHEN 'pg_proc'::regclass THEN pg_get_functiondef(objid)
                        WHEN 'pg_class'::regclass THEN concat(pg_get_viewdef(objid), (SELECT relacl FROM pg_class WHERE oid = objid)) END
    FROM pg_depend JOIN pg_extension ON refobjid = pg_extension.oid AND deptype = 'e'
    WHERE extname = 'pg_shardid' ORDER BY 1";

fn server_of(release: &str) -> Server {
    let server = Setup {
        installation: Some(Installation::named_by("SHARDID_TLE_BINDIR")),
        settings: &["shared_preload_libraries = pg_tle"],
        without_extension: true,
        ..Setup::default()
    }
    .start();
    server.superuser().run("CREATE EXTENSION pg_tle; GRANT pgtle_admin TO owner");
    server.owner().run(&script(&format!("pg_shardid-{release}-tle.sql")));
    server
}

#[test]
#[ignore = "needs pg_tle"]
fn each_release_is_updated_under_writers_to_what_a_fresh_install_has() {
    let fresh = server_of(VERSION);
    fresh.owner().run("CREATE EXTENSION pg_shardid");
    for release in releases(Edition::Sql) {
        let server = server_of(&release);
        let mut db = server.owner();
        db.run("CREATE EXTENSION pg_shardid");
        db.run(&script(&format!("pg_shardid-{VERSION}-tle-from-{release}.sql")));
        update_under_writers(&server, "ALTER EXTENSION pg_shardid UPDATE");
        let (updated, fresh) = (db.rows(MEMBERS), fresh.owner().rows(MEMBERS));
        assert_eq!(updated.iter().zip(&fresh).find(|(updated, fresh)| updated != fresh), None);
        assert_eq!(updated.len(), fresh.len());
    }
}

#[test]
#[ignore = "needs pg_tle"]
fn a_whole_dump_restores_after_an_update_which_undoes_no_revoke() {
    for release in releases(Edition::Sql) {
        let server = server_of(&release);
        let mut db = server.owner();
        db.run("CREATE EXTENSION pg_shardid; REVOKE USAGE ON SCHEMA shardid FROM PUBLIC");
        db.run(&script(&format!("pg_shardid-{VERSION}-tle-from-{release}.sql")));
        db.run("ALTER EXTENSION pg_shardid UPDATE");
        let last = db.int("SELECT next_id(5)");

        let dump = output_of(server.tool("pg_dump").args(["-U", "postgres"]));
        server.superuser().run("CREATE DATABASE copy OWNER owner");
        server.psql("postgres", &format!("\\connect copy\n{dump}"));
        assert!(server.connect("postgres", "copy").int("SELECT next_id(5)") > last);
        assert!(!db.holds("SELECT has_schema_privilege('public', 'shardid', 'USAGE')"));
    }
}

#[test]
#[ignore = "needs pg_tle"]
fn a_dump_carries_the_databases_layout() {
    let (source, copy) = (server_of(VERSION), server_of(VERSION));
    source.owner().run(
        "CREATE EXTENSION pg_shardid; SELECT shardid.use_layout('tsid');
         CREATE TABLE t (id bigint DEFAULT next_id(5, 'tsid'), at timestamptz GENERATED ALWAYS AS (id_time(id)) STORED);
         INSERT INTO t DEFAULT VALUES",
    );
    let dump = output_of(source.tool("pg_dump").args(["-N", "pgtle", "-e", "pg_shardid"]));
    copy.psql("owner", &dump);
    let mut db = copy.owner();
    db.run("INSERT INTO t DEFAULT VALUES");
    assert_eq!(
        db.int(
            "SELECT count(*) FROM t WHERE at BETWEEN now() - interval '1 hour' AND now() + '1 hour'"
        ),
        2
    );
}
