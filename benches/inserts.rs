//! Inserts into a table with each kind of primary key.

use std::io::Write;

use harness::project_path;

use crate::report::{Samples, interleaved, seconds, table};
use crate::{Bench, chart};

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

const ROWS: usize = 1_000_000;

fn copy(bench: &mut Bench, input: &str) {
    let mut writer = bench.db.client.copy_in("COPY rows (n) FROM STDIN").unwrap();
    writer.write_all(input.as_bytes()).unwrap();
    assert_eq!(writer.finish().unwrap(), ROWS as u64);
}

pub fn bulk(bench: &mut Bench) {
    let keys = keys(bench);
    let input: String = (1..=ROWS).map(|n| format!("{n}\n")).collect();
    let mut samples = vec![[(); 4].map(|()| Samples::default()); keys.len()];
    for key in interleaved(bench.rounds, keys.len()) {
        let [insert_time, copy_time, index, wal] = &mut samples[key];
        fresh_table(bench, "rows", keys[key]);
        bench.db.run("CHECKPOINT");
        let start = bench.db.text("SELECT pg_current_wal_insert_lsn()");
        insert_time.add(seconds(|| {
            bench.db.run(&format!("INSERT INTO rows (n) SELECT generate_series(1, {ROWS})"))
        }));
        index.add(bench.db.int("SELECT pg_relation_size('rows_key')") as f64 / 1e6);
        wal.add(
            bench.db.int(&format!("SELECT pg_current_wal_insert_lsn() - '{start}'")) as f64 / 1e6,
        );
        fresh_table(bench, "rows", keys[key]);
        bench.db.run("CHECKPOINT");
        copy_time.add(seconds(|| copy(bench, &input)));
    }
    table(
        "Loading a million rows",
        &[
            "Key",
            "`INSERT`, s",
            "× `bigserial`",
            "`COPY`, s",
            "× `bigserial`",
            "Index, MB",
            "WAL, MB",
        ],
    );
    let [serial_insert, serial_copy, ..] = &samples[0];
    let mut bars = Vec::new();
    for (key, [insert_time, copy_time, index, wal]) in keys.iter().zip(&samples) {
        let ratio = insert_time.ratio_to(serial_insert);
        println!(
            "| `{key}` | {} | {ratio:.2} | {} | {:.2} | {:.1} | {:.0} |",
            insert_time.spread(2),
            copy_time.spread(2),
            copy_time.ratio_to(serial_copy),
            index.median(),
            wal.median()
        );
        bars.push((*key, ratio));
    }
    println!();
    samples[1][0].ratio_at_most("next_id's time to bigserial's", serial_insert, 1.0);

    let major = bench.server.installation.major();
    let title = format!("Time to insert a million rows on PostgreSQL {major}, with bigserial as 1");
    std::fs::create_dir_all(project_path("dist")).unwrap();
    chart::draw(&project_path("dist/benchmark.svg"), &title, &bars).unwrap();
    println!("- The chart is dist/benchmark.svg");
}
