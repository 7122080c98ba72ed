//! `shardid.shards`, the list of the shards that this server may issue for. In doubt, it allows none.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, CString, c_char, c_void};

use pgrx::guc::{GucContext, GucRegistry, GucSetting};
use pgrx::pg_guard;
use pgrx::pg_sys::{self, AsPgCStr};
use shardid::counter::shard_list::ShardList;
use shardid::internal::{Shard, quote};
use shardid::{Error, Kind, Result};

use super::{cache, citus};
use crate::pg::guc;
use crate::pg::local::BackendLocal;

static SHARDS: GucSetting<Option<CString>> = GucSetting::<Option<CString>>::new(Some(c"all"));
/// `SHARDS` as read, or the reason that it could not be.
static LISTED: BackendLocal<RefCell<std::result::Result<ShardList, String>>> =
    BackendLocal::new(RefCell::new(Err(String::new())));
static DEFINED: BackendLocal<Cell<bool>> = BackendLocal::new(Cell::new(false));

pub(super) fn define() {
    let asked_by_client = shards_came_with_the_connection();
    // SAFETY: the hooks are guarded.
    unsafe {
        GucRegistry::define_string_guc_with_hooks(
            c"shardid.shards",
            c"The shards that this server may make IDs for.",
            c"\"all\", \"none\", or a list such as \"0-1023,4000\".",
            &SHARDS,
            GucContext::Suset,
            guc::FLAGS,
            Some(check_shards),
            Some(assign_shards),
            None,
        );
    }
    DEFINED.set(true);
    // An ordinary role's connection option has just been turned down, but it had already displaced
    // the server's list. That leaves the default, which allows every shard.
    if asked_by_client && !shards_came_with_the_connection() {
        // SAFETY: both are C strings. A value from this source outlasts a rollback, RESET and a reload.
        unsafe {
            pg_sys::SetConfigOption(
                c"shardid.shards".as_ptr(),
                c"none".as_ptr(),
                pg_sys::GucContext::PGC_SUSET,
                pg_sys::GucSource::PGC_S_CLIENT,
            );
        }
    }
}

fn shards_came_with_the_connection() -> bool {
    guc::sources(c"shardid.shards").configured == pg_sys::GucSource::PGC_S_CLIENT
}

/// # Safety
/// `value` is null or a C string.
unsafe fn parse_shards(value: *const c_char) -> std::result::Result<ShardList, String> {
    // SAFETY: the caller's promise.
    ShardList::parse(&if value.is_null() {
        "".into()
    } else {
        unsafe { CStr::from_ptr(value) }.to_string_lossy()
    })
}

#[pg_guard]
unsafe extern "C-unwind" fn check_shards(
    value: *mut *mut c_char,
    _extra: *mut *mut c_void,
    _source: pg_sys::GucSource::Type,
) -> bool {
    // SAFETY: PostgreSQL passes the proposed value, and reads the detail once we return.
    unsafe {
        match parse_shards(*value) {
            // A bad list from before the library was loaded is let in, to refuse every shard.
            // Turned down, it would leave the default, which allows them all. A parallel worker must
            // take whatever its leader has.
            Err(cause) if DEFINED.get() && pg_sys::ParallelWorkerNumber < 0 => {
                pg_sys::GUC_check_errdetail_string = cause.as_pg_cstr();
                false
            }
            _ => true,
        }
    }
}

#[pg_guard]
unsafe extern "C-unwind" fn assign_shards(value: *const c_char, _extra: *mut c_void) {
    // SAFETY: PostgreSQL passes the new value.
    *LISTED.borrow_mut() = unsafe { parse_shards(value) };
    cache::forget_checks();
}

pub fn is_listed(shard: Shard) -> bool {
    require_listed(shard).is_ok()
}

pub fn require_listed(shard: Shard) -> Result<()> {
    // Whoever lists the shards has taken on keeping Citus's nodes apart.
    if LISTED.borrow().as_ref().is_ok_and(ShardList::is_all) {
        return citus::require_own(shard);
    }
    if LISTED.borrow().as_ref().is_ok_and(|list| list.contains(shard)) {
        return Ok(());
    }
    let value = quote(&SHARDS.get().unwrap_or_default().to_string_lossy());
    Err(match &*LISTED.borrow() {
        Ok(_) => Error::new(Kind::WrongState, format!("shard {shard} is not in shardid.shards"))
            .detail(format!("shardid.shards is {value}."))
            .hint("Write to the server that owns the shard, or add it to shardid.shards here."),
        Err(cause) => {
            Error::new(Kind::WrongState, format!("shardid.shards has the invalid value {value}"))
                .detail(cause)
                .hint("No shard makes IDs until it is corrected.")
        }
    })
}
