//! What kind of transaction this is.

use std::ffi::CStr;

use pgrx::pg_sys;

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
