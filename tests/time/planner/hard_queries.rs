//! A query that PostgreSQL can plan without our functions can be planned with them.

use std::fs;

use harness::{Server, assert_shows, output_of, unprivileged};

/// Each has `#` where the time of `id` goes, and counts one row.
fn deep_queries() -> Vec<String> {
    let count = "SELECT count(*) FROM t WHERE";
    let chain: String = (1..=100)
        .map(|n| {
            let sum = "+1".repeat(1000);
            format!(", c{n} AS MATERIALIZED (SELECT x{sum} AS x FROM c{})", n - 1)
        })
        .collect();
    let doubled = (0..60)
        .fold("SELECT id AS n FROM t WHERE # > 'epoch'".to_string(), |inner, _| {
            format!("SELECT n | n AS n FROM ({inner}) s OFFSET 0")
        });
    let alternating = (0..500)
        .fold("# > 'epoch'".to_string(), |inner, n| format!("(id = {n} OR id <> {n} AND {inner})"));
    vec![
        format!("{count} # > 'epoch' AND id > 0{}", " + zero".repeat(3000)),
        format!("{count} # < now(){}", " + interval '1 s'".repeat(3000)),
        format!("{count} {alternating}"),
        format!("{count} true{}", " AND # > 'epoch'".repeat(2000)),
        format!("SELECT count(*) FROM ({doubled}) s WHERE n > 5"),
        format!(
            "WITH c0 AS MATERIALIZED (SELECT 0::bigint AS x){chain} SELECT count(#) FROM t, c100 WHERE id > x"
        ),
    ]
}

/// A backend of its own takes its environment from the test. With backtraces on, each frame of Rust
/// that an error passes costs a walk of the whole stack.
#[test]
fn deep_queries_run_with_and_without_backtraces() {
    let mut server = Server::start();
    server.owner().run(
        "CREATE TABLE t (id bigint PRIMARY KEY DEFAULT next_id(5), zero bigint DEFAULT 0, at timestamptz DEFAULT now());
         INSERT INTO t DEFAULT VALUES",
    );
    server.stop();
    let script = server.dir().join("script.sql");
    for (time, backtraces) in [("at", "0"), ("id_time(id)", "0"), ("id_time(id)", "1")] {
        let queries = deep_queries();
        fs::write(&script, queries.join("\n").replace('#', time) + "\n").unwrap();
        let printed = output_of(
            unprivileged(server.installation.bindir.join("postgres"), server.dir())
                .args(["--single", "-D", "data", "-c", "exit_on_error=on", "-c", "jit=off", "app"])
                .env("RUST_BACKTRACE", backtraces)
                .stdin(fs::File::open(&script).unwrap()),
        );
        assert_eq!(printed.matches("count = \"1\"").count(), queries.len(), "{time}: {printed}");
    }
}

/// `DETACH PARTITION` locks the parent and then the partition, so the other order would deadlock.
#[test]
fn planning_a_partition_does_not_wait_for_its_parent() {
    let server = Server::start();
    let mut detacher = server.owner();
    detacher.run(
        "CREATE TABLE parent (id bigint DEFAULT next_id(5)) PARTITION BY RANGE (id);
         CREATE TABLE attached (id bigint PRIMARY KEY); ALTER TABLE parent ATTACH PARTITION attached DEFAULT;
         INSERT INTO parent DEFAULT VALUES",
    );
    detacher.run("BEGIN; LOCK ONLY parent");
    let mut db = server.owner();
    db.run("SET lock_timeout = '10s'");
    for condition in ["id_time(id) > 'epoch'", "id < id_floor(now() + interval '1 day')"] {
        assert_eq!(
            db.int(&format!("SELECT count(id_time(id)) FROM attached WHERE {condition}")),
            1
        );
    }
}

/// The hook also hears of the made-up queries by which `CLUSTER` and `CREATE INDEX` choose a method,
/// and of plannings inside a planning.
#[test]
fn other_plannings_of_the_same_statement_do_no_harm() {
    let server = Server::start();
    let mut db = server.owner();
    db.run(
        "CREATE TABLE t (id bigint PRIMARY KEY DEFAULT next_id(5)); INSERT INTO t DEFAULT VALUES;
         CREATE FUNCTION newest() RETURNS timestamptz IMMUTABLE LANGUAGE plpgsql
             AS 'BEGIN RETURN (SELECT max(id_time(id)) FROM t); END'",
    );
    let query = "SELECT count(*) FROM t WHERE id_time(id) = newest()";
    assert_eq!(db.int(&format!("{query}; CLUSTER t USING t_pkey; CREATE INDEX ON t (id)")), 1);
    assert_shows(&db.text(&format!("EXPLAIN {query}")), &["(id >= "]);
}
