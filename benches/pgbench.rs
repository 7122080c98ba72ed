//! A running `pgbench`, and its log.

use std::fs;
use std::ops::Range;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::{Duration, SystemTime};

use harness::{kill, wait_until};

use crate::Bench;
use crate::report::Samples;

pub struct Transaction {
    pub script: usize,
    pub latency_us: u64,
    /// With a fixed rate, how much of the latency passed before it began.
    pub lag_us: u64,
    pub ended_unix_us: u64,
}

pub struct Pgbench(Child);

/// Lets `duration` pass, and returns it in Unix microseconds.
pub fn window(duration: Duration) -> Range<u64> {
    let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_micros() as u64;
    let start = now();
    std::thread::sleep(duration);
    start..now()
}

/// Each script's mean latency over the transactions that ended in `window`.
pub fn mean_latencies(log: &[Transaction], scripts: usize, window: &Range<u64>) -> Vec<f64> {
    let mut latencies = vec![Samples::default(); scripts];
    for done in log.iter().filter(|done| window.contains(&done.ended_unix_us)) {
        latencies[done.script].add(done.latency_us as f64);
    }
    latencies.iter().map(Samples::mean).collect()
}

impl Pgbench {
    /// Each transaction picks one of `scripts` at random. Returns once the clients have warmed up,
    /// since a connection's first call is measured apart.
    pub fn start(
        bench: &mut Bench,
        scripts: &[String],
        clients: usize,
        synchronous: bool,
        options: &[&str],
    ) -> Self {
        let mut command = bench.server.tool("pgbench");
        command.env("PGOPTIONS", format!("-c synchronous_commit={synchronous}"));
        command.env("PGDATABASE", bench.db.text("SELECT current_database()"));
        command.args(["-U", "postgres", "-n", "-M", "prepared", "-T", "600", "-l"]);
        command.args(options);
        for (number, script) in scripts.iter().enumerate() {
            let file = format!("{number}.sql");
            fs::write(bench.server.dir().join(&file), script).unwrap();
            command.args(["-f", &file]);
        }
        let pgbench =
            Self(command.arg(format!("-c{clients}")).stdout(Stdio::null()).spawn().unwrap());
        // About 30 lines a client.
        wait_until("the clients have warmed up", || {
            fs::metadata(pgbench.log(bench)).is_ok_and(|log| log.len() > 1000 * clients as u64)
        });
        pgbench
    }

    fn log(&self, bench: &Bench) -> PathBuf {
        bench.server.dir().join(format!("pgbench_log.{}", self.0.id()))
    }

    pub fn signal(&self, signal: i32) {
        kill(self.0.id().into(), signal);
    }

    pub fn finish(mut self, bench: &Bench) -> Vec<Transaction> {
        // It takes the alarm for the end of its time.
        self.signal(libc::SIGALRM);
        self.signal(libc::SIGCONT);
        assert!(self.0.wait().unwrap().success());
        let path = self.log(bench);
        let log = fs::read_to_string(&path).unwrap();
        fs::remove_file(path).unwrap();
        // A line is: client, transaction, latency, script, second, microsecond, and at a fixed rate the lag.
        let read = |line: &str| {
            let fields: Vec<u64> = line.split(' ').map(|field| field.parse().unwrap()).collect();
            Transaction {
                script: fields[3] as usize,
                latency_us: fields[2],
                lag_us: fields.get(6).copied().unwrap_or(0),
                ended_unix_us: fields[4] * 1_000_000 + fields[5],
            }
        };
        log.lines().map(read).collect()
    }
}

/// A stopped one would otherwise outlive a benchmark that fails.
impl Drop for Pgbench {
    fn drop(&mut self) {
        _ = self.0.kill();
    }
}
