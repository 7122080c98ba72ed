//! Throwaway PostgreSQL servers with the extension in them, and short ways to talk to them.

mod clock;
mod connection;
mod edition;
mod history;
mod pages;
mod programs;
mod server;
mod spare;

use std::time::{Duration, Instant};

pub use clock::Clock;
pub use connection::{Connection, words};
pub use edition::{Edition, allow_test_layouts, releases, script, sql_file};
pub use history::{COUNTERS, History, many_shards};
pub use pages::{project_path, sql_blocks, steps};
pub use programs::{Installation, from_script, kill, output_of, unprivileged};
pub use server::{Server, Setup};
pub use spare::{Spare, built, extension_files_in};

/// Polls until `condition` holds. The limit only turns a hang into a failure.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(180), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// No duplicates and none out of order.
#[track_caller]
pub fn assert_increasing(ids: &[i64]) {
    assert!(ids.len() > 1, "too few IDs to compare");
    let faults = ids.windows(2).filter(|pair| pair[0] >= pair[1]).count();
    assert_eq!(faults, 0, "{faults} of {} IDs are not above the one before", ids.len());
}

#[track_caller]
pub fn assert_shows(printed: &str, expected: &[&str]) {
    for text in expected {
        assert!(printed.contains(text), "no {text:?} in {printed}");
    }
}
