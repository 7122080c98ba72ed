//! A database moves from either edition to the other as docs/operations/editions.md says, with the clock set back.

use std::process::Command;

use harness::{
    Connection, Edition, History, Server, Setup, assert_shows, many_shards, output_of, sql_file,
};

use super::{create_database, side_by_side};

/// A database in use, and what it has handed out.
#[derive(Clone)]
pub struct Source {
    history: History,
    token: String,
    fenced_id: i64,
}

impl Source {
    pub fn fill(server: &Server) -> Self {
        let (mut db, mut history) = (server.owner(), History::default());
        harness::allow_test_layouts(&mut db);
        db.run(
            "CREATE TABLE photos (id bigint PRIMARY KEY DEFAULT next_id(5), message otid DEFAULT otid_generate(),
                                  tweet bigint DEFAULT next_id(6, 'twitter'), layout id_layout DEFAULT 'tsid'::id_layout,
                                  shard int GENERATED ALWAYS AS (id_shard(id)) STORED);
             CREATE INDEX by_time ON photos (id_time(id));
             CREATE INDEX by_message ON photos (message);
             CREATE TABLE likes (id bigint, user_id int);
             CREATE TRIGGER ids BEFORE INSERT ON likes FOR EACH ROW EXECUTE FUNCTION next_id_trigger(id, user_id, 8);
             INSERT INTO photos SELECT FROM generate_series(1, 100)",
        );
        let fenced_id = db.int("SELECT next_id(9)");
        let token = db.text("CALL shardid.release(9, NULL)");
        history.take(&mut db, &many_shards());
        db.run("SELECT shardid.advance(7, id_floor(now() + '30 min'))");
        history.take_all(&mut db);
        Self { history, token, fenced_id }
    }

    pub fn goes_on_in(mut self, db: &mut Connection) {
        assert!(db.holds(
            "WITH new AS (INSERT INTO photos DEFAULT VALUES RETURNING *)
             SELECT count(*) = 100 FROM new, photos old WHERE new.id > old.id AND new.message > old.message AND new.tweet > old.tweet"
        ));
        self.history.take_all(db);
        self.history.take(db, &many_shards());
        assert_eq!(db.int("INSERT INTO likes (user_id) VALUES (11) RETURNING id_shard(id)"), 3);

        assert_shows(&db.fails("SELECT next_id(9)", "55000"), &["fenced"]);
        assert_eq!(db.text("CALL shardid.release(9, NULL)"), self.token);
        db.run(&format!("SELECT shardid.adopt('{}')", self.token));
        assert!(db.int("SELECT next_id(9)") > self.fenced_id);

        db.run("SET enable_seqscan = off");
        for (condition, index) in
            [("id_time(id) > '2020-01-01'", "by_time"), ("message > 0", "by_message")]
        {
            let query = format!("SELECT count(*) FROM photos WHERE {condition}");
            assert_eq!(db.int(&query), 101);
            let plan = db.text(&format!("EXPLAIN {query}"));
            assert!(
                plan.contains("Index Cond")
                    && (plan.contains(index) || plan.contains("photos_pkey")),
                "{plan}"
            );
        }
    }
}

/// Moves database `app` to `new` by the script, without its lines that hold `skipped`.
fn move_database(server: &Server, skipped: &str) -> Connection {
    output_of(&mut move_command(server, skipped));
    server.connect("owner", "new")
}

/// Makes `new` anew, and gives the command that moves to it.
fn move_command(server: &Server, skipped: &str) -> Command {
    let name = format!("pg_shardid-{}", env!("CARGO_PKG_VERSION"));
    let script = harness::script(&format!("{name}-move.sh"));
    let lines: Vec<_> = script.lines().filter(|line| !line.contains(skipped)).collect();
    std::fs::write(server.dir().join("move.sh"), lines.join("\n")).unwrap();
    std::fs::copy(sql_file(""), server.dir().join(format!("{name}.sql"))).unwrap();
    server.owner().run("DROP DATABASE IF EXISTS new WITH (FORCE)");
    create_database(server, "new");
    let mut shell = server.tool("/bin/sh");
    shell.env("PATH", format!("{}:/usr/bin:/bin", server.installation.bindir.display()));
    shell.args(["move.sh", "app", "new"]);
    shell
}

