//! Keeping a counter under what its sequences hold. Everything here runs under the database's lock.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::counter::{Counter, Lease, Lsn, Word};
use super::issue::Policy;
use super::tick::Tick;

pub const LEASE_MS: i64 = 100;

/// The sequences behind one counter: its own, if it has one yet, and the floor that all share.
pub trait Ledger {
    fn own_ms(&self) -> Option<i64>;
    /// Whether its own sequence is there to stay, whatever becomes of this transaction.
    fn own_is_committed(&self) -> bool;
    fn floor_ms(&self) -> i64;
    /// Never lowers the value. Does nothing without a sequence.
    fn raise_own(&mut self, unix_ms: i64) -> Lsn;
    /// Never lowers the value.
    fn raise_floor(&mut self, unix_ms: i64) -> Lsn;
    fn reset_own(&mut self, unix_ms: i64) -> Lsn;
    fn reset_floor(&mut self, unix_ms: i64) -> Lsn;
}

/// What a database remembers of its floor. All zeroes is cold.
#[derive(Default)]
#[repr(C)]
pub struct Floor {
    /// Where counters start. It ignores our own writes, or shards would push each other ahead.
    start_ms: AtomicU64,
    written_ms: AtomicU64,
}

impl Floor {
    pub fn forget(&self) {
        set(&self.start_ms, 0);
        set(&self.written_ms, 0);
    }

    fn start_ms(&self, stored_ms: i64) -> i64 {
        let moved = stored_ms > get(&self.written_ms);
        if moved { stored_ms } else { get(&self.start_ms) }
    }
}

// The lock orders these.
fn get(word: &AtomicU64) -> i64 {
    word.load(Relaxed).cast_signed()
}

fn set(word: &AtomicU64, unix_ms: i64) {
    word.store(unix_ms.cast_unsigned(), Relaxed);
}

fn lift(word: &AtomicU64, unix_ms: i64) {
    word.fetch_max(unix_ms.cast_unsigned(), Relaxed);
}

/// How far past the clock leases reach in a database with this many counters. With thousands of
/// busy shards, short leases would cost more to renew than the IDs cost to make.
pub fn reach_ms(counters: u32, policy: Policy) -> i64 {
    (i64::from(counters) / 8).min(1000).min(policy.max_lead_ms)
}

/// One counter, with all that stands behind it.
pub struct Account<'a, W, L> {
    pub counter: &'a Counter<W>,
    pub floor: &'a Floor,
    pub ledger: &'a mut L,
}

/// What `rewind` did.
pub struct Rewound {
    /// The highest tick that could come again, if the counter was ahead at all.
    pub from: Option<Tick>,
    pub floor_lowered: bool,
    pub lsn: Lsn,
}

