//! SQL functions that run once a row. `#[pg_extern]` switches memory contexts and walks the
//! arguments through an iterator, which costs about as much as taking a tick.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use pgrx::pg_sys;
use shardid::{Layout, Result};

use super::report::or_raise;

/// The by-value arguments of a call.
#[derive(Clone, Copy)]
pub struct Arguments(pg_sys::FunctionCallInfo);

impl Arguments {
    /// `None` for null.
    #[inline(always)]
    pub fn bigint(self, index: usize) -> Option<i64> {
        // SAFETY: the call has `nargs` arguments.
        let arguments = unsafe { (*self.0).args.as_slice((*self.0).nargs as usize) };
        arguments
            .get(index)
            .filter(|argument| !argument.isnull)
            .map(|argument| argument.value.value() as i64)
    }

    #[inline(always)]
    pub fn layout(self, index: usize) -> Option<Layout> {
        self.bigint(index).map(|word| Layout::from_stored(word.cast_unsigned()))
    }
}

/// What `#[pg_guard]` does. Catching costs nothing until something unwinds, and only then is pgrx's
/// guard entered.
///
/// # Safety
/// The caller was called by PostgreSQL, and its frame has nothing to drop.
#[inline(always)]
pub unsafe fn guard<T>(body: impl FnOnce() -> T) -> T {
    #[cold]
    #[inline(never)]
    fn raise<T>(payload: Box<dyn Any + Send>) -> T {
        // SAFETY: the guard raises the error by a long jump, over frames that have nothing to drop.
        unsafe { pg_sys::panic::pgrx_extern_c_guard(|| resume_unwind(payload)) }
    }
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(raise)
}

/// # Safety
/// As for `guard`, and `call` is the call in progress.
#[inline(always)]
pub unsafe fn run(
    call: pg_sys::FunctionCallInfo,
    body: impl FnOnce(Arguments) -> Result<Option<i64>>,
) -> pg_sys::Datum {
    // SAFETY: the caller's promise.
    unsafe {
        guard(|| or_raise(|| body(Arguments(call)))).map_or_else(
            || {
                (*call).isnull = true;
                pg_sys::Datum::null()
            },
            Into::into,
        )
    }
}

/// Exports `$symbol` as a version 1 function that returns 8 bytes by value, or null. `$info` must be the
/// symbol with `pg_finfo_` in front.
macro_rules! row_function {
    ($symbol:ident, $info:ident, |$arguments:pat_param| $body:expr) => {
        #[allow(unsafe_code)]
        #[unsafe(no_mangle)]
        extern "C" fn $info() -> &'static pgrx::pg_sys::Pg_finfo_record {
            &pgrx::pg_sys::Pg_finfo_record { api_version: 1 }
        }

        #[allow(unsafe_code)]
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $symbol(
            call: pgrx::pg_sys::FunctionCallInfo,
        ) -> pgrx::pg_sys::Datum {
            #[inline(always)]
            fn body($arguments: $crate::pg::row_call::Arguments) -> shardid::Result<Option<i64>> {
                $body.map(Into::into)
            }
            // SAFETY: PostgreSQL passes the call.
            unsafe { $crate::pg::row_call::run(call, body) }
        }
    };
}

pub(crate) use row_function;
