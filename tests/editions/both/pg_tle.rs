//! The file for pg_tle, on a server that has pg_tle and none of our files.

use harness::{Installation, Server, Setup, assert_shows, output_of, sql_file};

use super::create_database;
use super::moving::Source;

fn register(server: &Server, database: &str) {
    let mut admin = server.connect("postgres", database);
    admin.run("CREATE EXTENSION pg_tle; GRANT pgtle_admin TO owner");
    server.connect("owner", database).run(&std::fs::read_to_string(sql_file("-tle")).unwrap());
}

fn tle_server() -> Server {
    let tle = Setup {
        installation: Some(Installation::named_by("SHARDID_TLE_BINDIR")),
        settings: &["shared_preload_libraries = pg_tle"],
        movable_clock: true,
        without_extension: true,
        ..Setup::default()
    }
    .start();
    register(&tle, "app");
    tle
}

fn restore(from: &Server, options: &[&str], to: &Server, user: &str, database: &str) {
    let path = to.dir().join("dump.sql");
    output_of(from.tool("pg_dump").args(["-U", user]).args(options).arg("-f").arg(&path));
    output_of(
        to.tool("psql").args(["-XvON_ERROR_STOP=1", "-U", user, "-d", database, "-f"]).arg(path),
    );
}

#[test]
#[ignore = "needs pg_tle"]
fn create_extension_works_and_databases_move_to_it_and_from_it() {
    let tle = tle_server();
    tle.owner().run("CREATE EXTENSION pg_shardid; SELECT next_id(5); DROP EXTENSION pg_shardid; CREATE EXTENSION pg_shardid");
    let native = Server::with_movable_clock();
    let (of_tle, of_native) = (Source::fill(&tle), Source::fill(&native));
    tle.set_clock("-3600");
    native.set_clock("-3600");
    let without_pg_tle = ["-N", "pgtle", "-e", "pg_shardid"];

    let mut db = create_database(&native, "from_tle");
    let without_settings = [&without_pg_tle[..], &["-T", "shardid.settings"]].concat();
    restore(&tle, &without_settings, &native, "owner", "from_tle");
    of_tle.clone().goes_on_in(&mut db);

    let mut db = create_database(&tle, "copy");
    register(&tle, "copy");
    restore(&tle, &without_pg_tle, &tle, "owner", "copy");
    of_tle.goes_on_in(&mut db);

    let mut db = create_database(&tle, "from_native");
    register(&tle, "from_native");
    restore(&native, &[], &tle, "owner", "from_native");
    assert_shows(&db.fails("SELECT next_id(5)", "55000"), &["shardid.setup()"]);
    db.run("SELECT shardid.setup()");
    of_native.goes_on_in(&mut db);
}

#[test]
#[ignore = "needs pg_tle"]
fn other_roles_make_ids_where_default_privileges_withhold_execute() {
    let server = tle_server();
    server.superuser().run("CREATE ROLE writer LOGIN");
    let mut db = server.owner();
    db.run("ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC; CREATE EXTENSION pg_shardid");
    assert!(db.holds("SELECT to_regproc('shardid.keep_partitions') IS NOT NULL"));
    let version = "SELECT extversion FROM pg_extension WHERE extname = 'pg_shardid'";
    assert_eq!(db.text(version), env!("CARGO_PKG_VERSION"));
    server.connect("writer", "app").run("SELECT id_time(next_id(5)), otid_generate()");
}
