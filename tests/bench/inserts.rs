//! Inserts into a table with each kind of primary key.

use std::fs;

use crate::Bench;
use crate::harness::output_of;
use crate::report::{Samples, at_most, interleaved, seconds, table};

/// Of one pgbench run. Many short runs give steadier ratios than a few long ones.
const TRANSACTIONS: usize = 4000;

fn keys(bench: &Bench) -> Vec<&'static str> {
    let mut keys = vec![
        "bigserial",
        "bigint DEFAULT next_id(5)",
        "otid DEFAULT otid_generate()",
        "uuid DEFAULT gen_random_uuid()",
        "bigint DEFAULT recipe(5)",
    ];
    if bench.has_uuidv7() {
        keys.push("uuid DEFAULT uuidv7()");
    }
    keys
}

fn fresh_table(bench: &mut Bench, key: &str) {
    // The recipe can repeat an ID, which under a primary key would end the run.
    let index = if key.contains("recipe") { "CREATE INDEX" } else { "CREATE UNIQUE INDEX" };
    bench.db.run(&format!("DROP TABLE IF EXISTS rows; CREATE TABLE rows (id {key} NOT NULL, n integer); {index} key ON rows (id)"));
    bench.drain_lead();
}

pub fn bulk(bench: &mut Bench) {
    let keys = keys(bench);
    let mut samples = vec![[(); 3].map(|()| Samples::default()); keys.len()];
    for key in interleaved(bench.rounds, keys.len()) {
        fresh_table(bench, keys[key]);
        bench.db.run("CHECKPOINT");
        let [time, index, wal] = &mut samples[key];
        let start = bench.db.text("SELECT pg_current_wal_insert_lsn()");
        time.add(seconds(|| {
            bench.db.run("INSERT INTO rows (n) SELECT generate_series(1, 1000000)")
        }));
        index.add(bench.db.int("SELECT pg_relation_size('key')") as f64 / 1e6);
        wal.add(
            bench.db.int(&format!("SELECT pg_current_wal_insert_lsn() - '{start}'")) as f64 / 1e6,
        );
    }
    table("Inserting 1M rows", &["Key", "Seconds", "× `bigserial`", "Index, MB", "WAL, MB"]);
    let serial = &samples[0][0];
    for (key, [time, index, wal]) in keys.iter().zip(&samples) {
        println!(
            "| `{key}` | {} | {:.2} | {:.1} | {:.0} |",
            time.spread(2),
            time.ratio_to(serial),
            index.median(),
            wal.median()
        );
    }
    println!();
    at_most("next_id's time to bigserial's", samples[1][0].ratio_to(serial), 1.0);
}

/// Transactions a second, and the 99th percentile of their latency in microseconds.
fn pgbench(bench: &Bench, clients: usize) -> (f64, f64) {
    let dir = bench.server.dir();
    fs::write(dir.join("insert.sql"), "INSERT INTO rows (n) VALUES (1);\n").unwrap();
    output_of(
        bench
            .server
            .tool("pgbench")
            // Waiting for the disk would hide the key's share of the cost.
            .env("PGOPTIONS", "-c synchronous_commit=off")
            .args(["-U", "postgres", "-n", "-M", "prepared", "-f", "insert.sql", "-l"])
            .args([format!("-c{clients}"), format!("-t{}", TRANSACTIONS / clients)]),
    );
    let mut paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let path = paths.find(|path| path.to_string_lossy().contains("pgbench_log")).unwrap();
    let log = fs::read_to_string(&path).unwrap();
    fs::remove_file(path).unwrap();

    // A line is: client, transaction, latency, script, second, microsecond.
    let lines: Vec<Vec<f64>> = log
        .lines()
        .map(|line| line.split(' ').map(|field| field.parse().unwrap()).collect())
        .collect();
    // Counting starts once every client has warmed up. A connection's first call is measured apart.
    let warm = &lines[lines.iter().rposition(|line| line[1] <= 1.0).unwrap()..];
    let ended = |line: &[f64]| line[4] + line[5] / 1e6;
    let mut latencies = Samples::default();
    warm[1..].iter().for_each(|line| latencies.add(line[2]));
    let rate = (warm.len() - 1) as f64 / (ended(&warm[warm.len() - 1]) - ended(&warm[0]));
    (rate, latencies.percentile(99))
}

pub fn single_row(bench: &mut Bench) {
    let keys = keys(bench);
    let mut slowdowns = Vec::new();
    table(
        "Single-row inserts",
        &["Clients", "Key", "Thousands a second", "× `bigserial`", "p99, µs"],
    );
    for clients in [1, 4, 16] {
        let mut samples = vec![[(); 2].map(|()| Samples::default()); keys.len()];
        for key in interleaved(bench.rounds * 8, keys.len()) {
            fresh_table(bench, keys[key]);
            let (rate, p99) = pgbench(bench, clients);
            samples[key][0].add(rate / 1e3);
            samples[key][1].add(p99);
        }
        let serial = &samples[0][0];
        for (key, [rate, p99]) in keys.iter().zip(&samples) {
            println!(
                "| {clients} | `{key}` | {} | {:.2} | {:.0} |",
                rate.spread(1),
                rate.ratio_to(serial),
                p99.median()
            );
        }
        slowdowns.push((clients, serial.ratio_to(&samples[1][0])));
    }
    println!();
    for (clients, slowdown) in slowdowns {
        at_most(&format!("next_id's time to bigserial's, {clients} clients"), slowdown, 1.0);
    }
    let mut first_call = Samples::default();
    for _ in 0..bench.rounds * 8 {
        let mut db = bench.server.owner();
        db.run("SELECT abs(1)");
        first_call.add(seconds(|| db.run("SELECT next_id(5)")) * 1e3);
    }
    println!("- A connection's first call, which loads the library: {} ms", first_call.spread(1));
}
