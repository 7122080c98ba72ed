//! What this backend's transaction holds and remembers.

use std::cell::Cell;
use std::collections::BTreeSet;

use pgrx::pg_sys::{self, Oid};
use shardid::counter::key::CounterKey;
use shardid::counter::transaction::Transaction;

use crate::pg::local::BackendLocal;
use crate::pg::lock;
use crate::shmem::area::Area;

/// The lock that a transaction holds on the floor sequence. Either keeps the extension from being
/// dropped. `shardid.release` waits for the holders of the second.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum LockLevel {
    None,
    Reading,
    Issuing,
}

struct State {
    held: Cell<(LockLevel, Oid)>,
    /// Up to which level the hot path may run without looking again.
    admitted: Cell<LockLevel>,
    warned: Cell<bool>,
    transaction: Transaction,
}

static STATE: BackendLocal<State> = BackendLocal::new(State {
    held: Cell::new((LockLevel::None, Oid::INVALID)),
    admitted: Cell::new(LockLevel::None),
    warned: Cell::new(false),
    transaction: Transaction::new(),
});

#[inline]
pub fn current() -> &'static Transaction {
    &STATE.transaction
}

/// Returns the counters whose first use was rolled back.
#[inline]
pub fn end() -> Option<BTreeSet<CounterKey>> {
    STATE.held.set((LockLevel::None, Oid::INVALID));
    STATE.admitted.set(LockLevel::None);
    STATE.warned.set(false);
    STATE.transaction.reset()
}

pub fn hold(level: LockLevel, floor: Oid, area: Area) {
    let (held, held_floor) = STATE.held.get();
    if held < level || held_floor != floor {
        let issuing = level == LockLevel::Issuing;
        let mode = if issuing { area.issuer_lock } else { pg_sys::AccessShareLock };
        lock::relation_for_transaction(floor, mode);
        STATE.held.set((level, floor));
    }
}

pub fn admit(level: LockLevel) {
    STATE.admitted.set(level);
}

#[inline]
pub fn is_admitted(level: LockLevel) -> bool {
    STATE.admitted.get() >= level
}

/// True once a transaction, so that a clock step under thousands of shards is not thousands of warnings.
pub fn may_warn() -> bool {
    !STATE.warned.replace(true)
}
