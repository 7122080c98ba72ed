//! Keeping a counter under what its sequences hold. Everything here runs under the database's lock.

use std::sync::atomic::Ordering::Relaxed;

use super::key::CounterKey;
use super::marks::reached;
use super::policy::{LEASE_MS, Policy};
use super::server::{LockedDatabase, Sequence, Server};
use super::shared::{Counter, Lease, Lsn, Word};
use super::store::{CeilingStore, CreatePolicy, Written};
use super::tick::Tick;
use crate::error::{Error, Kind, Result};
use crate::time::iso;

/// One counter with its sequences, while its database is locked.
pub struct LockedCounter<'a, W, S, D> {
    pub counter: &'a Counter<W>,
    pub store: &'a CeilingStore<S>,
    pub database: D,
}

/// One counter with its sequences open, before its database is locked.
pub struct OpenCounter<'a, V: Server> {
    server: &'a V,
    pub counter: &'a Counter<V::Word>,
    pub store: CeilingStore<V::Sequence>,
}

impl<'a, V: Server> OpenCounter<'a, V> {
    pub fn find(server: &'a V, key: CounterKey, policy: CreatePolicy) -> Result<Self> {
        Self::new(server, key, server.counter(key)?, policy)
    }

    pub fn new(
        server: &'a V,
        key: CounterKey,
        counter: &'a Counter<V::Word>,
        policy: CreatePolicy,
    ) -> Result<Self> {
        Ok(Self { server, counter, store: CeilingStore::open(server, key, policy)? })
    }

    pub fn lock(&self) -> LockedCounter<'_, V::Word, V::Sequence, impl LockedDatabase<V::Word>> {
        LockedCounter { counter: self.counter, store: &self.store, database: self.server.lock() }
    }
}

/// What `rewind` did.
pub struct Rewound {
    /// The millisecond that it went back to.
    pub now_ms: i64,
    /// The highest tick that could come again, if the counter was ahead at all.
    pub from: Option<Tick>,
    pub floor_lowered: bool,
    pub lsn: Lsn,
}

impl<W: Word, S: Sequence, D: LockedDatabase<W>> LockedCounter<'_, W, S, D> {
    /// The tick that the counter continues from: its last one, or higher where a restart, a
    /// restore or `setval` has left a sequence above what we wrote to it.
    pub fn position(&self) -> Tick {
        self.position_given(self.store.own_ms().unwrap_or(0), self.store.floor_ms())
    }

    fn position_given(&self, own_ms: i64, floor_ms: i64) -> Tick {
        let moved_ms = if own_ms > self.counter.written_ms.get() { own_ms } else { 0 };
        let last = self.counter.last();
        last.max(Tick::new(
            moved_ms.max(self.database.floor().start_given(floor_ms)),
            last.number(),
        ))
    }

    /// Brings the counter to its position, and revokes a lease that its sequence no longer covers.
    pub fn resume(&self) {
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
    }

    /// Writes a ceiling above the next ticks, where it outlasts this transaction. The caller publishes it.
    pub fn renew(&self, now_ms: i64, reach_ms: i64) -> Result<Lease> {
        self.resume();
        let wanted_ms =
            (self.counter.last().unix_ms().max(now_ms) + LEASE_MS).max(now_ms + reach_ms);
        // A backend may still be acting on the old ceiling, so the new record must cover it too.
        let ceiling_ms = wanted_ms.max(self.counter.written_ms.get()).min(Tick::END_MS);
        self.lease(ceiling_ms, self.write_lasting(ceiling_ms))
    }

    /// Makes the ceiling of a private lease outlast this transaction. It goes no further, though
    /// another transaction may have sent the counter far ahead since.
    pub fn cover(&self, ceiling_ms: i64) -> Lsn {
        self.resume();
        self.write_lasting(ceiling_ms).lsn
    }

    fn write_lasting(&self, ceiling_ms: i64) -> Written {
        let mut written = self.raise_own(ceiling_ms);
        let on_floor = !self.store.own_is_committed();
        if on_floor {
            reached("a lease on the floor");
            let floor_ms = ceiling_ms.max(self.store.floor_ms());
            written = self.store.write_floor(|old_ms| old_ms.max(floor_ms));
            self.database.floor().written_ms.lift(ceiling_ms);
        }
        self.counter.on_floor.store(on_floor, Relaxed);
        written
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
        !self.store.own_is_committed()
            && policy.is_clock_behind(self.position().unix_ms(), now_ms.max(self.store.floor_ms()))
    }

    /// Puts every later tick above `past`. It needs a sequence of its own, and leaves the floor
    /// alone, so that a shard sent far ahead does not take the others with it.
    pub fn advance(&self, past: Tick) -> Lsn {
        self.resume();
        let lsn = self.raise_own(past.unix_ms() + 1).lsn;
        self.counter.raise(past);
        lsn
    }

    /// Whether `rewind` would lower where cold counters start, which may be all that covers one.
    pub fn rewind_would_lower_start(&self, now_ms: i64, policy: Policy) -> bool {
        let floor_ms = self.store.floor_ms();
        policy.is_clock_behind(floor_ms, now_ms)
            && self.database.floor().start_given(floor_ms) > now_ms
    }

    /// Brings the counter back to the clock, if the clock is behind it. A floor that is ahead would
    /// undo that at the next restart, so it comes down too, as far as the counters on it allow.
    pub fn rewind(&self, now_ms: i64, policy: Policy) -> Rewound {
        self.resume();
        let mut rewound = Rewound { now_ms, from: None, floor_lowered: false, lsn: 0 };
        if policy.is_clock_behind(self.counter.last().unix_ms(), now_ms) {
            reached("a counter is rewound");
            rewound.from = Some(self.counter.rewind(Tick::new(now_ms, 0)));
            rewound.lsn = self.store.write_own(|_| now_ms).lsn;
            self.counter.written_ms.set(now_ms);
            // A rollback would leave its earlier IDs with nothing but the floor.
            self.counter.on_floor.store(!self.store.own_is_committed(), Relaxed);
        }
        let (floor, floor_ms) = (self.database.floor(), self.store.floor_ms());
        if policy.is_clock_behind(floor_ms, now_ms) {
            reached("the floor is rewound");
            let needed_ms = (self.database.counters())
                .filter(|(_, counter)| counter.on_floor.load(Relaxed))
                .map(|(_, counter)| counter.written_ms.get())
                .fold(now_ms, i64::max)
                .min(floor_ms);
            rewound.floor_lowered = needed_ms < floor_ms || now_ms < floor.start_ms.get();
            rewound.lsn = self.store.write_floor(|_| needed_ms).lsn;
            floor.written_ms.set(needed_ms);
            floor.start_ms.set(floor.start_ms.get().min(now_ms));
        }
        rewound
    }
}
