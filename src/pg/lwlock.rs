//! Holding an LWLock for a scope.

use pgrx::pg_sys;

pub struct Held(*mut pg_sys::LWLock);

impl Held {
    /// # Safety
    /// `lock` is an initialised LWLock in shared memory that stays mapped.
    pub unsafe fn exclusive(lock: *mut pg_sys::LWLock) -> Self {
        // SAFETY: the caller's promise.
        unsafe { pg_sys::LWLockAcquire(lock, pg_sys::LWLockMode::LW_EXCLUSIVE) };
        Self(lock)
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        // An error has reset the interrupt count that a release would lower. The abort releases the lock.
        if !std::thread::panicking() {
            // SAFETY: we hold it.
            unsafe { pg_sys::LWLockRelease(self.0) };
        }
    }
}
