//! Installing the file, running it again, and removing it.

use harness::{Edition, History, Setup, assert_shows, output_of, releases, sql_file};

use super::{dump, dump_of_schemas, empty_server, file, sql_server};

#[test]
fn it_installs_into_a_chosen_schema_and_running_it_again_changes_nothing() {
    let server = empty_server();
    let mut db = server.owner();
    db.run(r#"CREATE SCHEMA "My Ids""#);
    let mut psql = server.tool("psql");
    psql.env("PGOPTIONS", r#"-c search_path="My\ Ids""#);
    output_of(psql.args(["-X1", "-vON_ERROR_STOP=1", "-f"]).arg(sql_file("")));
    db.run(
        r#"CREATE TABLE t (id bigint DEFAULT "My Ids".next_id(5)); INSERT INTO t DEFAULT VALUES"#,
    );
    db.run("SELECT shardid.configure('shards', '0-7')");
    db.run("CALL shardid.release(6, NULL)");
    let before = dump(&server);

    let settings = "SHOW search_path; SHOW check_function_bodies";
    let callers = db.rows(settings);
    assert_eq!(db.rows(&format!("BEGIN; {} {settings}; COMMIT", file())), callers);
    assert_eq!(dump(&server), before);
    assert_eq!(db.notices(), [""; 0]);
    for shard in [6, 8] {
        db.fails(&format!(r#"SELECT "My Ids".next_id({shard})"#), "55000");
    }
}

#[test]
fn a_later_file_updates_in_place_and_an_earlier_one_is_refused() {
    let server = sql_server(Setup { movable_clock: true, ..Setup::default() });
    let (mut db, mut history) = (server.owner(), History::default());
    db.run(
        "CREATE TABLE t (id bigint DEFAULT next_id(5), otid otid); CREATE INDEX ON t (id_time(id))",
    );
    history.take_all(&mut db);
    server.set_clock("-3600");
    let added = "('routine @extschema@.id_new()', '{none}', \
        $$CREATE FUNCTION @extschema@.id_new() RETURNS int LANGUAGE sql AS 'SELECT 1'$$),";
    let later = file()
        .replace(env!("CARGO_PKG_VERSION"), "10.0.0")
        .replace("10.0.0}'", concat!(env!("CARGO_PKG_VERSION"), ",10.0.0}'"))
        .replace("'root:'", "'later:'")
        .replacen("$steps$\n", &format!("$steps${added}"), 1);

    db.run("CREATE FUNCTION id_new() RETURNS int LANGUAGE sql AS 'SELECT 2'");
    assert_shows(&db.fails(&later, "42710"), &["public.id_new()"]);
    db.run("DROP FUNCTION id_new");
    db.run(&later);
    assert_eq!(
        db.text("SELECT shardid.version(), otid_thread_id(7), id_new()"),
        "10.0.0|later:7|1"
    );
    history.take_all(&mut db);
    assert_shows(&db.fails(&file(), "55000"), &["10.0.0"]);
}

#[test]
fn the_file_of_every_release_is_updated_to_what_a_fresh_install_has() {
    let used = |file: &str| {
        let server =
            Setup { movable_clock: true, without_extension: true, ..Setup::default() }.start();
        let (mut db, mut history) = (server.owner(), History::default());
        db.run(file);
        if db.holds("SELECT to_regproc('shardid.allow_layout') IS NOT NULL") {
            db.run("SELECT shardid.allow_layout('twitter')");
        }
        db.run("CREATE TABLE tweets (id bigint DEFAULT next_id(6, 'twitter'))");
        db.run("CREATE TABLE t (id bigint DEFAULT next_id(5), otid otid); CREATE INDEX ON t (id_time(id))");
        history.take_all(&mut db);
        db.run("CALL shardid.release(4000, NULL)");
        (server, history)
    };
    let fresh = dump_of_schemas(&used(&file()).0);
    for release in releases(Edition::Sql) {
        let (server, mut history) = used(&Edition::Sql.installation_of(&release));
        server.set_clock("-3600");
        let mut db = server.owner();
        db.run(&file());
        history.take_all(&mut db);
        db.fails("SELECT next_id(4000)", "55000");
        assert_eq!(dump_of_schemas(&server), fresh, "{release}");
    }
}

#[test]
fn the_full_file_adds_to_the_core_and_the_core_takes_nothing_away() {
    let core = std::fs::read_to_string(sql_file("-core")).unwrap();
    let (grown, whole) = (empty_server(), empty_server());
    let mut db = grown.owner();
    db.run(&core);
    assert!(db.holds("SELECT to_regproc('shardid.convert') IS NULL"));
    let only_core = dump(&grown);
    whole.owner().run(&file());
    for script in [&file(), &core] {
        db.run(script);
        assert_eq!(dump(&grown), dump(&whole));
    }
    db.run("SELECT shardid.uninstall_tools()");
    assert_eq!(dump(&grown), only_core);
    assert_eq!(db.int("SELECT id_shard(next_id(5))"), 5);
}

/// People keep such dumps in version control.
#[test]
fn the_core_adds_no_more_to_a_schemas_dump_than_the_manual_says() {
    let server = empty_server();
    let before = dump_of_schemas(&server).lines().count();
    server.owner().run(&std::fs::read_to_string(sql_file("-core")).unwrap());
    let added = dump_of_schemas(&server).lines().count() - before;
    assert!(added < 7_300, "{added}");
}

#[test]
fn the_core_installs_in_short_statements_and_not_without_each() {
    let core = std::fs::read_to_string(sql_file("-core")).unwrap();
    let statements: Vec<_> = core.split("\n--> statement-breakpoint\n").collect();
    let server = empty_server();
    let (mut db, before) = (server.owner(), dump(&server));
    for rest in [&statements[1..], &statements[statements.len() - 1..]] {
        assert_shows(&server.owner().fails(&rest.concat(), "55000"), &["has not run"]);
    }
    assert_eq!(dump(&server), before);

    let mut transaction = db.client.transaction().unwrap();
    for statement in statements {
        assert!(statement.len() < 65_536);
        // A prepared statement cannot be two.
        transaction.execute(statement, &[]).unwrap();
    }
    transaction.commit().unwrap();
    assert_eq!(db.int("SELECT id_shard(next_id(5))"), 5);
}

#[test]
fn each_script_for_pg_tle_fits_dbdev() {
    let updates = releases(Edition::Sql).into_iter().map(|release| format!("-tle-from-{release}"));
    for name in updates.chain(["-tle".to_owned()]) {
        let file = std::fs::read_to_string(sql_file(&name)).unwrap();
        let sizes: Vec<_> = file.split("$_pg_tle_$").skip(1).step_by(2).map(str::len).collect();
        assert!(sizes.len() >= 2 && sizes.iter().all(|size| *size < 250_000), "{name}: {sizes:?}");
    }
}

#[test]
fn running_it_again_does_not_undo_a_revoke() {
    let server = empty_server();
    let mut db = server.owner();
    db.run("ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC");
    db.run(&file());
    let is_public = "SELECT has_function_privilege('public', 'next_id(bigint)', 'EXECUTE')";
    assert!(db.holds(is_public));
    db.run("REVOKE EXECUTE ON FUNCTION next_id(bigint) FROM PUBLIC");
    db.run("REVOKE ALL ON SCHEMA shardid FROM PUBLIC; REVOKE ALL ON shardid.status FROM PUBLIC");
    db.run(
        "REVOKE USAGE ON shardid.ticks_5 FROM PUBLIC; REVOKE ALL ON shardid.issuers FROM PUBLIC",
    );
    db.run("GRANT SELECT (shard_id) ON shardid.status TO pg_monitor");
    let before = dump(&server);
    db.run("CREATE SEQUENCE shardid.shard_5; GRANT SELECT ON shardid.shard_5 TO PUBLIC");
    db.run(&file());
    assert!(!db.holds(is_public));
    assert!(dump(&server) == before);
}

#[test]
fn beside_a_clashing_name_it_stops_and_changes_nothing() {
    let server = empty_server();
    let mut db = server.owner();
    for (theirs, name) in [
        ("FUNCTION next_id(OUT result bigint) LANGUAGE sql AS 'SELECT 1::bigint'", "next_id"),
        (
            "FUNCTION id_time(id bigint) RETURNS date LANGUAGE sql AS 'SELECT current_date'",
            "id_time",
        ),
        ("TABLE otid ()", "otid"),
    ] {
        db.run(&format!("CREATE {theirs}"));
        let before = dump(&server);
        assert_shows(&db.fails(&file(), "42710"), &[&format!("public.{name}"), "Rename"]);
        assert_eq!(dump(&server), before);
        db.run(&format!("DROP {} {name}", theirs.split(' ').next().unwrap()));
    }
    db.fails(&format!("SET search_path = missing; {}", file()), "3F000");
}

#[test]
fn uninstalling_leaves_only_the_counters_and_spares_what_is_not_ours() {
    let server = empty_server();
    let mut db = server.owner();
    db.run("CREATE FUNCTION next_id(theirs text) RETURNS int LANGUAGE sql AS 'SELECT 1'");
    let before = dump(&server);
    db.run(&file());
    db.run("CREATE TABLE t (id bigint DEFAULT next_id(5))");
    assert_shows(
        &db.fails("SELECT shardid.uninstall()", "2BP01"),
        &["column id of table public.t"],
    );
    db.run("INSERT INTO t DEFAULT VALUES; DROP TABLE t");

    db.run("SELECT shardid.uninstall()");
    let left = "SELECT (pg_identify_object(classid, objid, 0)).type, count(*) FROM pg_depend
                WHERE refobjid = 'shardid'::regnamespace GROUP BY 1";
    assert_eq!(db.text(left), "sequence|66");
    db.run("DROP SCHEMA shardid CASCADE");
    assert_eq!(dump(&server), before);
}

#[test]
fn uninstalling_does_not_forget_a_released_shard_unasked() {
    let server = sql_server(Setup::default());
    let mut db = server.owner();
    db.run("CALL shardid.release(5, NULL)");
    assert_shows(&db.fails("SELECT shardid.uninstall()", "55000"), &["DELETE FROM shardid.fences"]);
    db.run("DELETE FROM shardid.fences; SELECT shardid.uninstall()");
}

#[test]
fn every_public_object_has_a_comment() {
    let bare = "SELECT pg_describe_object(classid, objid, 0) FROM pg_depend
                WHERE refclassid = 'pg_namespace'::regclass AND refobjid IN ('shardid'::regnamespace, 'public'::regnamespace)
                  AND (pg_identify_object(classid, objid, 0)).identity !~ '^shardid[.](_|ticks_|all_shards_copy)'
                  AND (classid, objid) NOT IN (SELECT classoid, objoid FROM pg_description)";
    assert_eq!(sql_server(Setup::default()).owner().text(bare), "");
}
