//! The wall clock, and waiting on the real one.

use std::mem::MaybeUninit;
use std::time::{Duration, Instant};

use pgrx::pg_sys;

/// The call that `clock_timestamp()` makes. It reaches the kernel's page in fewer steps than `clock_gettime`.
#[inline]
pub fn now_ms() -> i64 {
    let mut now = MaybeUninit::uninit();
    // SAFETY: given somewhere to write, it cannot fail.
    let now: libc::timeval = unsafe {
        libc::gettimeofday(now.as_mut_ptr(), std::ptr::null_mut());
        now.assume_init()
    };
    // The kernel keeps its clock within 300 years of 1970, far from any overflow.
    now.tv_sec.wrapping_mul(1000).wrapping_add((now.tv_usec as u32 / 1000).into())
}

/// Lets a millisecond of monotonic time pass, obeying cancel and `statement_timeout`.
pub fn pause() {
    let events = (pg_sys::WL_TIMEOUT | pg_sys::WL_EXIT_ON_PM_DEATH).cast_signed();
    let start = Instant::now();
    while start.elapsed() < Duration::from_millis(1) {
        // SAFETY: the backend's own latch, which is not even waited for.
        unsafe { pg_sys::WaitLatch(pg_sys::MyLatch, events, 1, pg_sys::PG_WAIT_EXTENSION) };
        pgrx::check_for_interrupts!();
    }
}
