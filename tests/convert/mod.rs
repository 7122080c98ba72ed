//! Converting a table or a schema, in one transaction or online.

mod carrying;
mod keys;
mod layouts;
mod live;
mod online;
mod refusals;
mod risks;
mod schemas;
mod sessions;
mod surroundings;

use harness::{Connection, Edition, Server, output_of, project_path};

fn convert(db: &mut Connection, arguments: &str) -> Vec<String> {
    db.rows(&format!("SELECT shardid.convert({arguments})"))
}

/// The definitions and rows of `app`, less the counters and the random keys that pg_dump prints.
fn dump(server: &Server) -> String {
    let dump = output_of(server.tool("pg_dump").args(["-U", "postgres", "-N", "shardid"]));
    dump.lines()
        .filter(|line| !line.contains("restrict ") && !line.contains("shardid.all_shards"))
        .collect::<Vec<_>>()
        .join("\n")
}

#[test]
fn the_page_runs_and_shows_the_real_plan() {
    let server = Server::start();
    let output = server.run_page("owner", "docs/guides/converting.md");
    let page = std::fs::read_to_string(project_path("docs/guides/converting.md"))
        .unwrap()
        .replace('`', "");
    let cells =
        |line: &str| line.trim_matches('|').split('|').map(str::trim).collect::<Vec<_>>().join("|");
    let shown: Vec<_> = page
        .lines()
        .filter(|line| line.ends_with("| f |") || line.ends_with("| t |"))
        .map(cells)
        .collect();
    assert!(!shown.is_empty());
    assert_eq!(output.lines().filter(|line| line.contains('|')).collect::<Vec<_>>(), shown);
    assert_eq!(server.owner().int("INSERT INTO users DEFAULT VALUES RETURNING id_shard(id)"), 5);
    assert_eq!(server.owner().text("SELECT shardid.convert_online_plan('accounts', 5)"), "");
    assert_eq!(server.owner().int("INSERT INTO accounts DEFAULT VALUES RETURNING id_shard(id)"), 5);
    let next_is_one_more = "WITH made AS (INSERT INTO orders DEFAULT VALUES RETURNING id)
        SELECT id = (SELECT max(id) + 1 FROM orders) AND id > 2 ^ 40 FROM made";
    assert!(server.owner().holds(next_is_one_more));
    server.owner().run("INSERT INTO shop.swatches VALUES (next_id(5))");
    if Edition::is_native() {
        assert!(server.owner().holds(
        "INSERT INTO invoices (created_at) VALUES (now()) RETURNING id_shard(id) = 5 AND id > (SELECT max(id) FROM invoices)"
    ));
    }
}
