//! What this backend has looked up and checked, and when it must look again.

use std::cell::{Cell, RefCell};

use pgrx::pg_guard;
use pgrx::pg_sys::{self, Oid};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use shardid::Result;
use shardid::counter::key::CounterKey;
use shardid::counter::shared::Counter;

use super::transaction::{self, LockLevel};
use crate::pg::catalog::Installation;
use crate::pg::local::BackendLocal;
use crate::shmem::area::Area;
use crate::shmem::counters::Database;

#[derive(Clone, Copy)]
pub struct Session {
    pub installation: Installation,
    pub database: Database,
    incarnation: u64,
}

/// The counters that this backend has checked. Those of OTIDs and of the default layout's shards
/// are found by index.
struct Checked {
    narrow: Vec<Option<&'static Counter>>,
    wide: FxHashMap<CounterKey, &'static Counter>,
}

impl Checked {
    #[cold]
    #[inline(never)]
    fn wide(&self, key: CounterKey) -> Option<&'static Counter> {
        self.wide.get(&key).copied()
    }
}

// Any call into PostgreSQL can run `on_invalidation`, so no borrow of these spans one.
static SESSION: BackendLocal<Cell<Option<Session>>> = BackendLocal::new(Cell::new(None));
static CHECKED: BackendLocal<RefCell<Checked>> = BackendLocal::new(RefCell::new(Checked {
    narrow: Vec::new(),
    wide: FxHashMap::with_hasher(FxBuildHasher),
}));
static WATCHED: BackendLocal<RefCell<FxHashSet<Oid>>> =
    BackendLocal::new(RefCell::new(FxHashSet::with_hasher(FxBuildHasher)));
static ERA: BackendLocal<Cell<u64>> = BackendLocal::new(Cell::new(0));

pub fn register() {
    // SAFETY: the callback lives as long as the library, which is never unloaded.
    unsafe { pg_sys::CacheRegisterRelcacheCallback(Some(on_invalidation), pg_sys::Datum::null()) };
}

#[pg_guard]
extern "C-unwind" fn on_invalidation(_argument: pg_sys::Datum, relation: Oid) {
    if relation == Oid::INVALID || WATCHED.borrow().contains(&relation) {
        SESSION.set(None);
        forget_checks();
    }
}

/// Locks the extension in place for the rest of the transaction.
pub fn enter(level: LockLevel) -> Result<Session> {
    if let Some(session) = SESSION.get() {
        // Taking the lock delivers the invalidations of whoever held it before.
        transaction::hold(level, session.installation.floor, session.database.area);
        // A rolled-back DROP and CREATE EXTENSION sends none, but shows in the incarnation.
        if SESSION.get().is_some() && session.database.incarnation() == session.incarnation {
            return Ok(session);
        }
    }
    SESSION.set(None);
    forget_checks();
    let area = Area::get()?;
    let installation = loop {
        let installation = Installation::find()?;
        transaction::hold(level, installation.floor, area);
        if Installation::find()?.floor == installation.floor {
            break installation;
        }
    };
    watch(installation.floor);
    let database = Database::attach(area)?;
    let session =
        Session { installation, database, incarnation: database.lock().bind(installation) };
    SESSION.set(Some(session));
    Ok(session)
}

/// Makes any change to the relation's definition void this backend's checks.
pub fn watch(relation: Oid) {
    WATCHED.borrow_mut().insert(relation);
}

/// The counter, if this backend has checked it against its sequences and `shardid.shards`, and
/// the transaction has been admitted at `level`.
#[inline]
pub fn ready(key: CounterKey, level: LockLevel) -> Option<&'static Counter> {
    transaction::is_admitted(level).then(|| checked(key))?
}

#[inline]
pub fn checked(key: CounterKey) -> Option<&'static Counter> {
    // SAFETY: nothing borrows it mutably before we return. A guard would cost the hot path two stores.
    let checked = unsafe { CHECKED.try_borrow_unguarded() }.ok()?;
    match checked.narrow.get(key.index()) {
        Some(counter) => *counter,
        None => checked.wide(key),
    }
}

pub fn mark_checked(key: CounterKey, counter: &'static Counter) {
    let Checked { narrow, wide } = &mut *CHECKED.borrow_mut();
    if key.is_wide() {
        wide.insert(key, counter);
    } else {
        narrow.resize(narrow.len().max(key.index() + 1), None);
        narrow[key.index()] = Some(counter);
    }
}

pub fn forget_check(key: CounterKey) {
    let Checked { narrow, wide } = &mut *CHECKED.borrow_mut();
    narrow.get_mut(key.index()).map(Option::take);
    wide.remove(&key);
}

/// Changes whenever the checks are forgotten.
pub fn era() -> u64 {
    ERA.get()
}

pub fn forget_checks() {
    ERA.set(ERA.get().wrapping_add(1));
    let Checked { narrow, wide } = &mut *CHECKED.borrow_mut();
    narrow.clear();
    wide.clear();
    transaction::admit(LockLevel::None);
    transaction::current().drop_private_leases();
    transaction::current().found_no_room.set(false);
}
