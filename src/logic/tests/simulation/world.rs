//! One database: backends, a clock, shared memory and a disk. It checks each ID as it is handed out.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::disk::{COUNTERS, Disk, Sequence, View};
use super::preemption::{Preempted, WORLD};
use crate::logic::counter::{Counter, Lease, Lsn};
use crate::logic::error::{Error, Result};
use crate::logic::issue::{Host, Issued, Policy, Rule, issue, try_issue};
use crate::logic::layout::Layout;
use crate::logic::lease::{Account, Floor, Ledger};
use crate::logic::otid::Draw;
use crate::logic::shard::CounterKey;
use crate::logic::tick::Tick;

pub const START_MS: i64 = 1_800_000_000_000;
pub const YEAR_MS: i64 = 365 * 86_400_000;
/// The counter that makes OTIDs. The others each serve two layouts.
pub const OTIDS: usize = 0;
const BACKENDS: usize = 4;

#[derive(Default)]
struct Memory {
    counters: [Counter<Preempted>; COUNTERS],
    floor: Floor,
}

#[derive(Clone, Copy, Default)]
struct Transaction {
    highest: [Tick; COUNTERS],
    lsn: Lsn,
}

/// What the promise says the next ticks must be above.
#[derive(Default)]
struct Promise {
    since_start: [Tick; COUNTERS],
    committed: [Tick; COUNTERS],
    open: [Transaction; BACKENDS],
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub ids: u64,
    pub pauses: u64,
    pub warnings: u64,
    pub preemptions: u64,
    pub records_lost: u64,
    pub leases_on_floor: u64,
    pub rewinds: u64,
}

#[derive(Clone, Copy)]
pub struct Conditions {
    pub policy: Policy,
    /// Of 100 accesses to a counter, how many find that another backend ran first.
    pub preemption_percent: i64,
    pub clock_steps: bool,
    pub clock_frozen: bool,
    pub commits_flush_leases: bool,
}

pub struct World {
    conditions: Conditions,
    pub now_ms: Cell<i64>,
    pub counts: RefCell<Counts>,
    seed: u64,
    random: RefCell<SmallRng>,
    memory: RefCell<Memory>,
    disk: RefCell<Disk>,
    promise: RefCell<Promise>,
    running: [Cell<bool>; BACKENDS],
    locked: Cell<bool>,
}

impl World {
    pub fn new(seed: u64, conditions: Conditions) -> Rc<Self> {
        let world = Rc::new(Self {
            conditions,
            now_ms: Cell::new(START_MS),
            counts: RefCell::default(),
            seed,
            random: RefCell::new(SmallRng::seed_from_u64(seed)),
            memory: RefCell::default(),
            disk: RefCell::default(),
            promise: RefCell::default(),
            running: Default::default(),
            locked: Cell::new(false),
        });
        WORLD.set(Rc::downgrade(&world));
        world
    }

    pub fn below(&self, bound: i64) -> i64 {
        self.random.borrow_mut().random_range(0..bound)
    }

    pub fn move_clock(&self, by_ms: i64) {
        self.now_ms
            .set((self.now_ms.get() + by_ms).clamp(START_MS - YEAR_MS, START_MS + 2 * YEAR_MS));
    }

    pub fn preempt(&self) {
        if self.below(100) < self.conditions.preemption_percent {
            self.counts.borrow_mut().preemptions += 1;
            self.step();
        }
    }

