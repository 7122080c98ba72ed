//! The SQL edition beside the PL/pgSQL recipe, in a database of its own.

use std::time::Duration;

use harness::{Connection, Edition};

use crate::Bench;
use crate::calls::ID;
use crate::inserts::fresh_table;
use crate::pgbench::{Pgbench, window};
use crate::report::{Samples, interleaved, seconds, table};

const ROWS: usize = 20_000;
const RIVALS: [&str; 3] = ["usual_recipe", "recipe", "next_id"];

/// The targets are set against the usual recipe. The other form is only reported.
fn judge(what: &str, [usual, recipe, next_id]: [&Samples; 3], limit: f64) {
    next_id.ratio_at_most(&format!("{what}, to the usual recipe"), usual, limit);
    println!("- {what}, to the recipe in one expression: {}", next_id.ratios_to(recipe).interval());
}

fn ns_a_row(db: &mut Connection, call: &str) -> f64 {
    let query = format!("SELECT count({call}) FROM generate_series({ID}, {ID} + {ROWS} - 1) n");
    seconds(|| db.run(&query)) * 1e9 / ROWS as f64
}

fn calls(bench: &mut Bench) {
    let calls = [
        "usual_recipe(5)",
        "recipe(5)",
        "next_id(5)",
        "next_id(5, 'twitter')",
        "otid_generate()",
        "nextval('plain')",
        "id_time(n)",
        "id_time(n)",
    ];
    let (mut native, mut samples) = (bench.server.superuser(), calls.map(|_| Samples::default()));
    for case in interleaved(bench.rounds * 20, calls.len()) {
        let db = if case == calls.len() - 1 { &mut native } else { &mut bench.db };
        samples[case].add(ns_a_row(db, calls[case]));
    }
    let [usual, recipe, next_id, .., id_time, native_id_time] = &samples;
    table("The SQL edition in a query", &["Call", "ns a row", "× the usual recipe"]);
    for (call, ours) in calls.iter().zip(&samples).take(calls.len() - 1) {
        println!("| `{call}` | {} | {:.2} |", ours.spread(0), ours.ratio_to(usual));
    }
    println!();
    judge("next_id in a query", [usual, recipe, next_id], 0.45);
    id_time.ratio_at_most("id_time to the native one", native_id_time, 3.0);
}

fn bulk(bench: &mut Bench) {
    let [usual, recipe, next_id] = RIVALS.map(|call| format!("bigint DEFAULT {call}(5)"));
    let keys = [usual, recipe, next_id, "bigserial".into()];
    let mut samples = keys.each_ref().map(|_| Samples::default());
    for key in interleaved(bench.rounds * 4, keys.len()) {
        fresh_table(bench, "rows", &keys[key]);
        samples[key].add(seconds(|| {
            bench.db.run("INSERT INTO rows (n) SELECT generate_series(1, 100000)")
        }));
    }
    let [usual, recipe, next_id, bigserial] = &samples;
    judge("a bulk insert", [usual, recipe, next_id], 0.65);
    next_id.ratio_at_most("a bulk insert, to bigserial", bigserial, 1.5);
}

/// At 300 a second nearly every call finds its counter behind the clock, and raises it.
fn single_rows(bench: &mut Bench) {
    let rate = (300 * RIVALS.len()).to_string();
    for (load, clients, options, limit) in
        [("busy", 4, &[][..], 1.05), ("300 a second", 1, &["-R", &rate], 1.15)]
    {
        let scripts = RIVALS.map(|call| {
            fresh_table(bench, &format!("by_{call}"), "bigint");
            format!("INSERT INTO by_{call} VALUES ({call}(5), 1)")
        });
        let pgbench = Pgbench::start(bench, &scripts, clients, true, options);
        let rounds: Vec<_> =
            (0..bench.rounds * 3).map(|_| window(Duration::from_secs(1))).collect();
        let log = pgbench.finish(bench);
        let mut medians = RIVALS.map(|_| Samples::default());
        for round in &rounds {
            let mut latencies = RIVALS.map(|_| Samples::default());
            for done in log.iter().filter(|done| round.contains(&done.ended_unix_us)) {
                latencies[done.script].add(done.latency_us.saturating_sub(done.lag_us) as f64);
            }
            medians.iter_mut().zip(latencies).for_each(|(all, one)| all.add(one.median()));
        }
        let what = format!("single rows with fsync, {load}, median {:.0} µs", medians[2].median());
        judge(&what, medians.each_ref(), limit);
    }
}

pub fn beside_the_recipe(bench: &mut Bench) {
    bench.db.run("CREATE DATABASE sql_edition");
    bench.db = bench.server.connect("postgres", "sql_edition");
    Edition::Sql.install(&mut bench.db);
    bench.db.run(include_str!("alternatives.sql"));
    calls(bench);
    bulk(bench);
    single_rows(bench);
    bench.db = bench.server.superuser();
}
