//! `make bench`: pg_shardid beside the alternatives, interleaved on one throwaway server.
//! `ROUNDS` sets how often each measure repeats, and `ONLY` picks sections by name.

mod calls;
mod chart;
mod converting;
mod inserts;
mod memory;
mod pgbench;
mod quiet_shards;
mod report;
mod single_rows;
mod sql_edition;
mod time_queries;

use harness::{Connection, Server, Setup};

type Section = (&'static str, fn(&mut Bench));

pub struct Bench {
    server: Server,
    db: Connection,
    rounds: usize,
}

impl Bench {
    /// Waits until no counter is ahead of the clock, so that each run starts with all of its burst.
    fn drain_lead(&mut self) {
        self.db.run("SELECT pg_sleep_for(max(lead)) FROM shardid.status");
    }

    /// A database apart, or its 8,192 counters would slow the draining for the other sections.
    /// Returns the seconds that the first use took of a shard that gets a sequence.
    fn move_to_database_with_every_shard(&mut self, name: &str) -> f64 {
        self.db.run(&format!("CREATE DATABASE {name}"));
        self.db = self.server.connect("postgres", name);
        self.db.run("CREATE EXTENSION pg_shardid");
        let mut first_use = |shards: std::ops::Range<u32>| {
            for from in shards.step_by(32) {
                self.db
                    .run(&format!("SELECT next_id(n) FROM generate_series({from}, {from} + 31) n"));
            }
        };
        let seconds = report::seconds(|| first_use(0..1024));
        first_use(1024..8192);
        seconds / 1024.0
    }

    fn has_uuidv7(&self) -> bool {
        self.server.installation.major() >= 18
    }
}

fn main() {
    let settings = [
        "fsync = on",
        "shared_buffers = 1GB",
        "max_wal_size = 8GB",
        "max_connections = 150",
        // For nextval on a sequence for each shard.
        "max_locks_per_transaction = 128",
        "jit = off",
        "autovacuum = off",
    ];
    let server = Setup { settings: &settings, ..Setup::default() }.start();
    let mut db = server.superuser();
    db.run(include_str!("alternatives.sql"));
    let rounds =
        std::env::var("ROUNDS").map_or(5, |rounds| rounds.parse().expect("ROUNDS is a number"));
    report::machine(&db.text("SHOW server_version"));

    let sections: &[Section] = &[
        ("million", calls::million_rows),
        ("calls", calls::one_call),
        ("text", calls::text_forms),
        ("scaling", calls::scaling),
        ("bulk", inserts::bulk),
        ("pgbench", single_rows::rates),
        ("mixed", single_rows::latencies),
        ("quiet", quiet_shards::latencies),
        ("sql", sql_edition::beside_the_recipe),
        ("time", time_queries::by_time),
        ("planning", time_queries::planning),
        ("memory", memory::per_database),
        ("online", converting::online),
        ("schema", converting::planning),
        ("referred", converting::one_referred_table),
    ];
    let only = std::env::var("ONLY").unwrap_or_default();
    for wanted in only.split(',').filter(|wanted| !wanted.is_empty()) {
        assert!(sections.iter().any(|(name, _)| *name == wanted), "there is no section {wanted}");
    }
    let mut bench = Bench { server, db, rounds };
    for (_, section) in sections
        .iter()
        .filter(|(name, _)| only.is_empty() || only.split(',').any(|wanted| wanted == *name))
    {
        section(&mut bench);
    }
}
