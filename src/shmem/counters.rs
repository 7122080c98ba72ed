//! Each database's counters in the shared area: a list of databases, each with a chained hash table.
//!
//! Nothing moves or is freed while its database exists, and only a database's own backends hold
//! references into it. That is what makes those references `'static`.

use std::cell::{Cell, UnsafeCell};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use pgrx::pg_sys::{self, Oid, dsa_pointer};
use shardid::counter::admin::reinstall;
use shardid::counter::key::CounterKey;
use shardid::counter::server::LockedDatabase;
use shardid::counter::shared::{Counter, Floor};
use shardid::{Error, Kind, Result};

use super::area::Area;
use crate::pg::catalog::{self, Installation};
use crate::pg::lwlock::Held;

const BUCKETS: usize = 2048;
/// Any role can name any shard of a wide layout, so their number needs a bound.
const MAX_COUNTERS: u32 = 1 << 17;

#[repr(C, align(64))]
struct Slot {
    counter: Counter,
    key: CounterKey,
    next: dsa_pointer,
}

// The area aligns objects of this size to it, so that no two counters share a cache line.
const _: () = assert!(size_of::<Slot>() == 64);

/// All zeroes is an empty database, but for the lock.
#[repr(C)]
struct Entry {
    // Under the directory's lock.
    oid: Cell<Oid>,
    next: Cell<dsa_pointer>,
    attachments: Cell<u64>,
    // The rest is under this one.
    lock: UnsafeCell<pg_sys::LWLock>,
    schema: Cell<Oid>,
    floor_sequence: Cell<Oid>,
    /// Bumped when the two above change. Read without the lock, once a transaction.
    incarnation: AtomicU64,
    floor: Floor,
    counters: Cell<u32>,
    buckets: [Cell<dsa_pointer>; BUCKETS],
}

#[derive(Clone, Copy)]
pub struct Database {
    pub area: Area,
    entry: &'static Entry,
}

/// A database whose lock is held.
pub struct Locked {
    database: Database,
    _held: Held,
}

/// Walks a chain of `T`s. The caller holds the lock that guards its links.
fn chain<T: 'static>(
    area: Area,
    first: dsa_pointer,
    next: fn(&T) -> dsa_pointer,
) -> impl Iterator<Item = (dsa_pointer, &'static T)> {
    // SAFETY: a link is zero or a live `T`, since things are unlinked before they are freed.
    let follow = move |pointer| unsafe {
        area.address::<T>(pointer).map(|address| (pointer, address.as_ref()))
    };
    std::iter::successors(follow(first), move |(_, item)| follow(next(item)))
}

fn entries(area: Area, first: dsa_pointer) -> impl Iterator<Item = (dsa_pointer, &'static Entry)> {
    chain(area, first, |entry: &Entry| entry.next.get())
}

fn slots(
    area: Area,
    bucket: &Cell<dsa_pointer>,
) -> impl Iterator<Item = (dsa_pointer, &'static Slot)> + use<> {
    chain(area, bucket.get(), |slot: &Slot| slot.next)
}

impl Database {
    pub fn attach(area: Area) -> Result<Self> {
        // SAFETY: set before any SQL runs, and never again.
        let oid = unsafe { pg_sys::MyDatabaseId };
        let find = |first| {
            entries(area, first).map(|(_, entry)| entry).find(|entry| entry.oid.get() == oid)
        };
        if area.with_directory(|first| find(*first)).is_none() {
            free_dropped_databases(area);
        }
        let entry = area.with_directory(|first| {
            if find(*first).is_none() {
                let pointer = area.allocate::<Entry>();
                if let Some((_, entry)) = entries(area, pointer).next() {
                    // SAFETY: nobody else can reach the entry yet.
                    unsafe { area.initialize_lock(entry.lock.get()) };
                    entry.oid.set(oid);
                    entry.next.set(std::mem::replace(first, pointer));
                }
            }
            find(*first).inspect(|entry| entry.attachments.set(entry.attachments.get() + 1))
        });
        entry.map(|entry| Self { area, entry }).ok_or_else(out_of_memory)
    }

    /// The relation lock that orders `DROP EXTENSION` against our callers orders this too.
    #[inline]
    pub fn incarnation(self) -> u64 {
        self.entry.incarnation.load(Relaxed)
    }