    /// One random act of a backend that is not in the middle of another.
    pub fn step(&self) {
        let (backend, counter) =
            (self.below(BACKENDS as i64) as usize, self.below(COUNTERS as i64) as usize);
        if self.running[backend].replace(true) {
            return;
        }
        let may_meddle = self.conditions.clock_steps && !self.locked.get();
        match self.below(100) {
            0..15 => self.end_transaction(backend, true),
            15..20 => self.end_transaction(backend, false),
            20..28 => self.move_clock([1, 2, 40, 150][self.below(4) as usize]),
            28 if self.conditions.clock_steps => {
                self.move_clock([-1, -90, -5000, YEAR_MS][self.below(4) as usize])
            }
            29 if may_meddle => self.advance(backend, counter),
            30 if may_meddle => self.rewind(backend, counter),
            31 if !self.locked.get() => {
                self.under_lock(backend, counter, |account| account.resume())
            }
            _ => {
                _ = self
                    .take(backend, counter)
                    .unwrap_or_else(|error| panic!("seed {}: {error:?}", self.seed))
            }
        }
        self.running[backend].set(false);
    }

    /// `None` where the backend would wait for the lock.
    pub fn take(&self, backend: usize, counter: usize) -> Result<Option<Tick>> {
        let issued = match counter {
            OTIDS => self.issue(backend, counter, &Draw(self.below(1 << 32) as u32)),
            _ => self.issue(
                backend,
                counter,
                &Layout::new(44, 2, [1, 3][self.below(2) as usize], 0).unwrap(),
            ),
        };
        let Some(Issued { tick, lsn }) = issued? else { return Ok(None) };
        let promise = &mut *self.promise.borrow_mut();
        let earlier = promise.since_start[counter].max(promise.committed[counter]);
        assert!(
            tick > earlier,
            "seed {}: counter {counter} went back from {earlier:?} to {tick:?}",
            self.seed
        );
        promise.since_start[counter] = tick;
        promise.open[backend].highest[counter] = tick;
        promise.open[backend].lsn = promise.open[backend].lsn.max(lsn);
        self.counts.borrow_mut().ids += 1;
        if !self.conditions.clock_steps && !self.conditions.clock_frozen {
            let lead_ms = tick.unix_ms() - self.now_ms.get();
            assert!(
                lead_ms <= self.conditions.policy.max_lead_ms,
                "seed {}: a lead of {lead_ms} ms",
                self.seed
            );
        }
        Ok(Some(tick))
    }

    fn issue(&self, backend: usize, counter: usize, rule: &impl Rule) -> Result<Option<Issued>> {
        let (shared, policy) = (&self.memory.borrow().counters[counter], self.conditions.policy);
        match try_issue(shared, rule, self.now_ms.get(), policy.max_lead_ms) {
            None if !self.locked.get() => issue(
                CounterKey::OTID,
                shared,
                rule,
                policy,
                &mut Backend { world: self, backend, counter },
            )
            .map(Some),
            fast => Ok(fast),
        }
    }

    pub fn end_transaction(&self, backend: usize, commit: bool) {
        let (promise, mut disk) = (&mut *self.promise.borrow_mut(), self.disk.borrow_mut());
        let transaction = std::mem::take(&mut promise.open[backend]);
        disk.end_transaction(backend, commit);
        if commit {
            disk.flush(if self.conditions.commits_flush_leases { transaction.lsn } else { 0 });
            promise.committed =
                std::array::from_fn(|i| promise.committed[i].max(transaction.highest[i]));
        }
    }

    pub fn crash(&self) {
        let unflushed = self.disk.borrow().unflushed();
        let lost =
            if self.below(2) == 0 { unflushed } else { self.below(unflushed as i64 + 1) as usize };
        self.disk.borrow_mut().crash(lost);
        self.counts.borrow_mut().records_lost += lost as u64;
        self.memory.take();
        let committed = self.promise.borrow().committed;
        self.promise.replace(Promise { committed, ..Promise::default() });
    }

    fn under_lock<T>(
        &self,
        backend: usize,
        counter: usize,
        act: impl FnOnce(&mut Account<Preempted, View>) -> T,
    ) -> T {
        let memory = self.memory.borrow();
        let ledger = &mut View { disk: &self.disk, backend, counter };
        assert!(!self.locked.replace(true));
        let result =
            act(&mut Account { counter: &memory.counters[counter], floor: &memory.floor, ledger });
        self.locked.set(false);
        result
    }

