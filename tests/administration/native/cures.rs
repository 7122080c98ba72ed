//! Each difference that docs/operations/administration.md lists, and its cure.

use harness::{Server, Setup, assert_shows, project_path, steps};

use crate::administration::{operate, refused, run};

const PAGE: &str = "docs/operations/administration.md";

/// A database that has used shard 5, and its dump in `archive`.
fn dumped() -> Server {
    let server = Setup { one_layout: true, ..Setup::default() }.start();
    server.owner().run(
        "CREATE TABLE photos (id bigint PRIMARY KEY DEFAULT next_id(5)); INSERT INTO photos DEFAULT VALUES",
    );
    run(&server, "owner", "pg_dump -Fc -f archive");
    server
}

#[test]
fn a_change_of_owner_runs_as_the_page_has_it() {
    let server = dumped();
    let [statements] = steps(PAGE, "Changing the owner");
    server.superuser().run(&format!("CREATE ROLE heir LOGIN; {statements}"));
    operate(&mut server.connect("heir", "app"));
}

#[test]
fn a_database_that_has_the_schema_is_cleaned_first() {
    let server = dumped();
    let mut db = server.owner();
    db.run("DROP TABLE photos; DROP EXTENSION pg_shardid");
    let restore = "pg_restore -1 -d app archive";
    assert_shows(&refused(&server, "owner", restore), &["schema \"shardid\" already exists"]);
    run(&server, "owner", &format!("{restore} --clean --if-exists"));

    db.run("DROP TABLE photos; DROP EXTENSION pg_shardid; DROP SCHEMA shardid");
    run(&server, "owner", restore);
    assert_eq!(db.int("SELECT count(*) FROM photos"), 1);
}

#[test]
fn a_dump_restores_into_a_database_that_has_the_extension() {
    let server = dumped();
    let mut db = server.owner();
    let last = db.int("SELECT id_make(now() + '50 min', 5, 0)");
    db.run(&format!("SELECT shardid.advance(5, {last}), otid_generate()"));
    db.run("CALL shardid.release(6, NULL)");
    run(&server, "owner", "pg_dump -Fc -f archive");
    run(&server, "owner", "pg_dump -f plain.sql");
    for (creator, user) in [("owner", "owner"), ("postgres", "postgres")] {
        let mut cluster = server.connect("postgres", "postgres");
        cluster.run("CREATE DATABASE prepared OWNER owner");
        server.connect(creator, "prepared").run("CREATE EXTENSION pg_shardid; SELECT next_id(5)");
        for restore in [
            "pg_restore -1 archive",
            "pg_restore -e -j2 archive",
            "psql -XvON_ERROR_STOP=1 -f plain.sql",
        ] {
            cluster.run("CREATE DATABASE copy OWNER owner TEMPLATE prepared");
            run(&server, user, &format!("{restore} -d copy"));
            let mut copy = server.connect("owner", "copy");
            assert!(copy.int("INSERT INTO photos DEFAULT VALUES RETURNING id") > last);
            copy.fails("SELECT next_id(6)", "55000");
            copy.run("CALL shardid.release(7, NULL)");
            cluster.run("DROP DATABASE copy WITH (FORCE)");
        }
        cluster.run("DROP DATABASE prepared WITH (FORCE)");
    }

    // What Rails writes into schema.rb. All else that exists is still an error.
    db.run("CREATE SCHEMA shardid; CREATE SEQUENCE shard_5; CREATE SEQUENCE shardid.invoices");
    db.fails("CREATE SCHEMA public", "42P06");
    db.fails("CREATE SEQUENCE public.shard_5", "42P07");
    db.fails("CREATE SEQUENCE shardid.invoices", "42P07");
}

#[test]
fn a_restore_lowers_no_counter_of_a_database_in_use() {
    let mut server = dumped();
    let mut db = server.owner();
    db.run("DROP TABLE photos; SELECT shardid.advance(5, id_make(now() + '50 min', 5, 0))");
    let last = db.int("SELECT next_id(5)");

    // Another role's attempt moves nothing.
    let floor = "SELECT last_value FROM shardid.all_shards";
    let before = db.int(floor);
    server.superuser().run("CREATE ROLE visitor LOGIN");
    server.connect("visitor", "app").fails("CREATE SEQUENCE shardid.shard_5", "42501");
    assert_eq!(db.int(floor), before);

    run(&server, "owner", "pg_restore -1 -d app archive");
    server.owner().run("DROP EXTENSION pg_shardid CASCADE; CREATE EXTENSION pg_shardid");
    server.restart();
    assert!(server.owner().int("SELECT next_id(5)") > last);
}

