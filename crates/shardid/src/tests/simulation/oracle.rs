//! The promise, as the manual states it. It sees what clients and operators see, and no lease.

use std::ops::{Range, RangeInclusive};

use super::keys::COUNTERS;
use crate::counter::tick::Tick;

/// Far more than bursts, restarts and small advances add up to, and far less than a large advance.
const DRIFT_MS: i64 = 3_600_000;

/// What one transaction was given.
#[derive(Default)]
pub struct Given {
    pub ids: Vec<(usize, Tick)>,
    /// Each with whether it came after the savepoint.
    pub advances: Vec<(usize, Tick, bool)>,
}

#[derive(Clone, Default)]
pub struct Oracle {
    /// What the next ticks must be above: all since the server started, and all that committed or prepared.
    since_start: [Tick; COUNTERS],
    promised: [Tick; COUNTERS],
    committed: [Tick; COUNTERS],
    /// The milliseconds in which another server has issued for the shard.
    elsewhere: [Vec<Range<i64>>; COUNTERS],
    /// The ranges that `shardid.rewind` has returned.
    pub given_up: [Vec<RangeInclusive<Tick>>; COUNTERS],
    /// The latest time from which a restart may start every counter.
    floor_limit_ms: i64,
}

impl Oracle {
    pub fn highest(&self, counter: usize) -> Tick {
        self.since_start[counter].max(self.promised[counter])
    }

    pub fn issued(&mut self, counter: usize, tick: Tick) {
        let earlier = self.highest(counter);
        assert!(tick > earlier, "counter {counter} went back from {earlier:?} to {tick:?}");
        self.since_start[counter] = tick;
    }

    pub fn advanced(&mut self, counter: usize, past: Tick) {
        self.since_start[counter] = self.since_start[counter].max(past);
    }

    pub fn prepared(&mut self, given: &Given) {
        for &(counter, tick) in &given.ids {
            self.promised[counter] = self.promised[counter].max(tick);
        }
    }

    pub fn committed(&mut self, given: &Given) {
        self.prepared(given);
        for &(counter, tick) in &given.ids {
            let repeated = self.elsewhere[counter].iter().any(|ms| ms.contains(&tick.unix_ms()));
            assert!(
                !repeated,
                "counter {counter} committed {tick:?}, which another server has issued"
            );
            self.committed[counter] = self.committed[counter].max(tick);
        }
        for &(counter, past, _) in &given.advances {
            self.promised[counter] = self.promised[counter].max(past);
        }
    }

    pub fn issued_elsewhere(&mut self, counter: usize, unix_ms: Range<i64>) {
        let last = self.committed[counter];
        assert!(
            last.unix_ms() < unix_ms.start,
            "counter {counter} committed {last:?}, above its token"
        );
        self.elsewhere[counter].push(unix_ms);
    }

    /// `shardid.rewind` gives the promise up for the range that it returns, and for nothing else.
    pub fn rewound(&mut self, counter: usize, to: Tick, from: Tick) {
        let highest = self.highest(counter);
        assert!(from >= highest, "the rewind left {highest:?} out of its range");
        for ticks in [&mut self.since_start, &mut self.promised, &mut self.committed] {
            ticks[counter] = ticks[counter].min(to);
        }
        self.elsewhere[counter].clear();
        self.given_up[counter].push(to..=from);
    }

    /// A recovery keeps only what is below `kept_ms`. What else clients saw, committed or not, is
    /// still promised if it is below `margin_ms`. Returns whether that is any.
    pub fn lost(&mut self, counter: usize, kept_ms: i64, margin_ms: i64) -> bool {
        let seen = self.highest(counter);
        let is_covered = seen.unix_ms() < kept_ms.max(margin_ms);
        self.promised[counter] = if is_covered { seen } else { Tick::default() };
        self.committed[counter] = self.committed[counter].min(self.promised[counter]);
        is_covered && seen.unix_ms() >= kept_ms
    }

    pub fn restarted(&mut self) {
        self.since_start = Default::default();
    }

    /// For what the clock has read, and for the cases in which the manual says that one counter
    /// takes the others ahead.
    pub fn allow_floor(&mut self, unix_ms: i64) {
        self.floor_limit_ms = self.floor_limit_ms.max(unix_ms);
    }

    pub fn check_floor(&self, floor_ms: i64) {
        let excess_ms = floor_ms - self.floor_limit_ms;
        assert!(excess_ms < DRIFT_MS, "one counter dragged the floor {excess_ms} ms ahead");
    }
}
