//! The wall clock, and waiting on the real one.

use std::time::{Duration, Instant};

use pgrx::pg_sys;

#[inline]
pub fn now_ms() -> i64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `now` is valid to write to, and every system has this clock.
    unsafe { libc::clock_gettime(libc::CLOCK_REALTIME, &raw mut now) };
    // The kernel keeps its clock within 300 years of 1970, far from any overflow.
    now.tv_sec.wrapping_mul(1000).wrapping_add(now.tv_nsec / 1_000_000)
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
