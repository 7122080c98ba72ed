//! The `shardid.*` settings.

use std::cell::{Cell, RefCell};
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
const DEFAULT_MAX_LEAD_MS: i32 = 1000;

static MAX_LEAD_MS: GucSetting<i32> = GucSetting::<i32>::new(DEFAULT_MAX_LEAD_MS);
static MAX_LEAD: BackendLocal<Cell<Option<guc::Integer>>> = BackendLocal::new(Cell::new(None));
/// For the hot path. Each transaction's first ID, and each renewal, brings it up to date.
static BURST_LEAD_MS: BackendLocal<Cell<i64>> = BackendLocal::new(Cell::new(0));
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
    // SAFETY: it was defined just above.
    MAX_LEAD.set(unsafe { guc::Integer::find(c"shardid.max_lead") });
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
        return require_shared_max_lead();
    };
    let name = name.to_string_lossy();
    Err(Error::new(Kind::WrongState, format!("{name} does not have its configured value"))
        .detail("The value is invalid, or came as a connection option of a role that may not set it.")
        .hint("Correct it and reload. If you remove it instead, connect again, or restart if pg_shardid is preloaded."))
}

/// The margin after a recovery must allow for every connection's lead, and PostgreSQL does not keep
/// the value that one for the role or the connection has displaced.
fn require_shared_max_lead() -> Result<()> {
    if MAX_LEAD.get().is_none_or(|lead| lead.configured().1 <= pg_sys::GucSource::PGC_S_DATABASE) {
        return Ok(());
    }
    Err(Error::new(Kind::WrongState, "shardid.max_lead is set for this role or connection")
        .detail("That hides the database's value, which the margin after a failover must allow for.")
        .hint("Remove it with ALTER ROLE ... RESET or from the connection's options, and connect again. Set it for the server or the database. SET can lower it for a session."))
}

/// `GucSetting::get` without its check of the calling thread.
#[inline]
fn read(setting: &GucSetting<i32>) -> i64 {
    // SAFETY: only this backend's one thread writes it.
    unsafe { *setting.as_ptr() }.into()
}

#[inline]
pub fn last_burst_lead_ms() -> i64 {
    BURST_LEAD_MS.get()
}

/// A session may only lower the database's limit, since the margin after a recovery goes by that.
pub fn burst_lead_ms() -> i64 {
    BURST_LEAD_MS.set(read(&MAX_LEAD_MS).min(max_lead_of_database_ms()));
    BURST_LEAD_MS.get()
}

fn max_lead_of_database_ms() -> i64 {
    MAX_LEAD.get().map_or(DEFAULT_MAX_LEAD_MS, |lead| lead.configured().0).into()
}

pub fn policy() -> Policy {
    Policy {
        max_lead_ms: max_lead_of_database_ms(),
        refuse_when_behind: ON_CLOCK_BEHIND.get() == OnClockBehind::Refuse,
    }
}
