//! Preloaded into a server, this gives it the clock in the file that `SHARDID_CLOCK` names.
//!
//! PostgreSQL reads the clock in signal handlers. That rules out libfaketime, which calls `fopen`
//! and `malloc` to follow a clock that moves, and so now and then hangs or corrupts a backend.

use std::ffi::c_void;
use std::sync::LazyLock;

use harness::{Clock, from_script};
use libc::{c_int, time_t, timeval};

/// The postmaster reads it before it sets a signal handler, and its children inherit the mapping.
static CLOCK: LazyLock<Clock> = LazyLock::new(|| Clock::open(&from_script("SHARDID_CLOCK")));

#[unsafe(no_mangle)]
extern "C" fn gettimeofday(out: Option<&mut timeval>, _zone: *mut c_void) -> c_int {
    let now = CLOCK.now();
    if let Some(out) = out {
        *out = timeval { tv_sec: now.div_euclid(1_000_000), tv_usec: now.rem_euclid(1_000_000) };
    }
    0
}

#[unsafe(no_mangle)]
extern "C" fn time(out: Option<&mut time_t>) -> time_t {
    let now = CLOCK.now().div_euclid(1_000_000);
    if let Some(out) = out {
        *out = now;
    }
    now
}
