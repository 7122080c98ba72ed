//! The SQL of 0.2.0's manual, from git history, runs as it is or after a step of the changelog.

use std::fs;

use harness::{Edition, Server, Setup, from_script, project_path, wait_until};

/// The page's blocks of SQL in order, those that are fenced as `sql norun` too.
fn blocks(page: &str) -> Vec<String> {
    let path = from_script("SHARDID_SCRATCH").join(format!("releases/0.2.0/{page}.md"));
    let text = fs::read_to_string(path).unwrap();
    let fenced = text.split("```").skip(1).step_by(2).filter(|block| block.starts_with("sql"));
    fenced.map(|block| block.split_once('\n').unwrap().1.into()).collect()
}

/// Runs blocks in one session, and looks for each row that a comment shows after its statement.
#[track_caller]
fn run(server: &Server, blocks: &[String]) {
    let blocks: Vec<_> =
        blocks.iter().filter(|block| Edition::under_test().can_run(block)).collect();
    let sql: String = blocks.into_iter().cloned().collect();
    let printed = server.psql("owner", &sql);
    let comments =
        sql.lines().filter_map(|line| Some(line.split_once(';')?.1.split_once("-- ")?.1));
    let prose = ["reads only", "one row", "sunrise,", "loads the", "back to"];
    for row in comments.filter(|row| !prose.iter().any(|start| row.starts_with(start))) {
        // The changelog: an old key has no time.
        let row = row.replace("old order | 2011-08-24", "old order | ").replace(" | ", "|");
        assert!(printed.lines().any(|line| line == row), "{row} is not in\n{printed}");
    }
}

fn installed(settings: &[&str]) -> Server {
    Setup { one_layout: true, settings, ..Setup::default() }.start()
}

fn empty() -> Server {
    Setup { without_extension: true, ..Setup::default() }.start()
}

#[test]
fn the_first_pages_run() {
    let readme = blocks("README").concat().replace("1000000", "1000");
    run(&empty(), &[readme]);
    run(&empty(), &blocks("docs/guides/getting-started"));
    if Edition::is_native() {
        run(&empty(), &blocks("docs/operations/installing"));
    }
}

#[test]
fn the_guides_run() {
    for page in [
        "clients",
        "converting",
        "converting-online",
        "decoding",
        "fencing-tokens",
        "optimistic-send",
        "urls",
    ] {
        run(&installed(&[]), &blocks(&format!("docs/guides/{page}")));
    }
    run(&installed(&[]), &blocks("docs/guides/cluster")[..3]);
    run(&installed(&[]), &blocks("docs/guides/time")[..7]);
}

#[test]
#[ignore = "needs pg_partman"]
fn the_guide_to_time_runs_with_pg_partman() {
    let server = installed(&[]);
    let mut partitioning = blocks("docs/guides/time")[7..].concat();
    // As the page says to for pg_partman 5.
    let is_4 =
        "SELECT default_version ^@ '4.' FROM pg_available_extensions WHERE name = 'pg_partman'";
    if !server.owner().holds(is_4) {
        partitioning = partitioning.replace("'native'", "'range'");
    }
    server.psql("postgres", &partitioning);
    assert_eq!(
        server.superuser().int("INSERT INTO clicks DEFAULT VALUES RETURNING id_shard(id)"),
        5
    );
    assert_eq!(server.superuser().int("SELECT count(*) FROM clicks_default"), 0);
}

#[test]
fn the_guide_to_layouts_runs_once_its_layout_is_chosen_or_allowed() {
    let changelog = fs::read_to_string(project_path("CHANGELOG.md")).unwrap();
    for step in ["shardid.use_layout", "shardid.allow_layout"] {
        assert!(changelog.contains(step));
        let (server, mut page) = (installed(&[]), blocks("docs/guides/layouts"));
        let mistake = page.remove(2);
        let mut db = server.owner();
        db.fails(&page[0], "55000");
        db.run(&format!("SELECT {step}('41/13/10@2026-01-01')"));
        run(&server, &page);
        // Its example of a mistake either is none any more, or is still refused.
        if step == "shardid.use_layout" {
            db.run(&mistake);
        } else if Edition::is_native() {
            assert!(db.client.batch_execute(&mistake).is_err());
        }
        assert_eq!(db.int("SELECT count(*) FROM orders"), 1);
    }
}

#[test]
fn the_operations_run() {
    let server = installed(&[]);
    let mut db = server.owner();
    db.run("CREATE TABLE photos AS SELECT next_id(5) AS id");
    for page in ["monitoring", "recovery", "clocks"] {
        run(&server, &blocks(&format!("docs/operations/{page}")));
    }
    let administration = blocks("docs/operations/administration");
    if Edition::is_native() {
        db.run("CREATE DATABASE staging");
        run(&server, &administration[1..4]);
        run(&server, &blocks("docs/reference/sql"));
        server.psql("postgres", &blocks("docs/operations/running")[0]);
    } else {
        run(&server, &blocks("docs/operations/editions"));
    }
    let token = db.text("CALL shardid.release(5, NULL)");
    assert_eq!(db.int(&format!("SELECT shardid.adopt('{token}')")), 5);
    server.psql("postgres", &format!("CREATE ROLE heir; {}", administration[0]));

    let server = empty();
    server.owner().run(
        "CREATE FUNCTION next_id(OUT result bigint) LANGUAGE sql AS 'SELECT 11637205501278089';
         CREATE TABLE photos (id bigint PRIMARY KEY DEFAULT next_id())",
    );
    run(&server, &administration[4..]);
}

#[test]
fn the_recipes_for_replication_run() {
    let page = blocks("docs/guides/cluster");
    let servers = [0, 1].map(|shard| {
        let own = format!("shardid.shard_id = {shard}");
        installed(&["wal_level = logical", "wal_retrieve_retry_interval = 100ms", &own])
    });
    let address = |server: &Server| format!("host={} user=postgres", server.dir().display());
    let [old, new] = &servers;
    run(old, &page[3..5]);
    run(new, &page[3..4]);
    old.owner().run("INSERT INTO orders DEFAULT VALUES");
    new.psql("postgres", &page[5].replace("host=old", &address(old)));
    wait_until("the row has arrived", || new.owner().int("SELECT count(*) FROM orders") == 1);
    let last_id = old.owner().text(&page[6]);
    new.psql("postgres", &page[7].replace(":last_id", &last_id));
    assert!(new.owner().holds(&format!("SELECT next_id(5) > {last_id}")));

    if Edition::is_native() {
        for (shard, server) in servers.iter().enumerate() {
            server.owner().run(&page[8].replace(":mine", &format!("notes_{shard}")));
            server.owner().run("INSERT INTO notes DEFAULT VALUES");
        }
        for (server, other) in [(old, new), (new, old)] {
            let source = format!("'{} dbname=app'", address(other));
            server.psql("postgres", &page[9].replace(":other", &source));
            wait_until("it has both rows", || {
                server.owner().int("SELECT count(*) FROM notes") == 2
            });
        }
    }
}
