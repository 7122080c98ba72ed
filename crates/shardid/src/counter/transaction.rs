//! What a transaction remembers until it ends. A savepoint undoes none of it: an ID outlives the
//! savepoint that it was taken in.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use super::key::CounterKey;
use super::shared::Lsn;
use crate::shard::Shard;

/// Each new sequence holds two locks to the end, and the lock table allows for 64 a transaction.
const CREATION_BUDGET: u32 = 32;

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

#[derive(Default)]
pub struct Transaction {
    lsn: Cell<Lsn>,
    creations: Cell<u32>,
    checks: RefCell<BTreeSet<PreCommitCheck>>,
}

impl Transaction {
    pub const fn new() -> Self {
        Self { lsn: Cell::new(0), creations: Cell::new(0), checks: RefCell::new(BTreeSet::new()) }
    }

    /// Makes this the state of the backend's next transaction.
    #[inline]
    pub fn reset(&self) {
        self.lsn.set(0);
        self.creations.set(0);
        if self.has_checks() {
            self.checks.take();
        }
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

    /// Whether the transaction may try to create one more sequence.
    pub fn spend_creation(&self) -> bool {
        self.creations.replace(self.creations.get().saturating_add(1)) < CREATION_BUDGET
    }

    pub(super) fn check_before_commit(&self, check: PreCommitCheck) {
        self.checks.borrow_mut().insert(check);
    }

    #[inline]
    pub fn has_checks(&self) -> bool {
        !self.checks.borrow().is_empty()
    }

    pub(super) fn take_checks(&self) -> BTreeSet<PreCommitCheck> {
        self.checks.take()
    }
}