#[test]
fn a_refresh_drops_counters_that_came_without_data() {
    let server = dumped();
    let mut db = server.owner();
    db.run("SELECT next_id(6)");
    run(&server, "owner", "pg_dump -Fc -s -f schema");
    for dump in ["schema", "archive"] {
        run(&server, "owner", &format!("pg_restore -1 --clean --if-exists -d app {dump}"));
    }
    assert!(db.holds("SELECT to_regclass('shardid.shard_6') IS NULL"));

    // Only counters go with the schema.
    db.run("CREATE SEQUENCE shardid.invoices; DROP TABLE photos; DROP EXTENSION pg_shardid");
    assert_shows(&db.fails("DROP SCHEMA shardid", "2BP01"), &["invoices"]);
}

#[test]
fn a_dump_holds_the_floor_of_a_schema_that_was_made_by_hand() {
    for release in ["0.1.0", "0.2.0", env!("CARGO_PKG_VERSION")] {
        let server = Setup { without_extension: true, ..Setup::default() }.start();
        let mut db = server.owner();
        db.run(&format!("CREATE SCHEMA shardid; CREATE EXTENSION pg_shardid VERSION '{release}'"));
        let id = db.int("BEGIN; SELECT next_id(5); ROLLBACK");
        db.run("ALTER EXTENSION pg_shardid UPDATE");
        assert!(db.holds(&format!(
            "SELECT to_timestamp(last_value / 1000.0) > id_time({id}) FROM shardid.all_shards_copy"
        )));
        // pgcopydb takes whatever is listed there for a table.
        assert_eq!(
            db.text("SELECT unnest(extconfig)::regclass FROM pg_extension"),
            "shardid.fences"
        );
    }
}

#[test]
fn a_dump_of_the_schema_stays_the_same_without_schema_shardid() {
    let server = dumped();
    let schema = |options: &str| {
        let dump = run(&server, "owner", &format!("pg_dump -s {options}"));
        dump.lines().filter(|line| !line.contains("restrict ")).collect::<Vec<_>>().join("\n")
    };
    // Rails passes -x and -O.
    let cured = ["-N shardid", "-x -O -N shardid"];
    let (whole, before) = (schema(""), cured.map(schema));
    server.owner().run("SELECT next_id(6), otid_generate()");
    assert_ne!(schema(""), whole);
    assert_eq!(cured.map(schema), before);

    for script in before {
        server.owner().run("DROP TABLE photos; DROP EXTENSION pg_shardid");
        server.psql("owner", &script);
        server.owner().run("INSERT INTO photos DEFAULT VALUES");
    }
}

#[test]
fn a_publication_of_named_tables_or_schemas_leaves_fences_out() {
    let server = dumped();
    let mut db = server.superuser();
    let mut published = |tables: &str| {
        db.text(&format!(
            "BEGIN; CREATE PUBLICATION p FOR {tables}; SELECT tablename FROM pg_publication_tables ORDER BY 1; ROLLBACK"
        ))
    };
    assert_eq!(published("ALL TABLES"), "fences\nphotos");
    assert_eq!(published("TABLE photos"), "photos");
    if server.installation.major() >= 15 {
        assert_eq!(published("TABLES IN SCHEMA public"), "photos");
    }
}

#[test]
fn a_copy_is_given_its_shard_again() {
    let server = Server::start();
    let [setting] = steps(PAGE, "The shard of a copy");
    server.owner().run(&setting.replace("staging", "app").replace('8', "7"));
    run(&server, "owner", "pg_dump -Fc -f archive");
    let mut cluster = server.connect("postgres", "postgres");
    for template in ["app", "template0"] {
        cluster.run(&format!("CREATE DATABASE staging OWNER owner TEMPLATE {template}"));
        if template != "app" {
            run(&server, "owner", "pg_restore -d staging archive");
        }
        let mut db = server.connect("owner", "staging");
        db.fails("SELECT next_id()", "55000");
        db.run(&setting);
        assert_eq!(server.connect("owner", "staging").int("SELECT id_shard(next_id())"), 8);
        cluster.run("DROP DATABASE staging WITH (FORCE)");
    }

    cluster.run("DROP DATABASE app WITH (FORCE)");
    let restore = "pg_restore --create -d postgres archive";
    assert_shows(&refused(&server, "owner", restore), &["permission denied to set parameter"]);
    run(&server, "postgres", &format!("{restore} --clean"));
    assert_eq!(server.owner().int("SELECT id_shard(next_id())"), 7);
}

