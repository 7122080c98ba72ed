//! Single-row inserts. The key is a few hundredths of such a transaction, and a machine's speed can
//! drift by more than that within a second, so the keys are interleaved finely.

use std::ops::Range;
use std::thread::sleep;
use std::time::Duration;

use crate::Bench;
use crate::inserts::{fresh_table, keys};
use crate::pgbench::{Pgbench, mean_latencies, window};
use crate::report::{Samples, interleaved, table};

const CLIENTS: [usize; 3] = [1, 4, 16];
/// The uncounted start of a turn, in which the last turn's transactions end and the caches fill.
const SETTLING: Duration = Duration::from_millis(3);
const TURN: Duration = Duration::from_millis(15);
const TURNS_A_ROUND: usize = 20;
const MIXED_ROUND: Duration = Duration::from_secs(1);

/// For each key, an insert into a new table. None waits for the disk, which would hide the key's cost.
fn inserts(bench: &mut Bench, keys: &[&str]) -> Vec<String> {
    for key in interleaved(1, keys.len()) {
        fresh_table(bench, &format!("rows{key}"), keys[key]);
    }
    (0..keys.len()).map(|key| format!("INSERT INTO rows{key} (n) VALUES (1)")).collect()
}

/// Each key has a `pgbench` of its own, which is stopped except during its turns. Gives each key's
/// thousands of transactions a second, and the 99th percentile of their latency.
fn round_in_turns(bench: &mut Bench, keys: &[&str], clients: usize) -> Vec<(f64, f64)> {
    let mut writers = Vec::new();
    for insert in inserts(bench, keys) {
        let pgbench = Pgbench::start(bench, &[insert], clients, false, &[]);
        pgbench.signal(libc::SIGSTOP);
        writers.push((pgbench, Vec::new()));
    }
    for key in interleaved(TURNS_A_ROUND, keys.len()) {
        let (pgbench, turns) = &mut writers[key];
        pgbench.signal(libc::SIGCONT);
        sleep(SETTLING);
        turns.push(window(TURN));
        pgbench.signal(libc::SIGSTOP);
    }
    let result = |(pgbench, turns): (Pgbench, Vec<Range<u64>>)| {
        let (mut count, mut latencies) = (0.0, Samples::default());
        for done in pgbench.finish(bench) {
            let Some(turn) = turns.iter().find(|turn| turn.contains(&done.ended_unix_us)) else {
                continue;
            };
            count += 1.0;
            // One that began before the turn may have sat out the other keys' turns.
            if done.ended_unix_us - done.latency_us >= turn.start {
                latencies.add(done.latency_us as f64);
            }
        }
        let micros: u64 = turns.iter().map(|turn| turn.end - turn.start).sum();
        (count * 1e3 / micros as f64, latencies.percentile(99))
    };
    writers.into_iter().map(result).collect()
}

/// One `pgbench`, in which each transaction picks a key at random. Gives each key's mean latency.
fn round_mixed(bench: &mut Bench, keys: &[&str], clients: usize) -> Vec<f64> {
    let inserts = inserts(bench, keys);
    let pgbench = Pgbench::start(bench, &inserts, clients, false, &[]);
    let counted = window(MIXED_ROUND);
    mean_latencies(&pgbench.finish(bench), keys.len(), &counted)
}

pub fn rates(bench: &mut Bench) {
    let keys = keys(bench);
    table(
        "Single-row inserts, in turns",
        &["Clients", "Key", "Thousands a second", "× `bigserial`", "p99, µs"],
    );
    for clients in CLIENTS {
        let mut samples = vec![[(); 2].map(|()| Samples::default()); keys.len()];
        for _ in 0..bench.rounds * 3 {
            let round = round_in_turns(bench, &keys, clients);
            for ([rates, p99s], (rate, p99)) in samples.iter_mut().zip(round) {
                rates.add(rate);
                p99s.add(p99);
            }
        }
        for (key, [rate, p99]) in keys.iter().zip(&samples) {
            let ratio = rate.ratios_to(&samples[0][0]).interval();
            println!(
                "| {clients} | `{key}` | {} | {ratio} | {:.0} |",
                rate.spread(1),
                p99.median()
            );
        }
    }
}

pub fn latencies(bench: &mut Bench) {
    // The last is the control: how far a key is from itself.
    let keys = ["bigserial", "bigint DEFAULT next_id(5)", "bigserial"];
    println!("\n## Single-row inserts, mixed\n");
    for clients in CLIENTS {
        let mut samples = [(); 3].map(|()| Samples::default());
        for _ in 0..bench.rounds * 12 {
            let round = round_mixed(bench, &keys, clients);
            samples.iter_mut().zip(round).for_each(|(samples, mean)| samples.add(mean));
        }
        let [serial, next_id, control] = &samples;
        next_id.ratio_at_most(&format!("{clients} clients, next_id to bigserial"), serial, 1.0);
        println!("- {clients} clients, the control: {}", control.ratios_to(serial).interval());
    }
}
