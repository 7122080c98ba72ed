//! A `pgbench` that inserts single rows, and its log.

use std::fs;
use std::process::{Child, Stdio};

use crate::Bench;
use crate::harness::{kill, wait_until};

pub struct Transaction {
    /// Which of the tables it wrote to.
    pub table: usize,
    pub latency_us: u64,
    pub ended_unix_us: u64,
}

pub struct Pgbench(Child);

impl Pgbench {
    /// Each transaction picks one of `tables` at random. Returns once the clients have warmed up,
    /// since a connection's first call is measured apart.
    pub fn start(bench: &mut Bench, tables: &[String], clients: usize) -> Self {
        let mut command = bench.server.tool("pgbench");
        // Waiting for the disk would hide the key's share of the cost.
        command.env("PGOPTIONS", "-c synchronous_commit=off").stdout(Stdio::null());
        command.args(["-U", "postgres", "-n", "-M", "prepared", "-T", "600", "-l"]);
        for table in tables {
            let script = format!("INSERT INTO {table} (n) VALUES (1);\n");
            fs::write(bench.server.dir().join(table), script).unwrap();
            command.args(["-f", table]);
        }
        let pgbench = Self(command.arg(format!("-c{clients}")).spawn().unwrap());
        let warm = format!("SELECT count(*) > {} FROM {}", 30 * clients, tables[0]);
        wait_until("the clients have warmed up", || bench.db.holds(&warm));
        pgbench
    }

    pub fn signal(&self, signal: i32) {
        kill(self.0.id().into(), signal);
    }

    pub fn finish(mut self, bench: &Bench) -> Vec<Transaction> {
        // It takes the alarm for the end of its time.
        self.signal(libc::SIGALRM);
        self.signal(libc::SIGCONT);
        assert!(self.0.wait().unwrap().success());
        let path = bench.server.dir().join(format!("pgbench_log.{}", self.0.id()));
        let log = fs::read_to_string(&path).unwrap();
        fs::remove_file(path).unwrap();
        // A line is: client, transaction, latency, script, second, microsecond.
        let read = |line: &str| {
            let fields: Vec<u64> = line.split(' ').map(|field| field.parse().unwrap()).collect();
            Transaction {
                table: fields[3] as usize,
                latency_us: fields[2],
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