#[test]
fn scripts_over_every_table_leave_schema_shardid_out() {
    let server = dumped();
    let mut db = server.owner();
    db.run("CALL shardid.release(6, NULL)");
    db.fails("TRUNCATE photos, shardid.fences", "42501");
    let [script] = steps(PAGE, "Scripts over every table");
    server.psql("owner", &script);
    assert_eq!(db.int("SELECT count(*) FROM photos"), 0);
    db.fails("SELECT next_id(6)", "55000");
    server.superuser().run("TRUNCATE shardid.fences");
    db.run("SELECT next_id(6)");

    let restart = "ALTER SEQUENCE shardid.shard_5 RESTART";
    db.fails(&format!("{restart}; SELECT next_id(5)"), "55000");
    db.run(restart);
    db.run("SELECT next_id(5)");

    run(&server, "owner", "pg_dump -a -Fc -f rows");
    let restore = "pg_restore -1 --disable-triggers -a -d app rows";
    assert_shows(&refused(&server, "owner", restore), &["must be owner of table fences"]);
    run(&server, "owner", &format!("{restore} -N shardid"));
}

#[test]
fn the_schemas_owner_is_reassigned_before_being_dropped() {
    let server = Setup { without_extension: true, ..Setup::default() }.start();
    let mut admin = server.superuser();
    // As after a superuser's restore.
    admin.run("CREATE SCHEMA shardid AUTHORIZATION owner; CREATE EXTENSION pg_shardid");
    admin.fails("DROP OWNED BY owner", "2BP01");
    admin.run("REASSIGN OWNED BY owner TO postgres; DROP OWNED BY owner; DROP ROLE owner");
    operate(&mut admin);
}

#[test]
fn the_owner_restores_what_a_superuser_installed_without_owners() {
    let server = Setup { without_extension: true, ..Setup::default() }.start();
    let mut admin = server.superuser();
    admin.run("CREATE EXTENSION pg_shardid; SELECT next_id(5)");
    run(&server, "owner", "pg_dump -Fc -f archive");
    let restore = "pg_restore -1 -d app archive";
    let cured = format!("{restore} --no-owner");
    assert_shows(&refused(&server, "owner", &format!("{cured} --clean")), &["must be owner"]);

    admin.run("DROP EXTENSION pg_shardid; DROP SCHEMA shardid");
    assert_shows(&refused(&server, "owner", restore), &["ALTER SCHEMA shardid OWNER TO postgres"]);
    run(&server, "owner", &cured);
    operate(&mut server.owner());
}

#[test]
fn an_owner_is_granted_what_public_has_lost() {
    let server = Server::start();
    let (mut admin, mut db) = (server.superuser(), server.owner());
    admin.run("REVOKE ALL ON ALL TABLES IN SCHEMA shardid FROM PUBLIC");
    db.fails("CALL shardid.release(6, NULL)", "42501");
    admin.run("GRANT SELECT, INSERT, UPDATE ON shardid.fences TO owner");
    operate(&mut db);
}

#[test]
fn grants_that_a_dump_of_0_1_0_brings_are_revoked_by_hand() {
    let server = Server::of_release("0.1.0");
    server.superuser().run("CREATE ROLE app LOGIN");
    let mut db = server.owner();
    // What default privileges left on a counter of 0.1.0.
    db.run("SELECT next_id(5)");
    db.run("GRANT ALL ON shardid.shard_5 TO app");
    run(&server, "owner", "pg_dump -Fc -f archive");
    run(&server, "owner", "pg_restore -1 --clean -d app archive");
    let (mut app, write) = (server.connect("app", "app"), "SELECT nextval('shardid.shard_5')");
    app.run(write);
    db.run("REVOKE USAGE, UPDATE ON ALL SEQUENCES IN SCHEMA shardid FROM app");
    app.fails(write, "42501");
}

/// `pgxn load` takes a distribution whose file is no SQL for something other than an extension.
#[test]
fn the_pgxn_metadata_names_an_sql_file() {
    let meta = std::fs::read_to_string(project_path("META.json")).unwrap();
    let meta: serde_json::Value = serde_json::from_str(&meta).unwrap();
    let file = meta["provides"]["pg_shardid"]["file"].as_str().unwrap();
    assert!(file.ends_with(".sql") && project_path(file).exists(), "{file}");
}
