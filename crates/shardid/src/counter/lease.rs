//! Keeping a counter under what its sequences hold. Everything here runs under the database's lock.

use std::sync::atomic::Ordering::Relaxed;

use super::marks::reached;
use super::policy::{LEASE_MS, Policy};
use super::server::{LockedDatabase, Sequence};
use super::shared::{Counter, Lease, Lsn, Word};
use super::store::{CeilingStore, Written};
use super::tick::Tick;
use crate::error::{Error, Kind, Result};
use crate::time::iso;

/// One counter with its sequences, while its database is locked.
pub struct LockedCounter<'a, W, S, D> {
    pub counter: &'a Counter<W>,
    pub store: &'a CeilingStore<S>,
    pub database: D,
}

impl<W: Word, S: Sequence, D: LockedDatabase<W>> LockedCounter<'_, W, S, D> {
    /// The tick that the counter continues from: its last one, or higher where a restart, a
    /// restore or `setval` has left a sequence above what we wrote to it.
    pub fn position(&self) -> Tick {
        self.position_given(self.store.own_ms().unwrap_or(0), self.store.floor_ms())
    }

    fn position_given(&self, own_ms: i64, floor_ms: i64) -> Tick {
        let own = self.own_position(own_ms);
        own.max(Tick::new(self.database.floor().start_given(floor_ms), own.number()))
    }

    fn own_position(&self, own_ms: i64) -> Tick {
        let moved_ms = if own_ms > self.counter.written_ms.get() { own_ms } else { 0 };
        let last = self.counter.last();
        last.max(Tick::new(moved_ms, last.number()))
    }

    /// Brings the counter to its position, and revokes a lease that its sequence no longer covers.
    /// Returns what the floor holds.
    pub fn resume(&self) -> i64 {
        let (own_ms, floor_ms) = (self.store.own_ms().unwrap_or(0), self.store.floor_ms());
        let floor = self.database.floor();
        self.counter.raise(self.position_given(own_ms, floor_ms));
        self.counter.written_ms.lift(own_ms);
        floor.start_ms.set(floor.start_given(floor_ms));
        floor.written_ms.lift(floor_ms);

        let covered_ms = if self.counter.on_floor.load(Relaxed) { floor_ms } else { own_ms };
        if covered_ms < self.counter.lease().ceiling_ms {
            self.counter.revoke();
        }
        floor_ms
    }

    /// Writes a ceiling above the next ticks, where it outlasts this transaction. The caller publishes it.
    pub fn renew(&self, now_ms: i64, reach_ms: i64) -> Result<Lease> {
        let floor_ms = self.resume();
        // A backend may still be acting on the old ceiling, so the new record must cover it too.
        let least_ms = (self.counter.last().unix_ms().max(now_ms) + LEASE_MS)
            .max(self.counter.written_ms.get());
        let mut ceiling_ms = least_ms.max(now_ms + reach_ms).min(Tick::END_MS);
        // Thousands of quiet shards then share one record, and its flush.
        if !self.store.has_own() && (least_ms..ceiling_ms).contains(&floor_ms) {
            reached("a lease ends where the floor is");
            ceiling_ms = floor_ms;
        }
        self.lease(ceiling_ms, self.write_lasting(ceiling_ms, floor_ms))
    }

    /// Makes a ceiling outlast this transaction, on the floor if need be. It goes no further, though
    /// another transaction may have sent the counter far ahead.
    pub fn cover(&self, ceiling_ms: i64) -> Lsn {
        self.write_lasting(ceiling_ms, self.resume()).lsn
    }

    fn write_lasting(&self, ceiling_ms: i64, floor_ms: i64) -> Written {
        // A counter that leaves the floor takes its earlier leases along.
        let mut written = self.raise_own(ceiling_ms.max(self.counter.written_ms.get()));
        let on_floor = !self.store.own_is_committed();
        if on_floor {
            reached("a lease on the floor");
            written = self.store.write_floor(|old_ms| old_ms.max(floor_ms).max(ceiling_ms));
            self.database.floor().written_ms.lift(ceiling_ms);
        }
        self.counter.on_floor.store(on_floor, Relaxed);
        written
    }

    /// Brings sequences that were just created up to what the floor holds for this counter.
    pub fn fill_new_sequences(&self) {
        let floor_ms = self.resume();
        self.raise_own(self.counter.written_ms.get());
        self.store.write_floor(|old_ms| old_ms.max(floor_ms));
    }

    /// A lease on its own uncommitted sequence alone, which only this transaction may use.
    pub fn renew_privately(&self) -> Result<Lease> {
        self.resume();
        let ceiling_ms = (self.counter.last().unix_ms() + LEASE_MS).min(Tick::END_MS);
        self.lease(ceiling_ms, self.raise_own(ceiling_ms))
    }

    /// Every lease is made here, where it is held to [the invariant](super).
    fn lease(&self, ceiling_ms: i64, written: Written) -> Result<Lease> {
        let needed_ms = ceiling_ms.max(self.counter.lease().ceiling_ms);
        if written.unix_ms.is_some_and(|written_ms| written_ms >= needed_ms) {
            return Ok(Lease { ceiling_ms, lsn: written.lsn });
        }
        Err(Error::new(Kind::Internal, format!("no sequence covers IDs up to {}", iso(needed_ms)))
            .hint("This is a bug in pg_shardid. No ID was made."))
    }

    fn raise_own(&self, ceiling_ms: i64) -> Written {
        let written = self.store.write_own(|old_ms| old_ms.max(ceiling_ms));
        self.counter.written_ms.lift(ceiling_ms.min(Tick::END_MS));
        written
    }

    /// Whether the counter was advanced far ahead before it had a committed sequence. A lease on
    /// the floor would then take every other counter there too, at the next restart.
    pub fn would_drag_floor(&self, now_ms: i64, policy: Policy) -> bool {
        if self.store.own_is_committed() {
            return false;
        }
        // Where the floor has put the counter, it drags nothing.
        let ahead_ms = self.own_position(self.store.own_ms().unwrap_or(0)).unix_ms();
        policy.is_clock_behind(ahead_ms, now_ms)
            && policy.is_clock_behind(ahead_ms, self.store.floor_ms())
    }

    /// Puts every later tick above `past`. With a sequence of its own it leaves the floor alone, so
    /// that a shard sent far ahead does not take the others with it.
    pub fn advance(&self, past: Tick) -> Lsn {
        let (floor_ms, ceiling_ms) = (self.resume(), (past.unix_ms() + 1).min(Tick::END_MS));
        let written = match self.store.has_own() {
            true => self.raise_own(ceiling_ms),
            false => self.write_lasting(ceiling_ms, floor_ms),
        };
        self.counter.raise(past);
        written.lsn
    }

    /// Moves a cold counter that has a sequence, and leaves the floor cold.
    pub(super) fn start_at(&self, unix_ms: i64) {
        self.raise_own(unix_ms.min(Tick::END_MS));
        self.counter.raise(Tick::new(unix_ms, 0));
    }

    /// Makes every counter, known or not, continue from `unix_ms` or later.
    pub fn advance_floor(&self, unix_ms: i64) -> Lsn {
        self.resume();
        let (floor, unix_ms) = (self.database.floor(), unix_ms.min(Tick::END_MS));
        floor.start_ms.lift(unix_ms);
        floor.written_ms.lift(unix_ms);
        let lsn = self.store.write_floor(|old_ms| old_ms.max(unix_ms)).lsn;
        self.database.counters().for_each(|(_, counter)| counter.revoke());
        lsn
    }

    /// Where cold counters start, which may be all that covers one.
    pub fn start_ms(&self) -> i64 {
        self.database.floor().start_given(self.store.floor_ms())
    }

    /// Brings the counter back to the clock, if the clock is behind it. Returns the highest tick
    /// that could come again.
    pub fn rewind(&self, now_ms: i64, policy: Policy) -> Option<(Tick, Lsn)> {
        self.resume();
        policy.is_clock_behind(self.counter.last().unix_ms(), now_ms).then(|| {
            reached("a counter is rewound");
            let from = self.counter.rewind(Tick::new(now_ms, 0));
            self.counter.written_ms.set(now_ms);
            // A rollback would leave its earlier IDs with nothing but the floor.
            self.counter.on_floor.store(!self.store.own_is_committed(), Relaxed);
            (from, self.store.write_own(|_| now_ms).lsn)
        })
    }

    /// A floor that is ahead would undo a rewind at the next restart, so it comes down as far as
    /// the counters on it allow. The start comes down only if the clock is behind that too.
    pub fn rewind_floor(&self, now_ms: i64, policy: Policy) -> Lsn {
        let (floor, floor_ms) = (self.database.floor(), self.store.floor_ms());
        let start_ms = floor.start_given(floor_ms);
        if !policy.is_clock_behind(floor_ms.max(start_ms), now_ms) {
            return 0;
        }
        reached("the floor is rewound");
        let start_ms = if policy.is_clock_behind(start_ms, now_ms) { now_ms } else { start_ms };
        let needed_ms = (self.database.counters())
            .filter(|(_, counter)| counter.on_floor.load(Relaxed))
            .map(|(_, counter)| counter.written_ms.get())
            .fold(now_ms.max(start_ms), i64::max)
            .min(floor_ms);
        floor.written_ms.set(needed_ms);
        floor.start_ms.set(start_ms);
        self.store.write_floor(|_| needed_ms).lsn
    }
}