/// What a move prints that must fail.
fn refusal(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(!output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

/// A user's objects with names like ours.
const LOOKALIKES: &str = "
    CREATE FUNCTION id_card_valid(text) RETURNS boolean LANGUAGE sql AS 'SELECT true';
    CREATE DOMAIN id_number AS text CHECK (id_card_valid(VALUE));
    COMMENT ON DOMAIN id_number IS 'theirs';
    CREATE TABLE shardid.notes AS SELECT 'kept' AS note";

fn assert_has_lookalikes(db: &mut Connection) {
    let query = "SELECT note::id_number, obj_description('id_number'::regtype) FROM shardid.notes";
    assert_eq!(db.text(query), "kept|theirs");
}

#[test]
fn from_the_native_edition_to_the_file() {
    let server = Server::with_movable_clock();
    let source = Source::fill(&server);
    server.owner().run(LOOKALIKES);
    server.set_clock("-3600");

    let mut db = move_database(&server, "shardid.setup()");
    for call in ["next_id(5)", "next_id(150)", "otid_generate()", "shardid.advance(5, 1)"] {
        assert_shows(&db.fails(&format!("SELECT {call}"), "55000"), &["shardid.setup()"]);
    }
    db.run("BEGIN; SELECT shardid.setup(); ROLLBACK");
    db.fails("SELECT next_id(5)", "55000");

    let mut db = move_database(&server, "no step");
    assert_has_lookalikes(&mut db);
    source.goes_on_in(&mut db);
}

#[test]
fn a_dump_that_is_restored_over_the_file_stops_the_generators_until_the_setup() {
    let server = Server::start();
    let [mut native, _] = side_by_side(&server);
    native.run("SELECT shardid.advance(5, id_floor(now() + '30 min'))");
    let last = native.int("SELECT next_id(5)");
    // Without the script, the restore reports errors and carries on.
    output_of(server.tool("pg_dump").args(["-f", "dump.sql", "app"]));
    output_of(server.tool("psql").args(["-Xf", "dump.sql", "plain"]));

    let mut db = server.connect("owner", "plain");
    assert_shows(&db.fails("SELECT next_id(5)", "55000"), &["shardid.setup()"]);
    db.run("SELECT shardid.setup()");
    assert!(db.int("SELECT next_id(5)") > last);
}

#[test]
fn from_the_file_to_the_native_edition() {
    let server = Setup { movable_clock: true, without_extension: true, ..Setup::default() }.start();
    server.owner().run(&Edition::Sql.adapt("CREATE EXTENSION pg_shardid"));
    let source = Source::fill(&server);
    server.owner().run(LOOKALIKES);
    server.set_clock("-3600");

    let mut db = move_database(&server, "no step");
    assert!(db.holds("SELECT to_regproc('shardid._raise') IS NULL"));
    assert!(db.holds("SELECT to_regclass('shardid.ticks_5') IS NULL"));
    assert_has_lookalikes(&mut db);
    source.goes_on_in(&mut db);
}

#[test]
fn the_list_of_shards_binds_the_file_after_a_move() {
    let server = Server::start();
    server.superuser().run("ALTER DATABASE app SET shardid.shards = '0-7, 9'");
    let mut db = move_database(&server, "no step");
    db.run("SELECT next_id(9)");
    assert_shows(&db.fails("SELECT next_id(8)", "55000"), &["0-7, 9"]);
}

#[test]
fn a_move_to_the_extension_waits_for_the_settings_that_only_a_superuser_can_make() {
    let server = Setup { without_extension: true, ..Setup::default() }.start();
    server.owner().run(&Edition::Sql.adapt("CREATE EXTENSION pg_shardid"));
    server
        .owner()
        .run("SELECT shardid.configure('shards', '0-7, 9'), shardid.configure('max_lead', '2s')");
    let mut command = move_command(&server, "no step");
    server.superuser().run(refusal(&mut command).split_once("run:").unwrap().1);

    output_of(&mut command);
    let mut db = server.connect("owner", "new");
    assert_shows(&db.fails("SELECT next_id(8)", "55000"), &["0-7, 9"]);
    assert_eq!(db.text("SHOW shardid.max_lead"), "2s");
}

#[test]
fn a_move_to_the_extension_does_not_choose_between_two_values_of_a_setting() {
    let server = Setup { without_extension: true, ..Setup::default() }.start();
    server.owner().run(&Edition::Sql.adapt("CREATE EXTENSION pg_shardid"));
    server.owner().run("SELECT shardid.configure('shards', '0-7')");
    server.superuser().run("ALTER DATABASE app SET shardid.shards = '4-9'");
    assert_shows(&refusal(&mut move_command(&server, "no step")), &["shards is 0-7 and 4-9"]);
}

#[test]
fn a_move_does_not_let_the_servers_setting_and_the_databases_change_places() {
    let settings = ["shardid.shard_id = 4", "shardid.shards = 'all'"];
    let server = Setup { without_extension: true, settings: &settings, ..Setup::default() }.start();
    server.owner().run(&Edition::Sql.adapt("CREATE EXTENSION pg_shardid"));
    server
        .owner()
        .run("SELECT shardid.configure('shard_id', '5'), shardid.configure('shards', '0-7')");
    let conflicts = refusal(&mut move_command(&server, "no step"));
    assert!(conflicts.ends_with(":\nshard_id is 5 and 4\n"), "{conflicts}");

    server.owner().run("SELECT shardid.uninstall()");
    server.owner().run("DROP SCHEMA IF EXISTS shardid CASCADE; CREATE EXTENSION pg_shardid");
    server.superuser().run("ALTER DATABASE app SET shardid.shard_id = 5");
    let mut command = move_command(&server, "no step");
    server.superuser().run(refusal(&mut command).split_once("run:").unwrap().1);
    output_of(&mut command);
    assert_eq!(server.connect("owner", "new").int("SELECT id_shard(next_id())::bigint"), 5);
}

#[test]
fn the_everyday_functions_stay_in_their_schema() {
    let server = Setup { without_extension: true, ..Setup::default() }.start();
    let install = r#"CREATE SCHEMA "My Ids"; CREATE EXTENSION pg_shardid SCHEMA "My Ids";"#;
    for edition in [Edition::Sql, Edition::Native] {
        let mut db = server.owner();
        db.run(&edition.adapt(install));
        db.run(r#"CREATE TABLE t (id bigint DEFAULT "My Ids".next_id(5))"#);
        move_database(&server, "no step").run("INSERT INTO t DEFAULT VALUES");
        db.run(r#"DROP TABLE t; DROP SCHEMA "My Ids", shardid CASCADE"#);
    }
}

#[test]
fn a_shard_moves_between_the_editions_and_back() {
    let server = Server::with_movable_clock();
    let (mut editions, mut history) = (super::side_by_side(&server), History::default());
    for hour in 1..=4 {
        let [from, to] = &mut editions;
        history.take(from, &["next_id(5)"]);
        let token = from.text("CALL shardid.release(5, NULL)");
        server.set_clock(&format!("-{hour}h"));
        to.run(&format!("SELECT shardid.adopt('{token}')"));
        from.fails("SELECT next_id(5)", "55000");
        history.take(to, &["next_id(5)"]);
        editions.reverse();
    }
}