impl<W: Word, L: Ledger> Account<'_, W, L> {
    /// The tick that the counter continues from: its last one, or higher where a restart, a
    /// restore or `setval` has left a sequence above what we wrote to it.
    pub fn position(&self) -> Tick {
        self.position_given(self.ledger.own_ms().unwrap_or(0), self.ledger.floor_ms())
    }

    fn position_given(&self, own_ms: i64, floor_ms: i64) -> Tick {
        let moved_ms = if own_ms > get(&self.counter.written_ms) { own_ms } else { 0 };
        let last = self.counter.last();
        last.max(Tick::new(moved_ms.max(self.floor.start_ms(floor_ms)), last.number()))
    }

    /// Brings the counter to its position, and revokes a lease that its sequence no longer covers.
    pub fn resume(&self) {
        let (own_ms, floor_ms) = (self.ledger.own_ms().unwrap_or(0), self.ledger.floor_ms());
        self.counter.raise(self.position_given(own_ms, floor_ms));
        lift(&self.counter.written_ms, own_ms);
        set(&self.floor.start_ms, self.floor.start_ms(floor_ms));
        lift(&self.floor.written_ms, floor_ms);

        let covered_ms = if self.counter.on_floor.load(Relaxed) { floor_ms } else { own_ms };
        if covered_ms < self.counter.lease().ceiling_ms {
            self.counter.revoke();
        }
    }

    /// Writes a ceiling above the next ticks. The caller publishes it.
    pub fn renew(&mut self, now_ms: i64, reach_ms: i64) -> Lease {
        self.resume();
        let wanted_ms =
            (self.counter.last().unix_ms().max(now_ms) + LEASE_MS).max(now_ms + reach_ms);
        // A backend may still be acting on the old ceiling, so the new record must cover it too.
        let ceiling_ms = wanted_ms.max(get(&self.counter.written_ms)).min(Tick::END_MS);

        let mut lsn = self.ledger.raise_own(ceiling_ms);
        lift(&self.counter.written_ms, ceiling_ms);
        let on_floor = !self.ledger.own_is_committed();
        if on_floor {
            lsn = self.ledger.raise_floor(ceiling_ms);
            lift(&self.floor.written_ms, ceiling_ms);
        }
        self.counter.on_floor.store(on_floor, Relaxed);
        Lease { ceiling_ms, lsn }
    }

    /// Whether the counter was advanced far ahead before it had a committed sequence. A lease on
    /// the floor would then take every other counter there too, at the next restart.
    pub fn would_drag_floor(&self, now_ms: i64, policy: Policy) -> bool {
        !self.ledger.own_is_committed()
            && policy.is_clock_behind(self.position().unix_ms(), now_ms.max(self.ledger.floor_ms()))
    }

    /// A lease on its own uncommitted sequence alone, which only this transaction may use.
    pub fn renew_privately(&mut self) -> Lease {
        self.resume();
        let ceiling_ms = (self.counter.last().unix_ms() + LEASE_MS).min(Tick::END_MS);
        let lsn = self.ledger.raise_own(ceiling_ms);
        lift(&self.counter.written_ms, ceiling_ms);
        Lease { ceiling_ms, lsn }
    }

    /// Whether `rewind` would lower where cold counters start, which may be all that covers one.
    pub fn rewind_would_lower_start(&self, now_ms: i64, policy: Policy) -> bool {
        let floor_ms = self.ledger.floor_ms();
        policy.is_clock_behind(floor_ms, now_ms) && self.floor.start_ms(floor_ms) > now_ms
    }

    /// Puts every later tick above `past`. It needs a sequence of its own, and leaves the floor
    /// alone, so that a shard sent far ahead does not take the others with it.
    pub fn advance(&mut self, past: Tick) -> Lsn {
        self.resume();
        let ceiling_ms = past.unix_ms() + 1;
        let lsn = self.ledger.raise_own(ceiling_ms);
        lift(&self.counter.written_ms, ceiling_ms.min(Tick::END_MS));
        self.counter.raise(past);
        lsn
    }

    /// Brings the counter back to the clock, if the clock is behind it. A floor that is ahead would
    /// undo that at the next restart, so it comes down too, as far as the `counters` on it allow.
    pub fn rewind<'c>(
        &mut self,
        now_ms: i64,
        policy: Policy,
        counters: impl Iterator<Item = &'c Counter<W>>,
    ) -> Rewound
    where
        W: 'c,
    {
        self.resume();
        let mut rewound = Rewound { from: None, floor_lowered: false, lsn: 0 };
        if policy.is_clock_behind(self.counter.last().unix_ms(), now_ms) {
            rewound.from = Some(self.counter.rewind(Tick::new(now_ms, 0)));
            rewound.lsn = self.ledger.reset_own(now_ms);
            set(&self.counter.written_ms, now_ms);
            self.counter.on_floor.store(false, Relaxed);
        }
        let floor_ms = self.ledger.floor_ms();
        if policy.is_clock_behind(floor_ms, now_ms) {
            let on_floor = counters.filter(|counter| counter.on_floor.load(Relaxed));
            let needed_ms = on_floor
                .map(|counter| get(&counter.written_ms))
                .fold(now_ms, i64::max)
                .min(floor_ms);
            rewound.floor_lowered = needed_ms < floor_ms || now_ms < get(&self.floor.start_ms);
            rewound.lsn = self.ledger.reset_floor(needed_ms);
            set(&self.floor.written_ms, needed_ms);
            set(&self.floor.start_ms, get(&self.floor.start_ms).min(now_ms));
        }
        rewound
    }
}
