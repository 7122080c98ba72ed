//! An online conversion under load: its time and its WAL, and how long the application waits.

use std::time::Duration;

use harness::{Server, Setup};

use crate::Bench;
use crate::pgbench::{Pgbench, window};
use crate::report::{at_most, seconds, table};

/// The age of the oldest statement that waits for a lock, and of the oldest that waits for WAL.
const OLDEST_WAITERS_MS: &str = "
    SELECT coalesce(max(age) FILTER (WHERE wait_event_type = 'Lock'), 0),
           coalesce(max(age) FILTER (WHERE wait_event ILIKE 'wal%'), 0)
    FROM pg_stat_activity, CAST(extract(epoch FROM clock_timestamp() - query_start) * 1000 AS float8) age
    WHERE application_name = 'pgbench'";

/// Each script leaves a trace, so that the log tells what the tables must hold.
fn scripts(rows: u64) -> Vec<String> {
    let pick = format!("\\set id random(1, {rows})\n");
    vec![
        "WITH u AS (INSERT INTO users (name) VALUES ('new') RETURNING id) INSERT INTO posts (user_id) SELECT id FROM u;".into(),
        format!("{pick}UPDATE users SET visits = visits + 1 WHERE id = :id;"),
        format!("{pick}WITH gone AS (DELETE FROM posts WHERE user_id = :id RETURNING 1) INSERT INTO deleted (n) SELECT 1 FROM gone;"),
        format!("{pick}SELECT name, body FROM users LEFT JOIN posts ON user_id = users.id WHERE users.id = :id;"),
    ]
}

/// `ROWS` lists the sizes of the table.
pub fn online(bench: &mut Bench) {
    // Another section leaves this, and its numbers look like keys.
    bench.db.run("DROP TABLE IF EXISTS rows");
    let sizes = std::env::var("ROWS").unwrap_or("1000000,10000000".into());
    table(
        "Online conversion",
        &[
            "Rows",
            "Seconds",
            "Transactions",
            "Slowest before, ms",
            "Slowest meanwhile, ms",
            "Longest wait for a lock, ms",
            "Longest wait for WAL, ms",
            "WAL, MB",
            "Memory at most, MB",
        ],
    );
    let (mut longest, mut wal_per_row) = (0.0_f64, 0.0_f64);
    for rows in sizes.split(',').map(|rows| rows.parse::<u64>().expect("ROWS lists numbers")) {
        bench.db.run(&format!(
            "CREATE TABLE users (id serial, name text, visits int NOT NULL DEFAULT 0);
             CREATE TABLE posts (user_id int NOT NULL, body text); CREATE TABLE deleted (n int);
             INSERT INTO users (name) SELECT 'user' FROM generate_series(1, {rows});
             INSERT INTO posts (user_id) SELECT generate_series(1, {rows}, 10);
             ALTER TABLE users ADD PRIMARY KEY (id); CREATE INDEX ON posts (user_id);
             ALTER TABLE posts ADD FOREIGN KEY (user_id) REFERENCES users"
        ));
        bench.db.run("VACUUM ANALYZE users, posts");
        bench.db.run("CHECKPOINT");
        let pgbench = Pgbench::start(
            bench,
            &scripts(rows),
            4,
            true,
            &["-M", "simple", "-R", "400", "-T", "7200"],
        );
        let calm = window(Duration::from_secs(3));
        let mut db = bench.server.connect("postgres", &bench.db.text("SELECT current_database()"));
        let status = format!("/proc/{}/status", db.int("SELECT pg_backend_pid()"));
        let (mut wait, mut wal_wait, mut memory) = (0.0_f64, 0.0_f64, 0.0_f64);
        let start = db.text("SELECT pg_current_wal_insert_lsn()");
        let total = std::thread::scope(|scope| {
            let converting = scope.spawn(|| {
                seconds(|| {
                    for step in db.rows("SELECT statement FROM shardid.convert_online_plan('users', 5) ORDER BY step") {
                        db.run(&step);
                    }
                })
            });
            while !converting.is_finished() {
                let oldest = bench.db.client.query_one(OLDEST_WAITERS_MS, &[]).unwrap();
                wait = wait.max(oldest.get(0));
                wal_wait = wal_wait.max(oldest.get(1));
                memory = memory.max(private_megabytes(&status));
                std::thread::sleep(Duration::from_millis(5));
            }
            converting.join().unwrap()
        });
        let wal = db.int(&format!("SELECT pg_current_wal_insert_lsn() - '{start}'")) as f64;
        // Some of the load runs on the new keys. This fails if any transaction did.
        window(Duration::from_secs(1));
        let log = pgbench.finish(bench);

        let count = |script| log.iter().filter(|done| done.script == script).count() as u64;
        assert_eq!(
            db.text("SELECT count(*), sum(visits), (SELECT count(*) FROM posts) + (SELECT count(*) FROM deleted) FROM users"),
            format!("{}|{}|{}", rows + count(0), count(1), rows / 10 + count(0))
        );
        let slowest = |before: bool| {
            let part = log.iter().filter(|done| {
                done.ended_unix_us > calm.start && (done.ended_unix_us < calm.end) == before
            });
            part.map(|done| done.latency_us).max().unwrap_or(0) as f64 / 1e3
        };
        println!(
            "| {rows} | {total:.1} | {} | {:.0} | {:.0} | {wait:.0} | {wal_wait:.0} | {:.0} | {memory:.0} |",
            log.len(),
            slowest(true),
            slowest(false),
            wal / 1e6
        );
        longest = longest.max(wait);
        wal_per_row = wal_per_row.max(wal / rows as f64);
        bench.db.run("DROP TABLE posts, users, deleted; DROP SEQUENCE users_id_seq");
    }
    println!("\n- No transaction failed, and the tables hold every write in pgbench's log.");
    at_most("The longest wait for a lock, in ms", longest, 50.0);
    // Half of what filling a new column of the same tables takes, with an UPDATE of each row.
    at_most("Bytes of WAL for a row, with the load's own", wal_per_row, 208.0);
}

