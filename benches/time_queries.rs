//! `id_time(id) > …` beside the bound written by hand, and what the hook costs other queries.

use std::fs;
use std::process::Stdio;

use harness::{Server, output_of, unprivileged};

use crate::Bench;
use crate::report::{Samples, at_most, interleaved, seconds, table};

/// The tables have ten rows a second, up to the start of the transaction that measures them.
const QUERIES: [(&str, &str); 2] = [("*", "10 s"), ("count(*)", "1 hour")];

pub fn by_time(bench: &mut Bench) {
    table("Time queries", &["Rows", "Query", "`id_time`, µs", "`id_floor`, µs", "Ratio"]);
    let mut ratios = Vec::new();
    for rows in [1_000_000, 10_000_000] {
        let db = &mut bench.db;
        db.run(&format!(
            "CREATE UNLOGGED TABLE timed (id bigint DEFAULT next_id(5), n int);
             INSERT INTO timed SELECT id_make(now() + (n - {rows}) * interval '100 ms', 5, 0), n FROM generate_series(1, {rows}) n;
             ALTER TABLE timed ADD PRIMARY KEY (id)"
        ));
        db.run("VACUUM ANALYZE timed");
        db.run("BEGIN");
        let age = db.text("SELECT now() - id_time(max(id)) FROM timed");
        for (what, span) in QUERIES {
            let since = db.text(&format!("SELECT interval '{age}' + '{span}'"));
            let since = format!("now() - interval '{since}'");
            let queries = [format!("id_time(id) >= {since}"), format!("id >= id_floor({since})")]
                .map(|condition| format!("SELECT {what} FROM timed WHERE {condition}"));
            assert_eq!(db.rows(&queries[0]), db.rows(&queries[1]));
            let mut samples = [(); 2].map(|()| Samples::default());
            for which in interleaved(bench.rounds * 200, 2) {
                samples[which].add(1e6 * seconds(|| db.run(&queries[which])));
            }
            let [ours, by_hand] = samples;
            let (name, ratio) = (format!("`{what}` of {span}"), ours.ratios_to(&by_hand));
            println!(
                "| {rows} | {name} | {:.0} | {:.0} | {} |",
                ours.median(),
                by_hand.median(),
                ratio.interval()
            );
            ratios.push(ratio.median());
        }
        db.run("COMMIT; DROP TABLE timed");
    }
    println!();
    at_most("`id_time` to `id_floor`, at the worst", ratios.into_iter().fold(0.0, f64::max), 1.2);
}

const STATEMENTS: [&str; 9] = [
    "SELECT 1",
    "SELECT * FROM generate_series(1, 3)",
    "SELECT * FROM users",
    "SELECT * FROM users WHERE id = 7",
    "INSERT INTO users (name) VALUES ('x')",
    "INSERT INTO users (name) VALUES ('x') RETURNING id",
    "UPDATE users SET name = 'y' WHERE id = 7",
    "SELECT name, count(*) FROM users JOIN posts ON user_id = users.id WHERE title LIKE 'a%' GROUP BY 1 ORDER BY 2 LIMIT 10",
    "SELECT coalesce(name, 'none'), CASE WHEN id > 5 THEN lower(name) END FROM users WHERE id IN (1, 2, 3) AND name IS NOT NULL",
];

/// What a backend runs first. The second loads the library, and leaves its hook with the most to do.
const FIRST: [&str; 2] = ["SELECT id FROM users", "SELECT id_time(id) FROM users"];

/// Time cannot show a hundredth on a shared machine, so this counts instructions.
pub fn planning(_: &mut Bench) {
    let mut server = Server::start();
    server.owner().run(
        "CREATE TABLE users (id bigserial PRIMARY KEY, name text);
         CREATE TABLE posts (id bigserial PRIMARY KEY, user_id bigint REFERENCES users, title text)",
    );
    server.stop();
    table("Planning other queries", &["Statement", "Instructions", "With the library", "Ratio"]);
    let mut worst = 0.0_f64;
    for statement in STATEMENTS {
        // The difference leaves out the first plannings, which fill the caches.
        let [[without, in_libc], [all, now_in_libc]] = FIRST.map(|first| {
            let [few, many] = [10, 210].map(|times| instructions(&server, first, statement, times));
            [0, 1].map(|which| (many[which] - few[which]) / 200.0)
        });
        // The hook calls nothing there, but what malloc takes depends on all that the process has
        // allocated, and so differs between two processes by more than a hundredth of the planning.
        let with = all - now_in_libc + in_libc;
        println!("| `{statement}` | {without:.0} | {with:.0} | {:.4} |", with / without);
        worst = worst.max(with / without);
    }
    println!();
    at_most("Planning with the library to without, at the worst", worst, 1.01);
}

/// Those that a single-user backend spends in the planner, and how many of them are in the C library.
fn instructions(server: &Server, first: &str, statement: &str, times: usize) -> [f64; 2] {
    let [script, counts] = ["statements.sql", "callgrind.out"].map(|name| server.dir().join(name));
    fs::write(&script, format!("{first}\n") + &format!("EXPLAIN {statement}\n").repeat(times))
        .unwrap();
    output_of(
        unprivileged("valgrind", server.dir())
            .args([
                "--tool=callgrind",
                "--toggle-collect=pg_plan_query",
                "--compress-strings=no",
                "--callgrind-out-file=callgrind.out",
            ])
            .arg(server.installation.bindir.join("postgres"))
            .args(["--single", "-D", "data", "-c", "exit_on_error=on", "app"])
            .stdin(Stdio::from(fs::File::open(script).unwrap())),
    );
    let (mut totals, mut in_libc, mut previous) = ([0.0; 2], false, "");
    for line in fs::read_to_string(counts).unwrap().lines() {
        if let Some(object) = line.strip_prefix("ob=") {
            in_libc = object.contains("/libc.so");
        }
        // A position and its count. After a call, the count is the callee's, which has lines of its own.
        let is_count = line.starts_with(|c: char| c.is_ascii_digit() || "+-*".contains(c));
        if is_count && !previous.starts_with("calls=") {
            let count = line.split(' ').nth(1).map_or(0.0, |count| count.parse().unwrap());
            totals[0] += count;
            totals[1] += if in_libc { count } else { 0.0 };
        }
        previous = line;
    }
    totals
}
