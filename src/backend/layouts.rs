//! The database's layout, and those that the generators may use. See `sql/api/database_layout.sql`.

use std::cell::Cell;

use pgrx::pg_guard;
use pgrx::pg_sys::{self, Datum, SysCacheIdentifier};
use shardid::internal::parse_layout;
use shardid::{Error, Kind, Layout, Result};

use crate::pg::local::BackendLocal;
use crate::pg::stored_layouts::{self, Stored};

static OWN: BackendLocal<Cell<Option<Layout>>> = BackendLocal::new(Cell::new(None));
static IS_UPDATED: BackendLocal<Cell<bool>> = BackendLocal::new(Cell::new(false));
static ALLOWED: BackendLocal<Cell<Vec<Layout>>> = BackendLocal::new(Cell::new(Vec::new()));
/// The one of those that a generator used last.
static LAST_ALLOWED: BackendLocal<Cell<Option<Layout>>> = BackendLocal::new(Cell::new(None));
/// Reading the catalogs can deliver invalidations, which make what was read stale.
static INVALIDATIONS: BackendLocal<Cell<u64>> = BackendLocal::new(Cell::new(0));

pub fn register() {
    let cache = SysCacheIdentifier::PROCOID as i32;
    // SAFETY: the callback lives as long as the library, which is never unloaded.
    unsafe { pg_sys::CacheRegisterSyscacheCallback(cache, Some(on_invalidation), Datum::null()) };
}

#[pg_guard]
extern "C-unwind" fn on_invalidation(_argument: Datum, _cache: i32, _hash: u32) {
    OWN.set(None);
    ALLOWED.take();
    LAST_ALLOWED.set(None);
    INVALIDATIONS.set(INVALIDATIONS.get().wrapping_add(1));
}

#[inline(always)]
pub fn of_database() -> Result<Layout> {
    OWN.get().map_or_else(|| Ok(read()?.0), Ok)
}

#[inline(always)]
pub fn require_allowed(layout: Layout) -> Result<()> {
    if LAST_ALLOWED.get() == Some(layout) { Ok(()) } else { check(layout) }
}

/// When an ID was made. An old key keeps its time until the update, which repairs what stores that.
#[inline(always)]
pub fn unix_ms(id: i64, layout: Layout) -> Result<Option<i64>> {
    match layout.unix_ms(id)? {
        None if !is_updated()? => Ok(Some(layout.decode(id)?.unix_ms)),
        found => Ok(found),
    }
}

#[inline(never)]
fn is_updated() -> Result<bool> {
    of_database().map(|_| IS_UPDATED.get())
}

#[cold]
#[inline(never)]
fn check(layout: Layout) -> Result<()> {
    let mut allowed = ALLOWED.take();
    if !allowed.contains(&layout) {
        let (own, listed) = read()?;
        match listed {
            Some(listed) if listed.contains(&layout) => allowed = listed,
            Some(_) => return Err(refusal(layout, own)),
            None => allowed.push(layout),
        }
    }
    ALLOWED.set(allowed);
    LAST_ALLOWED.set(Some(layout));
    Ok(())
}

/// The database's own layout, and all that are allowed. A database that is not updated allows any.
#[cold]
#[inline(never)]
fn read() -> Result<(Layout, Option<Vec<Layout>>)> {
    let stored = loop {
        let before = INVALIDATIONS.get();
        let stored = stored_layouts::read()?;
        if INVALIDATIONS.get() == before {
            break stored;
        }
    };
    let listed: Option<Vec<Layout>> = match stored {
        Stored::BeforeUpdate => None,
        Stored::Nothing => Some(vec![Layout::INSTAGRAM]),
        Stored::Names(names) => Some(
            names.split(' ').map(|name| parse_layout(name.as_bytes())).collect::<Result<_>>()?,
        ),
    };
    let own = listed.iter().flatten().next().copied().unwrap_or(Layout::INSTAGRAM);
    OWN.set(Some(own));
    IS_UPDATED.set(listed.is_some());
    Ok((own, listed))
}

fn refusal(layout: Layout, own: Layout) -> Error {
    let cure = match own {
        Layout::INSTAGRAM => format!("Run SELECT shardid.use_layout('{layout}')."),
        _ => format!("Name the database's layout, as in next_id(5, '{own}')."),
    };
    Error::new(Kind::WrongState, format!("layout {layout} is not allowed in this database"))
        .detail(format!("A call that names no layout would read its IDs in {own}."))
        .hint(format!("{cure} To mix layouts, run SELECT shardid.allow_layout('{layout}')."))
}
