//! A database moves from either edition to the other as docs/operations/editions.md says, with the clock set back.

use std::process::Command;

use harness::{
    Connection, Edition, History, Server, Setup, assert_shows, many_shards, output_of,
    project_path, sql_file,
};

use super::create_database;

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

/// The page's commands under a heading, from database `app` to `new`, but for the lines that hold `skipped`.
fn procedure(server: &Server, heading: &str, skipped: &str) -> Command {
    let page = std::fs::read_to_string(project_path("docs/operations/editions.md")).unwrap();
    let block = page.split(heading).nth(1).unwrap().split("```").nth(1).unwrap();
    let lines: Vec<_> = block.lines().skip(1).filter(|line| !line.contains(skipped)).collect();
    let file = sql_file("");
    std::fs::copy(&file, server.dir().join(file.file_name().unwrap())).unwrap();
    server.owner().run("DROP DATABASE IF EXISTS new WITH (FORCE)");
    create_database(server, "new");
    let mut shell = server.tool("/bin/sh");
    shell.env("PATH", format!("{}:/usr/bin:/bin", server.installation.bindir.display()));
    shell.args(["-ec", &lines.join("\n")]);
    shell
}

#[test]
fn from_the_native_edition_to_the_file() {
    let server = Server::with_movable_clock();
    let source = Source::fill(&server);
    server.set_clock("-3600");
    let heading = "### From the extension to the file";
    assert!(!procedure(&server, heading, "psql -1").output().unwrap().status.success());

    output_of(&mut procedure(&server, heading, "shardid.setup()"));
    let mut db = server.connect("owner", "new");
    for call in ["next_id(5)", "next_id(150)", "otid_generate()", "shardid.advance(5, 1)"] {
        assert_shows(&db.fails(&format!("SELECT {call}"), "55000"), &["shardid.setup()"]);
    }
    db.run("BEGIN; SELECT shardid.setup(); ROLLBACK");
    db.fails("SELECT next_id(5)", "55000");

    output_of(&mut procedure(&server, heading, "no step"));
    let mut db = server.connect("owner", "new");
    db.run("SELECT shardid.setup()");
    source.goes_on_in(&mut db);
}

#[test]
fn from_the_file_to_the_native_edition() {
    let server = Setup { movable_clock: true, without_extension: true, ..Setup::default() }.start();
    server.owner().run(&Edition::Sql.adapt("CREATE EXTENSION pg_shardid"));
    let source = Source::fill(&server);
    server.set_clock("-3600");
    let heading = "### From the file to the extension";
    for skipped in ["CREATE EXTENSION", "all_shards_copy"] {
        let _ = std::fs::remove_file(server.dir().join("app.list"));
        let status = procedure(&server, heading, skipped).output().unwrap().status;
        assert!(!status.success(), "it succeeded without {skipped}");
    }

    output_of(&mut procedure(&server, heading, "no step"));
    let mut db = server.connect("owner", "new");
    assert!(db.holds("SELECT to_regproc('shardid._raise') IS NULL"));
    source.goes_on_in(&mut db);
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
