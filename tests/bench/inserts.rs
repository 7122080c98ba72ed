//! Inserts into a table with each kind of primary key.

use std::fs;

use crate::Bench;
use crate::harness::output_of;
use crate::report::{Samples, at_most, interleaved, seconds, table};

const PGBENCH_SECONDS: &str = "2";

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
    bench.db.run("CHECKPOINT");
    bench.drain_lead();
}

pub fn bulk(bench: &mut Bench) {
    let keys = keys(bench);
    let mut samples = vec![[(); 3].map(|()| Samples::default()); keys.len()];
    for key in interleaved(bench.rounds, keys.len()) {
        fresh_table(bench, keys[key]);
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
    let printed = output_of(
        bench
            .server
            .tool("pgbench")
            // Waiting for the disk would hide the key's share of the cost.
            .env("PGOPTIONS", "-c synchronous_commit=off")
            .args([
                "-U",
                "postgres",
                "-n",
                "-M",
                "prepared",
                "-f",
                "insert.sql",
                "-l",
                "-T",
                PGBENCH_SECONDS,
                "-c",
            ])
            .arg(clients.to_string()),
    );
    let mut latencies = Samples::default();
    for log in fs::read_dir(dir)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.to_string_lossy().contains("pgbench_log"))
    {
        fs::read_to_string(&log)
            .unwrap()
            .lines()
            .for_each(|line| latencies.add(line.split(' ').nth(2).unwrap().parse().unwrap()));
        fs::remove_file(log).unwrap();
    }
    let rate = printed
        .lines()
        .rev()
        .find_map(|line| line.strip_prefix("tps = ")?.split(' ').next()?.parse().ok());
    (rate.expect("pgbench prints its rate"), latencies.percentile(99))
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
        for key in interleaved(bench.rounds, keys.len()) {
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
}
