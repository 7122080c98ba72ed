//! The callbacks at the end of each transaction and subtransaction.

use std::ffi::c_void;

use pgrx::pg_guard;
use pgrx::pg_sys::{self, SubTransactionId, SubXactEvent, XactEvent};
use shardid::counter::commit::{self, Ending};

use crate::backend::cache;
use crate::backend::transaction::{self, LockLevel};
use crate::pg::catalog::Installation;
use crate::pg::report::or_raise;
use crate::pg::row_call;
use crate::pg::wal::Wal;

pub fn register() {
    // SAFETY: the callbacks live as long as the library, which is never unloaded.
    unsafe {
        pg_sys::RegisterXactCallback(Some(on_event), std::ptr::null_mut());
        pg_sys::RegisterSubXactCallback(Some(on_subtransaction), std::ptr::null_mut());
    }
}

#[pg_guard]
extern "C-unwind" fn on_subtransaction(
    event: SubXactEvent::Type,
    _id: SubTransactionId,
    _parent: SubTransactionId,
    _argument: *mut c_void,
) {
    if event == SubXactEvent::SUBXACT_EVENT_ABORT_SUB {
        transaction::current().drop_private_leases();
    }
}

/// It runs twice for every transaction of the backend, so it is guarded as a per-row function is.
extern "C-unwind" fn on_event(event: XactEvent::Type, _argument: *mut c_void) {
    // SAFETY: PostgreSQL is the caller, and this frame has nothing to drop.
    unsafe { row_call::guard(|| handle(event)) }
}

#[inline(always)]
fn handle(event: XactEvent::Type) {
    match event {
        XactEvent::XACT_EVENT_PRE_COMMIT => {
            check(Ending::Commit);
            commit::make_durable(transaction::current(), &Wal);
        }
        XactEvent::XACT_EVENT_PRE_PREPARE => check(Ending::Prepare),
        XactEvent::XACT_EVENT_PARALLEL_PRE_COMMIT => {}
        _ => transaction::end().into_iter().flatten().for_each(cache::forget_check),
    }
}

#[inline(always)]
fn check(ending: Ending) {
    if transaction::current().has_pending() {
        check_pending(ending);
    }
}

#[cold]
fn check_pending(ending: Ending) {
    let find_server =
        || Installation::find().ok().map(|_| cache::enter(LockLevel::Reading)).transpose();
    or_raise(|| commit::check(transaction::current(), ending, find_server));
}