    pub fn floor(self) -> &'static Floor {
        &self.entry.floor
    }

    pub fn lock(self) -> Locked {
        // SAFETY: `attach` initialised the lock.
        Locked { database: self, _held: unsafe { Held::exclusive(self.entry.lock.get()) } }
    }
}

impl Locked {
    /// Ties the counters to this installation, and returns its incarnation.
    pub fn bind(&self, installation: Installation) -> u64 {
        let entry = self.database.entry;
        let new_schema = entry.schema.replace(installation.schema) != installation.schema;
        let new_floor = entry.floor_sequence.replace(installation.floor) != installation.floor;
        if new_schema || new_floor {
            entry.incarnation.fetch_add(1, Relaxed);
            reinstall(self, new_schema);
        }
        self.database.incarnation()
    }

    pub fn all(&self) -> impl Iterator<Item = (CounterKey, &'static Counter)> {
        let Database { area, entry } = self.database;
        let used = entry.buckets.iter().filter(|bucket| bucket.get() != 0);
        used.flat_map(move |bucket| slots(area, bucket)).map(|(_, slot)| (slot.key, &slot.counter))
    }

    pub fn find(&self, key: CounterKey) -> Option<&'static Counter> {
        let Database { area, entry } = self.database;
        slots(area, &entry.buckets[key.index() % BUCKETS])
            .find(|(_, slot)| slot.key == key)
            .map(|(_, slot)| &slot.counter)
    }

    pub fn find_or_add(&self, key: CounterKey) -> Result<&'static Counter> {
        if let Some(counter) = self.find(key) {
            return Ok(counter);
        }
        if key.is_wide() && self.counter_count() >= MAX_COUNTERS {
            return Err(Error::new(Kind::LimitExceeded, format!("no room for {key}"))
                .detail(format!(
                    "A database serves at most {MAX_COUNTERS} shards between restarts."
                ))
                .hint("Restart the server, and list the shards that it needs in shardid.shards."));
        }
        let Database { area, entry } = self.database;
        let bucket = &entry.buckets[key.index() % BUCKETS];
        let pointer = area.allocate::<Slot>();
        // SAFETY: freshly allocated for a `Slot`, and not yet linked.
        let slot = unsafe {
            let slot = area.address::<Slot>(pointer).ok_or_else(out_of_memory)?;
            slot.write(Slot { counter: Counter::default(), key, next: bucket.get() });
            slot.as_ref()
        };
        bucket.set(pointer);
        entry.counters.set(self.counter_count() + 1);
        Ok(&slot.counter)
    }
}

impl LockedDatabase<AtomicU64> for Locked {
    fn floor(&self) -> &Floor {
        self.database.floor()
    }

    fn counter_count(&self) -> u32 {
        self.database.entry.counters.get()
    }

    fn counters<'a>(&'a self) -> impl Iterator<Item = (CounterKey, &'a Counter)>
    where
        AtomicU64: 'a,
    {
        self.all().map(|(key, counter)| (key, counter as &Counter))
    }
}

/// The catalog cannot be read under an LWLock, so this lists, checks, and then frees. A database
/// made in between under the same OID has attached, which spares its entry.
fn free_dropped_databases(area: Area) {
    let stamp = |entry: &Entry| (entry.oid.get(), entry.attachments.get());
    let mut dropped: Vec<_> =
        area.with_directory(|first| entries(area, *first).map(|(_, entry)| stamp(entry)).collect());
    dropped.retain(|(oid, _)| !catalog::database_exists(*oid));
    area.with_directory(|first| {
        let mut link = Cell::from_mut(first);
        while let Some((pointer, entry)) = entries(area, link.get()).next() {
            if !dropped.contains(&stamp(entry)) {
                link = &entry.next;
                continue;
            }
            link.set(entry.next.get());
            let slots = entry
                .buckets
                .iter()
                .flat_map(|bucket| slots(area, bucket))
                .map(|(pointer, _)| pointer);
            for pointer in slots.chain([pointer]).collect::<Vec<_>>() {
                // SAFETY: unlinked above, and a dropped database has no backends.
                unsafe { area.free(pointer) };
            }
        }
    });
}

fn out_of_memory() -> Error {
    Error::new(Kind::LimitExceeded, "pg_shardid is out of shared memory")
}
