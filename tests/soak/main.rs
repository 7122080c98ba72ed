//! `make soak`: writers on many shards, under seeded random crashes, clock steps, promotions and
//! hand-offs. The seed fixes the faults and each writer's choices, but not how they interleave.

mod audit;
mod cluster;
mod transaction;
mod writer;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{env, process, thread};

use harness::wait_until;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use audit::Audit;
use cluster::{Cluster, Fault};

const WRITERS: usize = 6;

fn setting<T>(name: &str, wanted: &str, read: impl Fn(&str) -> Option<T>) -> Option<T> {
    let text = env::var(name).ok().filter(|text| !text.is_empty())?;
    read(text.trim()).or_else(|| {
        eprintln!("error: {name}={text} is not {wanted}");
        process::exit(2)
    })
}

fn minutes(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.parse::<f64>().ok()? * 60.0)
        .ok()
        .filter(|length| !length.is_zero())
}

fn main() {
    let length =
        setting("MINUTES", "a number above 0", minutes).unwrap_or(Duration::from_secs(600));
    let seed: u64 = setting("SEED", "a whole number, 0 or more", |text| text.parse().ok())
        .unwrap_or_else(rand::random);
    println!(
        "soak: SEED={seed}, {} s, {WRITERS} writers, 2 primaries with a synchronous standby each",
        length.as_secs()
    );

    let mut rng = StdRng::seed_from_u64(seed);
    let mut cluster = Cluster::start();
    let (audit, stop) = (Arc::new(Audit::default()), Arc::new(AtomicBool::new(false)));
    let writers: Vec<_> = (0..WRITERS)
        .map(|number| {
            let (addresses, audit, stop) = (cluster.addresses(), audit.clone(), stop.clone());
            let rng = StdRng::seed_from_u64(rng.random());
            thread::spawn(move || writer::write(number, &addresses, &audit, &stop, rng))
        })
        .collect();
    // A fault counts only if both primaries were at work before it and after it.
    let let_writers_work = |commits: u64| {
        let before = audit.commits();
        wait_until("both primaries commit", || {
            assert!(
                !writers.iter().any(|writer| writer.is_finished()),
                "a writer failed; SEED={seed}"
            );
            audit.commits().iter().zip(before).all(|(&now, before)| now >= before + commits)
        });
    };

    let mut faults = BTreeMap::<Fault, u32>::new();
    let (start, mut reports) = (Instant::now(), 0);
    // Only whole rounds, so that even the shortest soak has every fault at both sites.
    while start.elapsed() < length {
        for (fault, site) in Fault::round(&mut rng) {
            cluster.advance_clocks();
            let_writers_work(rng.random_range(1..100));
            cluster.suffer(fault, site, &audit, &mut rng);
            *faults.entry(fault).or_default() += 1;
            let_writers_work(rng.random_range(1..100));
        }
        let seconds = start.elapsed().as_secs();
        if seconds / 10 > reports {
            reports = seconds / 10;
            println!(
                "{seconds:5} s: {} faults, {}",
                faults.values().sum::<u32>(),
                audit.progress()
            );
        }
    }
    stop.store(true, Relaxed);
    writers.into_iter().for_each(|writer| writer.join().unwrap());

    println!("\nSEED={seed}, {} s", start.elapsed().as_secs());
    for (fault, count) in faults {
        println!("{count:10} {}", fault.plural());
    }
    let sound = audit.report(&cluster.stored_rows());
    drop(cluster);
    process::exit(i32::from(!sound));
}
