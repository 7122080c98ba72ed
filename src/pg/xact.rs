//! What kind of transaction this is, and work that may fail within it.

use std::ffi::CStr;
use std::panic::AssertUnwindSafe;
use std::ptr::null;

use pgrx::{PgTryBuilder, pg_sys};

use super::guc;

#[inline]
pub fn is_read_only() -> bool {
    // SAFETY: a plain read of this backend's state. It is set on a standby too.
    unsafe { pg_sys::XactReadOnly }
}

pub fn is_on_standby() -> bool {
    // SAFETY: callable in any backend. A standby's transactions are all read-only.
    is_read_only() && unsafe { pg_sys::RecoveryInProgress() }
}

pub fn is_in_extension_script() -> bool {
    // SAFETY: a plain read of this backend's state.
    unsafe { pg_sys::creating_extension }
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

/// Runs `work` just before a commit. If it fails, or waits for a lock for more than a moment, it is
/// undone and the commit goes on.
pub fn attempt(work: impl FnOnce()) {
    // SAFETY: each subtransaction is ended, and the caller's context and owner are put back. There
    // are two, since PostgreSQL asserts that the parent of one that rolls back is not committing.
    unsafe {
        let (context, owner) = (pg_sys::CurrentMemoryContext, pg_sys::CurrentResourceOwner);
        // A subtransaction cannot begin while the last command's catalog changes are unprocessed.
        pg_sys::CommandCounterIncrement();
        (0..2).for_each(|_| pg_sys::BeginInternalSubTransaction(null()));
        PgTryBuilder::new(AssertUnwindSafe(|| {
            // Writing a catalog needs a snapshot, and the last statement's is gone.
            pg_sys::PushActiveSnapshot(pg_sys::GetTransactionSnapshot());
            let nest_level = pg_sys::NewGUCNestLevel();
            guc::set_locally(c"lock_timeout", c"100ms");
            work();
            // A timeout may have struck just as its lock was granted.
            pgrx::check_for_interrupts!();
            pg_sys::AtEOXact_GUC(true, nest_level);
            pg_sys::PopActiveSnapshot();
            pg_sys::ReleaseCurrentSubTransaction();
        }))
        .catch_others(|_| pg_sys::RollbackAndReleaseCurrentSubTransaction())
        .execute();
        pg_sys::ReleaseCurrentSubTransaction();
        (pg_sys::CurrentMemoryContext, pg_sys::CurrentResourceOwner) = (context, owner);
    }
}
