//! Inserts into a table with each kind of primary key.

use crate::Bench;
use crate::report::{Samples, interleaved, seconds, table};

pub fn keys(bench: &Bench) -> Vec<&'static str> {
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

pub fn fresh_table(bench: &mut Bench, name: &str, key: &str) {
    // The recipe can repeat an ID, which under a primary key would end the run.
    let index = if key.contains("recipe") { "CREATE INDEX" } else { "CREATE UNIQUE INDEX" };
    bench.db.run(&format!("DROP TABLE IF EXISTS {name}; CREATE TABLE {name} (id {key} NOT NULL, n integer); {index} {name}_key ON {name} (id)"));
    bench.drain_lead();
}

pub fn bulk(bench: &mut Bench) {
    let keys = keys(bench);
    let mut samples = vec![[(); 3].map(|()| Samples::default()); keys.len()];
    for key in interleaved(bench.rounds, keys.len()) {
        fresh_table(bench, "rows", keys[key]);
        bench.db.run("CHECKPOINT");
        let [time, index, wal] = &mut samples[key];
        let start = bench.db.text("SELECT pg_current_wal_insert_lsn()");
        time.add(seconds(|| {
            bench.db.run("INSERT INTO rows (n) SELECT generate_series(1, 1000000)")
        }));
        index.add(bench.db.int("SELECT pg_relation_size('rows_key')") as f64 / 1e6);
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
    samples[1][0].ratio_at_most("next_id's time to bigserial's", serial, 1.0);
}
