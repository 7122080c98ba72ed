//! The worst case: calls spread so thinly over the shards that most find their lease run out.

use std::thread::sleep;
use std::time::Duration;

use crate::Bench;
use crate::inserts::fresh_table;
use crate::pgbench::{Pgbench, mean_latencies, window};
use crate::report::{Samples, table};

/// The last has a sequence for each shard. It is given the OID, as a column's default would be.
const CALLS: [&str; 4] = [
    "nextval('plain')",
    "next_id(5)",
    "next_id(:shard)",
    "nextval(:sequence::regclass) * 8192 + :shard",
];
/// A connection loads each shard's sequence once, which is not what this measures.
const WARM_UP: &str = "\\if :cold
SELECT count(next_id(n)) FROM generate_series(0, 8191) n;
SELECT count(nextval(oid)) FROM each_shard;
\\set cold 0
\\endif";

/// Returns the first one's OID, and the step to each next.
fn sequence_for_each_shard(bench: &mut Bench) -> (i64, i64) {
    for from in (0..8192).step_by(512) {
        let create = (from..from + 512).map(|shard| format!("CREATE SEQUENCE of_{shard};"));
        bench.db.run(&create.collect::<String>());
    }
    bench.db.run("CREATE VIEW each_shard AS SELECT oid FROM pg_class WHERE relname LIKE 'of\\_%'");
    let oids = bench.db.ints("SELECT oid FROM each_shard ORDER BY 1");
    let step = oids[1] - oids[0];
    assert!(oids.windows(2).all(|pair| pair[1] - pair[0] == step));
    (oids[0], step)
}

pub fn latencies(bench: &mut Bench) {
    bench.move_to_database_with_every_shard("quiet");
    bench.db.run("CREATE SEQUENCE plain");
    let (first, step) = sequence_for_each_shard(bench);
    for call in 0..CALLS.len() {
        fresh_table(bench, &format!("rows{call}"), "bigint");
    }
    table(
        "Quiet shards",
        &["Statement", "`synchronous_commit`", "Call", "Mean latency, µs", "× `nextval`"],
    );
    let mut results = Vec::new();
    for (verb, synchronous) in [("INSERT", false), ("INSERT", true), ("SELECT", true)] {
        let script = |(number, call)| {
            let statement = match verb {
                "INSERT" => format!("INSERT INTO rows{number} VALUES ({call}, 1)"),
                _ => format!("SELECT {call}"),
            };
            format!(
                "{WARM_UP}\n\\set shard random(0, 8191)\n\\set sequence {first} + {step} * :shard\n{statement};"
            )
        };
        let scripts: Vec<_> = CALLS.into_iter().enumerate().map(script).collect();
        let pgbench = Pgbench::start(bench, &scripts, 1, synchronous, &["-D", "cold=1"]);
        // The leases of the warm-up run out.
        sleep(Duration::from_secs(2));
        let rounds: Vec<_> =
            (0..bench.rounds * 3).map(|_| window(Duration::from_secs(1))).collect();
        let log = pgbench.finish(bench);
        let mut samples = CALLS.map(|_| Samples::default());
        for round in &rounds {
            let means = mean_latencies(&log, CALLS.len(), round);
            samples.iter_mut().zip(means).for_each(|(samples, mean)| samples.add(mean));
        }
        let setting = if synchronous { "on" } else { "off" };
        for (call, ours) in CALLS.iter().zip(&samples) {
            let ratio = ours.ratio_to(&samples[0]);
            println!("| `{verb}` | {setting} | `{call}` | {} | {ratio:.2} |", ours.spread(0));
        }
        results.push(samples);
    }
    println!();
    results[0][2].ratio_at_most("quiet inserts to nextval, without the disk", &results[0][0], 1.15);
    bench.db = bench.server.superuser();
}
