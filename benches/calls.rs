//! The cost of one call, as a row of `SELECT count(f()) FROM generate_series(…)`.

use crate::Bench;
use crate::report::{Samples, interleaved, seconds, table};

/// Under the 1,024,000 IDs that one shard may borrow, so that pacing stays out of the cost.
const BURST: usize = 1_000_000;
/// Many short runs give steadier ratios than a few long ones.
const SHORT: usize = 50_000;
pub const ID: &str = "4059848325275325441";
const KEY: &str = "'0123456789abcdef'";

/// Several calls are joined by " and ", and each is counted.
fn ns_a_row(bench: &mut Bench, calls: &str, n_type: &str, rows: usize) -> f64 {
    bench.drain_lead();
    let counts: Vec<_> = calls.split(" and ").map(|call| format!("count({call})")).collect();
    let counts = counts.join(", ");
    // A small number is an old key, which has no time to compute.
    let first = if calls.contains("id_time") { ID } else { "1" };
    let query =
        format!("SELECT {counts} FROM generate_series({first}::{n_type}, {first} + {rows} - 1) n");
    seconds(|| bench.db.run(&query)) * 1e9 / rows as f64
}

fn measure(
    bench: &mut Bench,
    rounds: usize,
    n_type: &str,
    cases: &[(&str, usize)],
) -> Vec<Samples> {
    let mut samples = vec![Samples::default(); cases.len()];
    for (call, _) in cases {
        ns_a_row(bench, call, n_type, 1000);
    }
    for case in interleaved(rounds, cases.len()) {
        samples[case].add(ns_a_row(bench, cases[case].0, n_type, cases[case].1));
    }
    samples
}

/// The first two cases are the clock and `nextval`.
fn print_calls(title: &str, cases: &[(&str, usize)], samples: &[Samples]) {
    let (clock, nextval) = (&samples[0], &samples[1]);
    table(title, &["Call", "ns a row", "× `nextval`", "× `clock_timestamp()`"]);
    for ((call, _), ours) in cases.iter().zip(samples) {
        println!(
            "| `{call}` | {} | {:.2} | {:.2} |",
            ours.spread(0),
            ours.ratio_to(nextval),
            ours.ratio_to(clock)
        );
    }
    println!();
}

fn judge_generators(clock: &Samples, nextval: &Samples, next_id: &Samples, otid: &Samples) {
    next_id.ratio_at_most("next_id to clock_timestamp", clock, 1.2);
    println!("- next_id to nextval: {}", next_id.ratios_to(nextval).interval());
    otid.ratio_at_most("otid_generate to nextval", nextval, 0.5);
}

pub fn million_rows(bench: &mut Bench) {
    let cases = ["clock_timestamp()", "nextval('plain')", "next_id(5)", "otid_generate()"]
        .map(|call| (call, BURST));
    let samples = measure(bench, bench.rounds * 10, "integer", &cases);
    let [clock, nextval, next_id, otid] = &samples[..] else { unreachable!() };
    print_calls("A million rows", &cases, &samples);
    judge_generators(clock, nextval, next_id, otid);
}

pub fn one_call(bench: &mut Bench) {
    let mut cases = vec![
        ("clock_timestamp()", SHORT),
        ("nextval('plain')", SHORT),
        ("next_id(5)", SHORT),
        ("next_id(5, 'twitter')", SHORT),
        ("otid_generate()", SHORT),
        ("id_time(n)", SHORT),
        // Fetching the argument costs about as much as reading the clock. Here both pay for it.
        ("n and clock_timestamp()", SHORT),
        ("n and id_time(n)", SHORT),
        ("nextval('cached')", SHORT),
        ("abs(n)", SHORT),
        ("1", SHORT),
        ("gen_random_uuid()", SHORT / 10),
        ("recipe(5)", SHORT / 10),
    ];
    if bench.has_uuidv7() {
        cases.push(("uuidv7()", SHORT / 10));
    }
    let samples = measure(bench, bench.rounds * 60, "bigint", &cases);
    let [clock, nextval, next_id, twitter, otid, id_time, n_and_clock, n_and_id_time, ..] =
        &samples[..]
    else {
        unreachable!()
    };
    print_calls("Short queries", &cases, &samples);
    judge_generators(clock, nextval, next_id, otid);
    twitter.ratio_at_most("twitter to the default layout", next_id, 1.1);
    id_time.ratio_at_most("id_time to clock_timestamp", clock, 1.0);
    n_and_id_time.ratio_at_most("the same, with n fetched in both", n_and_clock, 1.0);
}

pub fn text_forms(bench: &mut Bench) {
    let calls = [
        format!("id_to_base32({ID} + n)"),
        format!("id_from_base32(id_to_base32({ID} + n))"),
        format!("id_to_shortcode({ID} + n)"),
        format!("id_from_shortcode(id_to_shortcode({ID} + n))"),
        format!("id_encrypt({ID} + n, {KEY})"),
        format!("id_decrypt(id_encrypt({ID} + n, {KEY}), {KEY})"),
    ];
    let cases: Vec<_> = calls.iter().map(|call| (call.as_str(), SHORT)).collect();
    let samples = measure(bench, bench.rounds, "bigint", &cases);
    table("Text forms", &["Form", "To text, ns a row", "There and back, ns a row"]);
    for (form, pair) in ["base32", "shortcode", "encrypted"].iter().zip(samples.chunks(2)) {
        println!("| {form} | {} | {} |", pair[0].spread(0), pair[1].spread(0));
    }
}

pub fn scaling(bench: &mut Bench) {
    let first_use = bench.move_to_database_with_every_shard("scaling");

    // Each call does the same arithmetic on n. Sixteen shards have the capacity for ten million rows.
    let cases = [
        ("next_id(n & 15)", BURST),
        ("next_id(n & 15)", 10 * BURST),
        ("next_id(n & 8191)", 10 * BURST),
        ("next_id(n & 8191)", BURST),
    ];
    let samples = measure(bench, bench.rounds, "bigint", &cases);
    table("More rows and more shards", &["Call", "Rows", "ns a row", "× the first"]);
    for ((call, rows), ours) in cases.iter().zip(&samples) {
        println!("| `{call}` | {rows} | {} | {:.2} |", ours.spread(0), ours.ratio_to(&samples[0]));
    }
    println!("\n- First use of a shard, which creates its sequence: {:.0} µs", first_use * 1e6);

    let burst =
        format!("SELECT count(next_id(5)) FROM (SELECT generate_series(1, {})) rows", 3 * BURST);
    // The first run uses up the lead.
    bench.db.run(&burst);
    println!(
        "- Sustained rate of one shard: {:.3}M IDs a second",
        3.0 / seconds(|| bench.db.run(&burst))
    );
    bench.db = bench.server.superuser();
    first_call(bench);
}

fn first_call(bench: &mut Bench) {
    let mut first_call = Samples::default();
    for _ in 0..bench.rounds * 8 {
        let mut db = bench.server.owner();
        db.run("SELECT abs(1)");
        first_call.add(seconds(|| db.run("SELECT next_id(5)")) * 1e3);
    }
    println!("- A connection's first call, which loads the library: {} ms", first_call.spread(1));
}