fn private_megabytes(status: &str) -> f64 {
    let status = std::fs::read_to_string(status).unwrap();
    let kilobytes = status.split_once("RssAnon:").unwrap().1.split_whitespace().next().unwrap();
    kilobytes.parse::<f64>().unwrap() / 1e3
}

/// On a server of its own, for the default settings.
pub fn planning(_: &mut Bench) {
    let server = Server::start();
    let mut db = server.owner();
    table("Planning the conversion of a schema", &["Tables", "Seconds"]);
    let mut at_500 = 0.0;
    for tables in [125, 250, 500] {
        db.run(&format!("CREATE SCHEMA s{tables}"));
        for n in 1..=tables {
            db.run(&format!(
                "CREATE TABLE s{tables}.t{n} (id serial PRIMARY KEY, above int REFERENCES s{tables}.t{}, name text);
                 CREATE VIEW s{tables}.v{n} AS TABLE s{tables}.t{n}",
                (n / 2).max(1)
            ));
        }
        at_500 = seconds(|| {
            db.run(&format!("SELECT count(*) FROM shardid.convert_schema_plan('s{tables}', 5)"))
        });
        println!("| {tables} | {at_500:.1} |");
    }
    println!();
    at_most("Seconds for 500 tables", at_500, 10.0);
}

/// PostgreSQL reads all of a table's triggers again for each foreign key that comes or goes, so the statements
/// themselves take more than linear time. The plan must not.
pub fn one_referred_table(_: &mut Bench) {
    table("Converting tables that all refer to one", &["Tables", "Plan, s", "Its statements, s"]);
    let [few, many] = [200, 2000].map(|tables| {
        let server =
            Setup { settings: &["max_locks_per_transaction = 1000"], ..Setup::default() }.start();
        let mut db = server.owner();
        db.run("CREATE TABLE hub (id serial PRIMARY KEY)");
        for n in 1..=tables {
            db.run(&format!(
                "CREATE TABLE t{n} (id serial PRIMARY KEY, hub int REFERENCES hub, name text)"
            ));
        }
        let plan = "SELECT statement FROM shardid.convert_schema_plan('public', 5) ORDER BY step";
        let mut statements = Vec::new();
        let planning = seconds(|| statements = db.rows(plan));
        let running = seconds(|| db.run(&statements.join(";")));
        println!("| {tables} | {planning:.1} | {running:.1} |");
        planning
    });
    println!();
    at_most("The plan for 2,000 tables to that for 200", many / few, 12.0);
}
