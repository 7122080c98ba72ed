//! How far a counter may run ahead of the clock.

/// How far a lease reaches past its counter.
pub const LEASE_MS: i64 = 100;
/// How far the clock of a server that takes over may be behind that of the one it replaces.
pub const SKEW_MS: i64 = 1000;
/// The margin of a counter that is far ahead of the clock, and so moves only as fast as it is used.
/// It is less than a recovery takes, or a server that kept crashing would run away from its clock.
pub const FAR_MARGIN_MS: i64 = 500;

#[derive(Clone, Copy, Debug)]
pub struct Policy {
    pub max_lead_ms: i64,
    pub refuse_when_behind: bool,
}

impl Policy {
    /// How far a burst and then a restart can put a counter ahead of the clock.
    pub fn ordinary_lead_ms(self) -> i64 {
        self.max_lead_ms + LEASE_MS + 1
    }

    /// How far ahead counters start after a recovery: past an ordinary lead on the other clock.
    pub fn margin_ms(self) -> i64 {
        self.max_lead_ms + 2 * LEASE_MS + SKEW_MS
    }

    /// The earliest that a counter may start after a recovery that found it at `stored_ms`. Counting
    /// from the clock is what keeps the margins of repeated recoveries from adding up.
    pub fn start_after_recovery(self, stored_ms: i64, now_ms: i64) -> i64 {
        if self.is_clock_behind(stored_ms, now_ms) {
            stored_ms + FAR_MARGIN_MS
        } else {
            now_ms + self.margin_ms()
        }
    }

    /// Whether `unix_ms` is further ahead than a recovery, and a second one at once, can put a counter.
    pub fn is_clock_behind(self, unix_ms: i64, now_ms: i64) -> bool {
        unix_ms > now_ms + self.margin_ms() + LEASE_MS + SKEW_MS
    }

    /// How far past the clock leases reach in a database with this many counters. With thousands of
    /// busy shards, short leases would cost more to renew than the IDs cost to make.
    pub fn reach_ms(self, counters: u32) -> i64 {
        (i64::from(counters) / 8).min(1000).min(self.max_lead_ms)
    }
}
