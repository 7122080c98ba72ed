//! What each generator has handed out so far, to hold later IDs against.

use std::collections::HashMap;

use super::Connection;

/// The calls that share each counter: a shard, OTIDs, a second layout, and two layouts on one shard.
pub const COUNTERS: [&[&str]; 4] = [
    &["next_id(5)"],
    &["otid_generate()"],
    &["next_id(6, 'twitter')"],
    &["next_id(7)", "next_id(7, 'twitter')"],
];

/// Calls for more shards than one transaction creates sequences for.
pub fn many_shards() -> Vec<String> {
    (100..200).map(|shard| format!("next_id({shard})")).collect()
}

#[derive(Clone, Default)]
pub struct History {
    highest: HashMap<String, i64>,
}

impl History {
    /// Takes IDs with one bare `SELECT`. Each must be above all that its call gave before.
    #[track_caller]
    pub fn take(&mut self, connection: &mut Connection, calls: &[impl AsRef<str>]) {
        let calls: Vec<&str> = calls.iter().map(AsRef::as_ref).collect();
        let rows =
            connection.rows(&format!("SELECT {} FROM generate_series(1, 20)", calls.join(", ")));
        assert_eq!(rows.len(), 20);
        for row in rows {
            for (call, id) in calls.iter().zip(row.split('|')) {
                self.record(call, id.parse().unwrap());
            }
        }
    }

    /// A statement for each of `COUNTERS`.
    #[track_caller]
    pub fn take_all(&mut self, connection: &mut Connection) {
        for calls in COUNTERS {
            self.take(connection, calls);
        }
    }

    #[track_caller]
    pub fn record(&mut self, call: &str, id: i64) {
        let before = self.highest.insert(call.into(), id).unwrap_or(-1);
        assert!(id > before, "{call} gave {id} after {before}");
    }

    pub fn highest(&self, call: &str) -> i64 {
        self.highest[call]
    }
}
