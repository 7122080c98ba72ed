//! `shardid.shard_id`. It is text, since PostgreSQL reads the integer `010` as 8 and `5.5` as 6.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_void};

use pgrx::guc::{GucContext, GucRegistry, GucSetting};
use pgrx::pg_guard;
use pgrx::pg_sys::{self, AsPgCStr};
use shardid::internal::{Shard, quote, trim, whole_number};
use shardid::{Error, Kind, Result};

use super::citus;
use crate::pg::guc;
use crate::pg::local::BackendLocal;

static TYPED: GucSetting<Option<CString>> = GucSetting::<Option<CString>>::new(Some(c"-1"));
/// `TYPED` as read, or the reason that it could not be.
static READ: BackendLocal<Cell<Reading>> = BackendLocal::new(Cell::new(Ok(None)));
static DEFINED: BackendLocal<Cell<bool>> = BackendLocal::new(Cell::new(false));

type Reading = std::result::Result<Option<Shard>, &'static str>;

pub(super) fn define() {
    // SAFETY: the hooks are guarded.
    unsafe {
        GucRegistry::define_string_guc_with_hooks(
            c"shardid.shard_id",
            c"The shard of next_id() without arguments.",
            c"-1 leaves it unset.",
            &TYPED,
            GucContext::Userset,
            guc::FLAGS,
            Some(check_shard_id),
            Some(assign_shard_id),
            None,
        );
    }
    DEFINED.set(true);
}

/// # Safety
/// `value` is null or a C string.
unsafe fn read(value: *const c_char) -> Reading {
    // SAFETY: the caller's promise.
    let typed = if value.is_null() { c"" } else { unsafe { CStr::from_ptr(value) } };
    let typed = typed.to_string_lossy();
    let text = trim(&typed);
    if matches!(text, "" | "-1") {
        return Ok(None);
    }
    match whole_number(text).and_then(Shard::new) {
        None => Err("A shard is a whole number from 0 to 2147483647."),
        Some(shard) if text.starts_with('0') && shard.number() > 7 => {
            Err("It has a leading zero, which in a setting means octal. Write it without.")
        }
        shard => Ok(shard),
    }
}

#[pg_guard]
unsafe extern "C-unwind" fn check_shard_id(
    value: *mut *mut c_char,
    _extra: *mut *mut c_void,
    _source: pg_sys::GucSource::Type,
) -> bool {
    // SAFETY: PostgreSQL passes the proposed value, and reads the detail once we return.
    unsafe {
        match read(*value) {
            // A bad value from before the library was loaded is let in, to fail where it is used. Turned
            // down, it would leave the server's shard in force. A worker must take whatever its leader has.
            Err(cause) if DEFINED.get() && pg_sys::ParallelWorkerNumber < 0 => {
                pg_sys::GUC_check_errdetail_string = cause.as_pg_cstr();
                false
            }
            _ => true,
        }
    }
}

#[pg_guard]
unsafe extern "C-unwind" fn assign_shard_id(value: *const c_char, _extra: *mut c_void) {
    // SAFETY: PostgreSQL passes the new value.
    READ.set(unsafe { read(value) });
}

#[inline]
pub fn get() -> Result<i64> {
    match READ.get() {
        Ok(Some(shard)) => Ok(shard.number().into()),
        Ok(None) => citus::own_shard().ok_or_else(|| refusal(None)),
        Err(cause) => Err(refusal(Some(cause))),
    }
}

#[cold]
fn refusal(cause: Option<&str>) -> Error {
    let Some(cause) = cause else {
        return Error::new(Kind::WrongState, "shardid.shard_id is not set").hint(
            "Set it for the server, the database or the session, or name a shard: next_id(5).",
        );
    };
    let value = quote(&TYPED.get().unwrap_or_default().to_string_lossy());
    Error::new(Kind::InvalidParameter, format!("shardid.shard_id has the invalid value {value}"))
        .detail(cause)
}
