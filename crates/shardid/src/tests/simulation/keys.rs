//! The counters of the simulated database.

use crate::counter::key::CounterKey;
use crate::shard::Shard;

pub const COUNTERS: usize = 4;
/// The counter that makes OTIDs. The others each serve two layouts.
pub const OTIDS: usize = 0;

pub fn key(counter: usize) -> CounterKey {
    Shard::new([-1, 1, 2, 9000][counter]).map_or(CounterKey::OTID, Into::into)
}

pub fn index(wanted: CounterKey) -> usize {
    (0..COUNTERS).find(|counter| key(*counter) == wanted).unwrap()
}
