//! The state of one database and its backends.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::keys::{COUNTERS, index, key};
use super::oracle::{Given, Oracle};
use super::preemption::Preempted;
use super::storage::{Relations, START_MS, Storage, StoredSequence};
use crate::counter::policy::Policy;
use crate::counter::server::SequenceName;
use crate::counter::shared::{Counter, Floor, Lsn};
use crate::counter::tick::Tick;
use crate::counter::transaction::Transaction;

pub const DAY_MS: i64 = 86_400_000;
pub const BACKENDS: usize = 4;

#[derive(Clone, Copy)]
pub struct Conditions {
    pub policy: Policy,
    /// Of 100 chances, how many find that another backend ran first.
    pub preemption_percent: i64,
    /// Whether the clock steps and operators move counters.
    pub meddling: bool,
    pub clock_frozen: bool,
    pub commits_flush_leases: bool,
    pub adds_margins: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub ids: u64,
    pub pauses: u64,
    pub warnings: u64,
    pub preemptions: u64,
    pub records_lost: u64,
    /// Counters with an ID that a client saw, and that only a margin keeps from coming again.
    pub saved_by_margin: u64,
    pub hand_offs: u64,
    pub drops: u64,
    pub restores: u64,
}

#[derive(Default)]
pub struct Memory {
    pub counters: [Counter<Preempted>; COUNTERS],
    pub floor: Floor,
}

/// An open or prepared transaction.
#[derive(Default)]
pub struct Work {
    pub xid: u32,
    pub given: Given,
    /// Unlike `given`, a rewind leaves these.
    pub highest: [Tick; COUNTERS],
    pub has_savepoint: bool,
    pub read_only: bool,
    /// It holds the lock that `shardid.release` waits for.
    pub issuer: bool,
    /// It has written rows, and so will write a commit record.
    pub wrote: bool,
    /// Its commit waits for nothing, so its own IDs are outside the promise. Those of others are not.
    pub asynchronous: bool,
    pub is_ending: bool,
    pub dropped_extension: bool,
}

#[derive(Default)]
pub struct Connection {
    /// It is in the middle of a statement, further down the stack.
    pub running: Cell<bool>,
    pub work: RefCell<Work>,
    pub transaction: Transaction,
    pub checked: Cell<[bool; COUNTERS]>,
}

/// A hand-off's token, which this server or another may adopt.
#[derive(Clone, Copy)]
pub struct Offer {
    pub generation: i64,
    pub ceiling_ms: i64,
}

pub struct World {
    pub conditions: Conditions,
    pub seed: u64,
    random: RefCell<SmallRng>,
    pub now_ms: Cell<i64>,
    pub counts: RefCell<Counts>,
    pub oracle: RefCell<Oracle>,
    pub storage: RefCell<Storage>,
    pub memory: RefCell<Rc<Memory>>,
    pub locked: Cell<bool>,
    /// The unlogged marker is empty.
    pub recovered: Cell<bool>,
    /// Thousands of shards that the simulation leaves out have counters and sequences.
    pub crowded: Cell<bool>,
    pub connections: [Connection; BACKENDS],
    pub prepared: RefCell<Vec<Work>>,
    pub offers: RefCell<[Option<Offer>; COUNTERS]>,
    /// The positions that backends are waiting on the standby for.
    pub standby_queue: RefCell<Vec<Lsn>>,
    last_xid: Cell<u32>,
}

impl World {
    pub fn new(seed: u64, conditions: Conditions) -> Self {
        let world = Self {
            conditions,
            seed,
            random: RefCell::new(SmallRng::seed_from_u64(seed)),
            now_ms: Cell::new(START_MS),
            counts: RefCell::default(),
            oracle: RefCell::default(),
            storage: RefCell::default(),
            memory: RefCell::default(),
            locked: Cell::new(false),
            recovered: Cell::new(false),
            crowded: Cell::new(false),
            connections: Default::default(),
            prepared: RefCell::default(),
            offers: RefCell::default(),
            standby_queue: RefCell::default(),
            last_xid: Cell::new(0),
        };
        world.move_clock(0);
        world.connections.iter().for_each(|connection| _ = world.begin(connection));
        world.storage.borrow_mut().write_and_wait(|all| {
            all.set(SequenceName::Floor, Some(StoredSequence::default()));
            all.set(SequenceName::FloorCopy, Some(StoredSequence::default()));
        });
        world
    }

    pub fn below(&self, bound: i64) -> i64 {
        self.random.borrow_mut().random_range(0..bound)
    }

    pub fn one_in(&self, chances: i64) -> bool {
        self.below(chances) == 0
    }

    pub fn pick<T: Copy>(&self, choices: &[T]) -> T {
        choices[self.below(choices.len() as i64) as usize]
    }

    pub fn move_clock(&self, by_ms: i64) {
        self.now_ms.set(self.now_ms.get() + by_ms);
        self.oracle.borrow_mut().allow_floor(self.now_ms.get());
    }

    pub fn relations(&self) -> Relations {
        self.storage.borrow().current
    }

    pub fn has_committed_sequence(&self, counter: usize) -> bool {
        let own = self.relations().sequence(SequenceName::Own(key(counter)));
        own.is_some_and(|own| own.author.is_none())
    }

    /// Starts the connection's next transaction, and returns its last.
    pub fn begin(&self, connection: &Connection) -> Work {
        self.last_xid.set(self.last_xid.get() + 1);
        let mut checked = connection.checked.get();
        connection
            .transaction
            .reset()
            .into_iter()
            .flatten()
            .for_each(|key| checked[index(key)] = false);
        connection.checked.set(checked);
        connection.work.replace(Work { xid: self.last_xid.get(), ..Work::default() })
    }

    /// Makes every backend check its counters again.
    pub fn invalidate(&self) {
        self.connections.iter().for_each(|connection| _ = connection.checked.take());
    }

    /// Commits or rolls back a transaction whose checks have run.
    pub fn finish(&self, work: &Work, commit: bool) {
        let mut storage = self.storage.borrow_mut();
        let has_record = work.wrote || storage.current.has_work_of(work.xid);
        if commit && work.asynchronous {
            storage.write(|all| all.commit(work.xid));
        } else if commit {
            if has_record {
                storage.write_and_wait(|all| all.commit(work.xid));
            }
            self.oracle.borrow_mut().committed(&work.given);
        } else if has_record {
            storage.write(|all| all.undo(|author| author.xid == work.xid));
        }
    }
}