    /// Whether the backend has one now. It has none while another is creating it.
    fn create_sequence(&self, backend: usize, counter: usize) -> bool {
        if self.disk.borrow().current.own[counter].is_none() {
            let sequence = Sequence { unix_ms: 0, creator: Some(backend) };
            self.disk.borrow_mut().write(|all| all.own[counter] = Some(sequence));
        }
        View { disk: &self.disk, backend, counter }.own_ms().is_some()
    }

    fn advance(&self, backend: usize, counter: usize) {
        let past = Tick::new(self.now_ms.get() + self.below(4000) - 2000, self.below(9) as u32);
        if !self.create_sequence(backend, counter) {
            return;
        }
        let lsn = self.under_lock(backend, counter, |account| account.advance(past));
        let promise = &mut *self.promise.borrow_mut();
        promise.since_start[counter] = promise.since_start[counter].max(past);
        let transaction = &mut promise.open[backend];
        transaction.highest[counter] = transaction.highest[counter].max(past);
        transaction.lsn = transaction.lsn.max(lsn);
    }

    pub fn rewind(&self, backend: usize, counter: usize) {
        let (memory, now_ms) = (self.memory.borrow(), self.now_ms.get());
        if !self.create_sequence(backend, counter) {
            return;
        }
        let rewound = self.under_lock(backend, counter, |account| {
            account.rewind(now_ms, self.conditions.policy, memory.counters.iter())
        });
        self.disk.borrow_mut().flush(rewound.lsn);
        let promise = &mut *self.promise.borrow_mut();
        if let Some(from) = rewound.from {
            let highest = promise.since_start[counter].max(promise.committed[counter]);
            assert!(
                from >= highest,
                "seed {}: the rewind left {highest:?} out of its range",
                self.seed
            );
            self.counts.borrow_mut().rewinds += 1;
            promise.since_start[counter] = Tick::default();
            promise.committed[counter] = Tick::default();
            promise
                .open
                .iter_mut()
                .for_each(|transaction| transaction.highest[counter] = Tick::default());
        }
        // Counters that have held no lease since the restart may have nothing but the floor behind them.
        for other in (0..COUNTERS).filter(|_| rewound.floor_lowered) {
            let own_ms = self.disk.borrow().current.own[other].map_or(0, |own| own.unix_ms);
            if !memory.counters[other].on_floor.load(std::sync::atomic::Ordering::Relaxed) {
                promise.committed[other] =
                    promise.committed[other].min(Tick::last_of(own_ms.max(now_ms) - 1));
            }
        }
    }
}

struct Backend<'a> {
    world: &'a World,
    backend: usize,
    counter: usize,
}

impl Host for Backend<'_> {
    fn now_ms(&mut self) -> i64 {
        self.world.preempt();
        self.world.now_ms.get()
    }

    fn pause(&mut self) {
        self.world.counts.borrow_mut().pauses += 1;
        self.world.move_clock((!self.world.conditions.clock_frozen).into());
    }

    fn renew(&mut self) -> Result<Option<Lease>> {
        let Self { world, backend, counter } = *self;
        // The other times, the transaction has spent its budget or failed to get the lock.
        if world.below(3) == 0 {
            world.create_sequence(backend, counter);
        }
        let revocations = world.memory.borrow().counters[counter].revocations();
        world.preempt();
        world.under_lock(backend, counter, |account| {
            world.counts.borrow_mut().leases_on_floor +=
                u64::from(!account.ledger.own_is_committed());
            let reach_ms = world.below(2) * world.conditions.policy.max_lead_ms;
            let lease = account.renew(world.now_ms.get(), reach_ms);
            assert!(
                lease.ceiling_ms >= account.counter.lease().ceiling_ms,
                "seed {}: a ceiling fell",
                world.seed
            );
            account.counter.publish(lease, revocations);
        });
        Ok(None)
    }

    fn warn(&mut self, _: Error) {
        self.world.counts.borrow_mut().warnings += 1;
    }
}
