//! The `shardid.*` settings.

use std::cell::RefCell;
use std::ffi::CStr;

use pgrx::guc::{GucContext, GucFlags, GucRegistry, GucSetting, PostgresGucEnum};
use pgrx::pg_sys;
use shardid::counter::policy::Policy;
use shardid::{Error, Kind, Result};

use super::{shard_id, shard_list};
use crate::pg::guc;
use crate::pg::local::BackendLocal;

#[derive(PostgresGucEnum, Clone, Copy, PartialEq, Eq)]
enum OnClockBehind {
    #[name = c"warn"]
    Warn,
    #[name = c"error"]
    Refuse,
}

const HOUR_MS: i32 = 3_600_000;

static MAX_LEAD_MS: GucSetting<i32> = GucSetting::<i32>::new(1000);
static ON_CLOCK_BEHIND: GucSetting<OnClockBehind> =
    GucSetting::<OnClockBehind>::new(OnClockBehind::Warn);

/// The settings whose defaults allow more than an administrator may have configured.
const GUARDS: [&CStr; 3] = [c"shardid.shards", c"shardid.max_lead", c"shardid.on_clock_behind"];
/// Those that had a configured value which PostgreSQL turned down when they were defined, with its source.
static LOST: BackendLocal<RefCell<Vec<(&CStr, pg_sys::GucSource::Type)>>> =
    BackendLocal::new(RefCell::new(Vec::new()));

pub fn define() {
    let configured = GUARDS.map(|name| (name, guc::sources(name).configured));
    shard_id::define();
    GucRegistry::define_int_guc(
        c"shardid.max_lead",
        c"How far a burst of IDs may run ahead of the clock.",
        c"Past it, callers are paced to one millisecond's IDs a millisecond.",
        &MAX_LEAD_MS,
        0,
        HOUR_MS,
        GucContext::Suset,
        guc::FLAGS | GucFlags::UNIT_MS,
    );
    GucRegistry::define_enum_guc(
        c"shardid.on_clock_behind",
        c"What to do when the clock is behind a counter.",
        c"\"warn\" carries on from the counter; \"error\" refuses to make IDs.",
        &ON_CLOCK_BEHIND,
        GucContext::Userset,
        guc::FLAGS,
    );
    shard_list::define();
    let is_lost = |(name, source): &(&CStr, _)| guc::sources(name).configured < *source;
    LOST.replace(configured.into_iter().filter(is_lost).collect());
    #[cfg(any(feature = "pg13", feature = "pg14"))]
    let reserve = pg_sys::EmitWarningsOnPlaceholders;
    #[cfg(any(feature = "pg15", feature = "pg16", feature = "pg17", feature = "pg18"))]
    let reserve = pg_sys::MarkGUCPrefixReserved;
    // SAFETY: the prefix is reserved after its settings are defined.
    unsafe { reserve(c"shardid".as_ptr()) };
}

/// Refuses to go by a default in place of what was configured.
pub fn require_configured() -> Result<()> {
    let lost = LOST.borrow();
    let Some((name, _)) = lost.iter().find(|(name, source)| guc::sources(name).current < *source)
    else {
        return Ok(());
    };
    let name = name.to_string_lossy();
    Err(Error::new(Kind::WrongState, format!("{name} does not have its configured value"))
        .detail("The value is invalid, or came as a connection option of a role that may not set it.")
        .hint("Correct it and reload. If you remove it instead, connect again, or restart if pg_shardid is preloaded."))
}

/// `GucSetting::get` without its check of the calling thread.
#[inline]
fn read(setting: &GucSetting<i32>) -> i64 {
    // SAFETY: only this backend's one thread writes it.
    unsafe { *setting.as_ptr() }.into()
}

#[inline]
pub fn max_lead_ms() -> i64 {
    read(&MAX_LEAD_MS)
}

pub fn policy() -> Policy {
    Policy {
        max_lead_ms: max_lead_ms(),
        refuse_when_behind: ON_CLOCK_BEHIND.get() == OnClockBehind::Refuse,
    }
}
