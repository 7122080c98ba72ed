//! What backends share in memory, and the order of the atomic steps on it. The fields and their
//! meaning are part of the format of shared memory.

use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::tick::Tick;

/// A position in the write-ahead log.
pub type Lsn = u64;

/// An atomic word: the standard library's in the server, and loom's under test.
pub trait Word {
    fn load(&self, order: Ordering) -> u64;
    fn store(&self, value: u64, order: Ordering);
    fn replace(&self, old: u64, new: u64, order: Ordering) -> bool;
}

impl Word for AtomicU64 {
    #[inline]
    fn load(&self, order: Ordering) -> u64 {
        self.load(order)
    }

    #[inline]
    fn store(&self, value: u64, order: Ordering) {
        self.store(value, order);
    }

    #[inline]
    fn replace(&self, old: u64, new: u64, order: Ordering) -> bool {
        self.compare_exchange(old, new, order, Relaxed).is_ok()
    }
}

/// Ticks in milliseconds below `ceiling_ms` may be handed out, and are safe once `lsn` is flushed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lease {
    pub ceiling_ms: i64,
    pub lsn: Lsn,
}

/// A Unix millisecond that only the holder of the database's lock writes.
#[derive(Default)]
#[repr(transparent)]
pub(super) struct LockedMs(AtomicU64);

impl LockedMs {
    pub fn get(&self) -> i64 {
        self.0.load(Relaxed).cast_signed()
    }

    pub fn set(&self, unix_ms: i64) {
        self.0.store(unix_ms.cast_unsigned(), Relaxed);
    }

    pub fn lift(&self, unix_ms: i64) {
        self.set(self.get().max(unix_ms));
    }
}

/// What a database remembers of its floor. All zeroes is cold.
#[derive(Default)]
#[repr(C)]
pub struct Floor {
    /// Where counters start. It ignores our own writes, or shards would push each other ahead.
    pub(super) start_ms: LockedMs,
    pub(super) written_ms: LockedMs,
}

impl Floor {
    /// Whether no counter has been resumed since the server started. A standby resumes none.
    pub(super) fn is_cold(&self) -> bool {
        self.written_ms.get() == 0
    }

    pub(super) fn forget(&self) {
        self.start_ms.set(0);
        self.written_ms.set(0);
    }

    /// Where counters start, given what the floor's sequences hold.
    pub(super) fn start_given(&self, stored_ms: i64) -> i64 {
        let moved = stored_ms > self.written_ms.get();
        if moved { stored_ms } else { self.start_ms.get() }
    }
}

/// All zeroes is a cold counter. Ticks are taken without a lock. Whatever else changes the
/// counter runs under the database's lock, and says so.
#[derive(Default)]
#[repr(C)]
pub struct Counter<W = AtomicU64> {
    last: W,
    ceiling_ms: W,
    lease_lsn: W,
    revocations: W,
    /// The highest ceiling written for this counter. A sequence above it was moved by someone else.
    pub(super) written_ms: LockedMs,
    /// Whether the latest lease rests on the floor, for want of a committed sequence of its own.
    pub(super) on_floor: AtomicBool,
    /// Whether the present episode of the clock being behind has been reported.
    pub(super) warned: AtomicBool,
}

impl<W: Word> Counter<W> {
    /// Acquire pairs with `rewind`: who sees the lowered tick also sees the revoked ceiling.
    #[inline]
    pub fn last(&self) -> Tick {
        Tick(self.last.load(Acquire))
    }

    /// Call this after `last`. Acquire pairs with `publish`: the LSN is the ceiling's or a later one.
    #[inline]
    pub fn lease(&self) -> Lease {
        let ceiling_ms = self.ceiling_ms.load(Acquire).cast_signed();
        Lease { ceiling_ms, lsn: self.lease_lsn.load(Relaxed) }
    }

    pub fn has_been_used(&self) -> bool {
        self.written_ms.get() > 0
    }

    /// Takes `next`, unless someone has moved the counter from `last`.
    #[inline]
    pub fn take(&self, last: Tick, next: Tick) -> bool {
        self.last.replace(last.0, next.0, AcqRel)
    }

    /// Under the lock. Never lowers the counter.
    pub fn raise(&self, tick: Tick) {
        self.change(|last| last.max(tick));
    }

    /// Under the lock. Returns the highest tick that was taken.
    pub fn rewind(&self, tick: Tick) -> Tick {
        self.revoke();
        self.change(|_| tick)
    }

    fn change(&self, to: impl Fn(Tick) -> Tick) -> Tick {
        loop {
            let last = self.last();
            if self.take(last, to(last)) {
                return last;
            }
        }
    }

    /// Read this before the fence. Acquire pairs with `revoke`, which follows the fence's commit.
    pub fn revocations(&self) -> u64 {
        self.revocations.load(Acquire)
    }

    /// Under the lock. Sends every backend to renew, and voids the renewals that are under way.
    pub fn revoke(&self) {
        self.ceiling_ms.store(0, Release);
        self.revocations.store(self.revocations().wrapping_add(1), Release);
    }

    /// Under the lock. A renewal that began before a revocation may have missed a fence, so it is dropped.
    pub fn publish(&self, lease: Lease, revocations_seen: u64) {
        if self.revocations() == revocations_seen {
            // The LSN goes first: no tick is taken under a ceiling without the record that covers it.
            self.lease_lsn.store(lease.lsn, Relaxed);
            self.ceiling_ms.store(lease.ceiling_ms.cast_unsigned(), Release);
        }
    }

    /// Under the lock, while nobody takes ticks. Makes the counter as cold as a restart does.
    pub fn forget(&self) {
        self.rewind(Tick::default());
        self.written_ms.set(0);
        self.on_floor.store(false, Relaxed);
    }
}
