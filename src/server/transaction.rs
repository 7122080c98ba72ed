//! What a transaction that takes IDs holds, and what it must wait for before it commits.

use std::cell::Cell;
use std::ffi::{CStr, c_void};

use pgrx::pg_sys::ffi::pg_guard_ffi_boundary;
use pgrx::pg_sys::{self, Oid, XactEvent};

use super::local::BackendLocal;
use super::report::or_raise;
use super::{durability, hot_call, settlement};
use crate::logic::counter::Lsn;

// Without the `sigsetjmp` that pg_sys puts around each call.
unsafe extern "C-unwind" {
    // SAFETY: it reads this backend's state, and raises no error.
    safe fn IsInParallelMode() -> bool;
    fn LockRelationOid(relation: Oid, mode: pg_sys::LOCKMODE);
}

/// Each new sequence holds two locks to the end, and the lock table allows for 64 a transaction.
const CREATION_BUDGET: u32 = 32;

/// The lock that a transaction holds on the floor sequence. Either keeps the extension from being
/// dropped. `shardid.release` waits for the holders of the second.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gate {
    None,
    Reading,
    Issuing,
}

struct State {
    held: Cell<(Gate, Oid)>,
    /// Up to which gate the hot path may run without looking again.
    admitted: Cell<Gate>,
    /// Subtransactions leave this alone: an ID outlives the savepoint that it was taken in.
    lease_lsn: Cell<Lsn>,
    creations: Cell<u32>,
    warned: Cell<bool>,
}

static STATE: BackendLocal<State> = BackendLocal::new(State {
    held: Cell::new((Gate::None, Oid::INVALID)),
    admitted: Cell::new(Gate::None),
    lease_lsn: Cell::new(0),
    creations: Cell::new(0),
    warned: Cell::new(false),
});

pub fn register() {
    // SAFETY: the callback lives as long as the library, which is never unloaded.
    unsafe { pg_sys::RegisterXactCallback(Some(on_event), std::ptr::null_mut()) };
}

/// It runs twice for every transaction of the backend, so it is guarded as a per-row function is.
extern "C-unwind" fn on_event(event: XactEvent::Type, _argument: *mut c_void) {
    // SAFETY: PostgreSQL is the caller, and this frame has nothing to drop.
    unsafe { hot_call::guard(|| handle(event)) }
}

#[inline(always)]
fn handle(event: XactEvent::Type) {
    match event {
        XactEvent::XACT_EVENT_PRE_COMMIT => {
            or_raise(|| settlement::settle(false));
            durability::secure(STATE.lease_lsn.get());
        }
        // PREPARE always flushes and replicates a record of its own, after all of ours.
        XactEvent::XACT_EVENT_PRE_PREPARE => or_raise(|| settlement::settle(true)),
        XactEvent::XACT_EVENT_PARALLEL_PRE_COMMIT => {}
        _ => {
            STATE.held.set((Gate::None, Oid::INVALID));
            STATE.admitted.set(Gate::None);
            STATE.lease_lsn.set(0);
            STATE.creations.set(0);
            STATE.warned.set(false);
            settlement::forget_transaction();
        }
    }
}

#[inline]
pub fn rely_on(lsn: Lsn) {
    if lsn > STATE.lease_lsn.get() {
        STATE.lease_lsn.set(lsn);
    }
}

pub fn hold(gate: Gate, floor: Oid) {
    // SAFETY: the boundary catches the long jump.
    unsafe { pg_guard_ffi_boundary(|| hold_unguarded(gate, floor)) }
}

/// # Safety
/// An error leaves by a long jump, so the frames above must have nothing to drop or to catch.
#[inline(always)]
pub unsafe fn hold_unguarded(gate: Gate, floor: Oid) {
    let (held, held_floor) = STATE.held.get();
    if held >= gate && held_floor == floor {
        return;
    }
    let mode =
        if gate == Gate::Issuing { pg_sys::RowExclusiveLock } else { pg_sys::AccessShareLock };
    // SAFETY: within a transaction. The top owner keeps the lock past a rolled-back savepoint,
    // as for `nextval`. After an error, the abort resets the current owner.
    unsafe {
        let owner = pg_sys::CurrentResourceOwner;
        pg_sys::CurrentResourceOwner = pg_sys::TopTransactionResourceOwner;
        LockRelationOid(floor, mode.cast_signed());
        pg_sys::CurrentResourceOwner = owner;
    }
    STATE.held.set((gate, floor));
}

/// Waits for the other transactions, open or prepared, that hold `Gate::Issuing` now.
pub fn wait_for_issuers(floor: Oid) {
    // SAFETY: the tag is that of a relation lock, fully set.
    unsafe {
        let tag = pg_sys::LOCKTAG {
            locktag_field1: pg_sys::MyDatabaseId.into(),
            locktag_field2: floor.into(),
            locktag_field3: 0,
            locktag_field4: 0,
            locktag_type: pg_sys::LockTagType::LOCKTAG_RELATION as u8,
            locktag_lockmethodid: pg_sys::DEFAULT_LOCKMETHOD as u8,
        };
        pg_sys::WaitForLockers(tag, pg_sys::ShareLock.cast_signed(), false);
    }
}

/// Whether neither `require_writable` nor `require_not_parallel` stands before the gate.
#[inline(always)]
pub fn may_pass(gate: Gate) -> bool {
    (gate < Gate::Issuing || !is_read_only()) && !IsInParallelMode()
}

pub fn admit(gate: Gate) {
    STATE.admitted.set(gate);
}

#[inline]
pub fn is_admitted(gate: Gate) -> bool {
    STATE.admitted.get() >= gate
}

/// In another extension's script, a new sequence would become a member of that extension.
pub fn may_create() -> bool {
    // SAFETY: a plain read of this backend's state.
    !is_read_only() && !unsafe { pg_sys::creating_extension }
}

/// Whether the transaction may try to create one more sequence.
pub fn spend_creation() -> bool {
    STATE.creations.replace(STATE.creations.get().saturating_add(1)) < CREATION_BUDGET
}

/// True once a transaction, so that a clock step under thousands of shards is not thousands of warnings.
pub fn may_warn() -> bool {
    !STATE.warned.replace(true)
}

#[inline]
pub fn is_read_only() -> bool {
    // SAFETY: a plain read of this backend's state. It is set on a standby too.
    unsafe { pg_sys::XactReadOnly }
}

pub fn is_on_standby() -> bool {
    // SAFETY: callable in any backend.
    unsafe { pg_sys::RecoveryInProgress() }
}

/// Fails as `nextval` does.
#[cold]
pub fn require_writable(command: &CStr) {
    // SAFETY: it only raises an error that names the command.
    unsafe { pg_sys::PreventCommandIfReadOnly(command.as_ptr()) };
    require_not_parallel(command);
}

/// A parallel worker could not tell the leader which leases the commit depends on.
pub fn require_not_parallel(command: &CStr) {
    // SAFETY: it only raises an error that names the command.
    unsafe { pg_sys::PreventCommandIfParallelMode(command.as_ptr()) };
}
