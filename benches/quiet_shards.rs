//! The worst case: calls spread so thinly over the shards that most find their lease run out.

use std::thread::sleep;
use std::time::Duration;

use crate::Bench;
use crate::inserts::fresh_table;
use crate::pgbench::{Pgbench, mean_latencies, window};
use crate::report::{Samples, table};

const CALLS: [&str; 3] = ["nextval('plain')", "next_id(5)", "next_id(:shard)"];
/// A connection loads each shard's sequence once, which is not what this measures.
const WARM_UP: &str = "\\if :cold
SELECT count(next_id(n)) FROM generate_series(0, 8191) n;
\\set cold 0
\\endif";

pub fn latencies(bench: &mut Bench) {
    bench.move_to_database_with_every_shard("quiet");
    bench.db.run("CREATE SEQUENCE plain");
    for call in 0..CALLS.len() {
        fresh_table(bench, &format!("rows{call}"), "bigint");
    }
    table(
        "Quiet shards",
        &["Statement", "`synchronous_commit`", "Call", "Mean latency, µs", "× `nextval`"],
    );
    for (verb, synchronous) in [("INSERT", false), ("INSERT", true), ("SELECT", true)] {
        let script = |(number, call)| {
            let statement = match verb {
                "INSERT" => format!("INSERT INTO rows{number} VALUES ({call}, 1)"),
                _ => format!("SELECT {call}"),
            };
            format!("{WARM_UP}\n\\set shard random(0, 8191)\n{statement}")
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
    }
    bench.db = bench.server.superuser();
}
