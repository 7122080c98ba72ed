//! Single-row inserts. The key is a few hundredths of such a transaction, and a machine's speed
//! drifts by more than that within a second. So each key has its own `pgbench`, and they take turns.

use std::fs;
use std::ops::Range;
use std::process::{Child, Stdio};
use std::thread::sleep;
use std::time::{Duration, SystemTime};

use crate::Bench;
use crate::harness::{kill, wait_until};
use crate::inserts::{fresh_table, keys};
use crate::report::{Samples, interleaved, table};

/// The uncounted start of a turn, in which the last turn's transactions end and the caches fill.
const SETTLING: Duration = Duration::from_millis(3);
const TURN: Duration = Duration::from_millis(15);
const TURNS_A_ROUND: usize = 20;

fn unix_micros() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_micros() as u64
}

/// A `pgbench` that is stopped except during its turns.
struct Writer {
    name: String,
    pgbench: Child,
    turns: Vec<Range<u64>>,
}

impl Writer {
    fn start(bench: &mut Bench, name: String, key: &str, clients: usize) -> Self {
        fresh_table(bench, &name, key);
        fs::write(bench.server.dir().join(&name), format!("INSERT INTO {name} (n) VALUES (1);\n"))
            .unwrap();
        let pgbench = bench
            .server
            .tool("pgbench")
            // Waiting for the disk would hide the key's share of the cost.
            .env("PGOPTIONS", "-c synchronous_commit=off")
            .args(["-U", "postgres", "-n", "-M", "prepared", "-T", "600", "-f", &name])
            .args(["-l", "--log-prefix", &name, "-c", &clients.to_string()])
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        // A connection's first call is measured apart.
        let warm = format!("SELECT count(*) > {} FROM {name}", 30 * clients);
        wait_until("the clients have warmed up", || bench.db.holds(&warm));
        let writer = Self { name, pgbench, turns: Vec::new() };
        writer.signal(libc::SIGSTOP);
        writer
    }

    fn signal(&self, signal: i32) {
        kill(self.pgbench.id().into(), signal);
    }

    fn take_turn(&mut self) {
        self.signal(libc::SIGCONT);
        sleep(SETTLING);
        let start = unix_micros();
        sleep(TURN);
        self.turns.push(start..unix_micros());
        self.signal(libc::SIGSTOP);
    }

    /// Thousands of transactions a second, and the 99th percentile of their latency in microseconds.
    fn finish(mut self, bench: &Bench) -> (f64, f64) {
        // It takes the alarm for the end of its time.
        self.signal(libc::SIGALRM);
        self.signal(libc::SIGCONT);
        assert!(self.pgbench.wait().unwrap().success());
        let path = bench.server.dir().join(format!("{}.{}", self.name, self.pgbench.id()));
        let (mut count, mut latencies) = (0.0, Samples::default());
        // A line is: client, transaction, latency, script, second, microsecond.
        for line in fs::read_to_string(&path).unwrap().lines() {
            let fields: Vec<u64> = line.split(' ').map(|field| field.parse().unwrap()).collect();
            let (latency, ended) = (fields[2], fields[4] * 1_000_000 + fields[5]);
            if let Some(turn) = self.turns.iter().find(|turn| turn.contains(&ended)) {
                count += 1.0;
                // One that began before the turn may have sat out the other keys' turns.
                if ended - latency >= turn.start {
                    latencies.add(latency as f64);
                }
            }
        }
        fs::remove_file(path).unwrap();
        let micros: u64 = self.turns.iter().map(|turn| turn.end - turn.start).sum();
        (count * 1e3 / micros as f64, latencies.percentile(99))
    }
}

/// Each key's rates and 99th percentiles, one of each a round.
fn measure(bench: &mut Bench, keys: &[&str], clients: usize) -> Vec<[Samples; 2]> {
    let mut samples = vec![[(); 2].map(|()| Samples::default()); keys.len()];
    for round in 0..bench.rounds * 8 {
        let order: Vec<usize> = (0..keys.len()).map(|turn| (round + turn) % keys.len()).collect();
        let start = |&key| Writer::start(bench, format!("rows{key}"), keys[key], clients);
        let mut writers: Vec<Writer> = order.iter().map(start).collect();
        interleaved(TURNS_A_ROUND, keys.len()).for_each(|writer| writers[writer].take_turn());
        for (key, writer) in order.into_iter().zip(writers) {
            let (rate, p99) = writer.finish(bench);
            samples[key][0].add(rate);
            samples[key][1].add(p99);
        }
    }
    samples
}

pub fn pgbench(bench: &mut Bench) {
    let mut keys = keys(bench);
    // The control: how far one key is from itself.
    keys.push("bigserial");
    let results = [1, 4, 16].map(|clients| (clients, measure(bench, &keys, clients)));
    table(
        "Single-row inserts",
        &["Clients", "Key", "Thousands a second", "× `bigserial`", "p99, µs"],
    );
    for (clients, samples) in &results {
        for (key, [rate, p99]) in keys.iter().zip(samples) {
            println!(
                "| {clients} | `{key}` | {} | {} | {:.0} |",
                rate.spread(1),
                rate.ratios_to(&samples[0][0]).interval(),
                p99.median()
            );
        }
    }
    println!();
    for (clients, samples) in &results {
        let what = format!("next_id's time to bigserial's, {clients} clients");
        samples[0][0].ratio_at_most(&what, &samples[1][0], 1.0);
    }
}
