//! What a transaction remembers until it ends. A savepoint undoes none of it but the private
//! leases: an ID outlives the savepoint that it was taken in.

use std::cell::{Cell, RefCell, RefMut};
use std::collections::{BTreeMap, BTreeSet};

use super::key::CounterKey;
use super::shared::{Lease, Lsn};
use crate::shard::Shard;

/// Each new sequence holds two locks to the end, and the lock table allows for 64 a transaction.
const CREATION_BUDGET: usize = 32;

/// What a transaction did on the strength of its own uncommitted work. A savepoint may undo that
/// work, or a `PREPARE` may leave it invisible, so it is looked at again before the end.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum PreCommitCheck {
    /// IDs were allowed by this transaction's own `shardid.adopt`.
    Adoption { shard: Shard, generation: i64 },
    /// IDs below the ceiling are covered only by a sequence that this transaction created.
    LeaseOnNewSequence { key: CounterKey, ceiling_ms: i64 },
    /// An advance is recorded only in such a sequence.
    AdvanceOfNewSequence(CounterKey),
}

/// A lease that other backends may not share. It lasts until the counter's next revocation.
#[derive(Clone, Copy)]
pub(super) struct PrivateLease {
    pub lease: Lease,
    pub revocations: u64,
    /// It is written only to a sequence that this transaction created.
    pub on_new_sequence: bool,
}

/// What only a transaction out of the ordinary has.
#[derive(Default)]
pub(super) struct Pending {
    pub checks: BTreeSet<PreCommitCheck>,
    /// The counters that it found without a sequence, as far as the budget goes.
    pub first_uses: BTreeSet<CounterKey>,
    pub private_leases: BTreeMap<CounterKey, PrivateLease>,
    /// How many sequences its advances have created.
    pub creations: usize,
}

#[derive(Default)]
pub struct Transaction {
    lsn: Cell<Lsn>,
    pending: RefCell<Option<Pending>>,
    /// The database was at its bound on sequences. Counting them is slow, so this outlasts `reset`.
    pub found_no_room: Cell<bool>,
}

impl Transaction {
    pub const fn new() -> Self {
        Self { lsn: Cell::new(0), pending: RefCell::new(None), found_no_room: Cell::new(false) }
    }

    /// Makes this the state of the backend's next transaction. After a rollback, it returns the
    /// counters that the backend must check again, so that their next use is a first use too.
    #[inline]
    pub fn reset(&self) -> Option<BTreeSet<CounterKey>> {
        self.lsn.set(0);
        self.has_pending().then(|| self.take_pending().first_uses)
    }

    /// Keeps the transaction from committing before the log is safe up to `lsn`.
    #[inline]
    pub fn depend_on(&self, lsn: Lsn) {
        if lsn > self.lsn.get() {
            self.lsn.set(lsn);
        }
    }

    #[inline]
    pub(super) fn lsn(&self) -> Lsn {
        self.lsn.get()
    }

    #[inline]
    pub fn has_pending(&self) -> bool {
        self.pending.borrow().is_some()
    }

    #[cold]
    pub(super) fn take_pending(&self) -> Pending {
        self.pending.take().unwrap_or_default()
    }

    fn pending(&self) -> RefMut<'_, Pending> {
        RefMut::map(self.pending.borrow_mut(), Option::get_or_insert_default)
    }

    pub(super) fn check_before_commit(&self, check: PreCommitCheck) {
        self.pending().checks.insert(check);
    }

    pub(super) fn note_first_use(&self, key: CounterKey) {
        let first_uses = &mut self.pending().first_uses;
        if first_uses.len() < CREATION_BUDGET {
            first_uses.insert(key);
        }
    }

    pub(super) fn note_creation(&self) {
        self.pending().creations += 1;
    }

    pub(super) fn creations(&self) -> usize {
        self.pending.borrow().as_ref().map_or(0, |pending| pending.creations)
    }

    pub(super) fn keep_private_lease(&self, key: CounterKey, lease: PrivateLease) {
        self.pending().private_leases.insert(key, lease);
    }

    pub(super) fn private_lease(&self, key: CounterKey) -> Option<PrivateLease> {
        self.pending.borrow().as_ref()?.private_leases.get(&key).copied()
    }

    /// For when the adoption or the sequence behind one may be gone, as after a savepoint.
    pub fn drop_private_leases(&self) {
        if let Some(pending) = &mut *self.pending.borrow_mut() {
            pending.private_leases.clear();
        }
    }
}
