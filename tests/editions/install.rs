//! Installing the file, running it again, and removing it.

use harness::{
    History, Server, Setup, assert_shows, extension_files_in, output_of, project_path, sql_file,
};

use super::{dump, empty_server, file, sql_server};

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
    let added = "$statement$CREATE OR REPLACE FUNCTION @extschema@.id_new() RETURNS int LANGUAGE sql AS 'SELECT 1'$statement$,";
    let later = file()
        .replace(env!("CARGO_PKG_VERSION"), "10.0.0")
        .replace("'root:'", "'later:'")
        .replacen("ARRAY[\n", &format!("ARRAY[{added}"), 1);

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
    let definitions = |server: &Server| {
        let dump = output_of(server.tool("pg_dump").args(["-U", "postgres", "--schema-only"]));
        dump.lines().filter(|line| !line.contains("restrict ")).collect::<Vec<_>>().join("\n")
    };
    let used = |file: &str| {
        let server =
            Setup { movable_clock: true, without_extension: true, ..Setup::default() }.start();
        let (mut db, mut history) = (server.owner(), History::default());
        db.run(file);
        db.run("CREATE TABLE t (id bigint DEFAULT next_id(5), otid otid); CREATE INDEX ON t (id_time(id))");
        history.take_all(&mut db);
        db.run("CALL shardid.release(4000, NULL)");
        (server, history)
    };
    let fresh = definitions(&used(&file()).0);
    let releases = extension_files_in(&project_path("sql/released/plain"));
    assert!(!releases.is_empty(), "sql/released/plain is empty");
    for path in releases {
        let released = std::fs::read_to_string(&path).unwrap();
        assert!(
            path.file_name() != sql_file("").file_name() || released == file(),
            "{path:?} has changed: see \"Making a release\" in docs/internals/formats.md"
        );
        let (server, mut history) = used(&released);
        server.set_clock("-3600");
        let mut db = server.owner();
        db.run(&file());
        history.take_all(&mut db);
        db.fails("SELECT next_id(4000)", "55000");
        assert_eq!(definitions(&server), fresh, "{path:?}");
    }
}

/// By the rule at the top of sql/plain/install/file.sql.
#[test]
fn a_later_file_can_change_a_signature_after_dropping_the_old_one() {
    let server = sql_server(Setup::default());
    let mut db = server.owner();
    db.run("CREATE TABLE t (id bigint DEFAULT next_id(5)); CREATE INDEX ON t (id_time(id))");
    db.run("CALL shardid.release(6, NULL)");
    let drop = "$statement$DROP FUNCTION IF EXISTS shardid.configure(text, text)$statement$,";
    let later = file()
        .replace(env!("CARGO_PKG_VERSION"), "10.0.0")
        .replace("configure(name text, value text)", "configure(name text, value text, n int = 0)");
    db.fails(&later, "42725");

    let later = later.replacen("ARRAY[\n", &format!("ARRAY[{drop}"), 1);
    db.run(&later);
    db.run(&later);
    db.run("SELECT shardid.configure('shards', '0-7', 1); INSERT INTO t DEFAULT VALUES");
    db.fails("SELECT next_id(6)", "55000");
    db.run("DROP TABLE t; SELECT shardid.uninstall()");
    assert_eq!(db.int("SELECT count(*) FROM pg_proc WHERE proname = 'configure'"), 0);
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
fn every_object_has_a_comment() {
    let bare = "SELECT pg_describe_object(classid, objid, 0) FROM pg_depend
                WHERE refclassid = 'pg_namespace'::regclass AND refobjid IN ('shardid'::regnamespace, 'public'::regnamespace)
                  AND (classid, objid) NOT IN (SELECT classoid, objoid FROM pg_description)";
    assert_eq!(sql_server(Setup::default()).owner().text(bare), "");
}
