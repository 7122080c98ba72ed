//! How far a counter may run ahead of the clock.

/// How far a lease reaches past its counter.
pub const LEASE_MS: i64 = 100;

#[derive(Clone, Copy, Debug)]
pub struct Policy {
    pub max_lead_ms: i64,
    pub refuse_when_behind: bool,
}

impl Policy {
    /// Whether `unix_ms` is further ahead than a burst and then a restart can put a counter.
    pub fn is_clock_behind(self, unix_ms: i64, now_ms: i64) -> bool {
        unix_ms > now_ms + self.max_lead_ms + LEASE_MS + 1
    }

    /// How far past the clock leases reach in a database with this many counters. With thousands of
    /// busy shards, short leases would cost more to renew than the IDs cost to make.
    pub fn reach_ms(self, counters: u32) -> i64 {
        (i64::from(counters) / 8).min(1000).min(self.max_lead_ms)
    }
}
