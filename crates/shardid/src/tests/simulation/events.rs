//! What happens, at random: statements, and between them crashes, failovers, restores and drops.

use std::cell::{Cell, RefCell};
use std::ops::Deref;
use std::rc::Rc;

use self::Statement::*;
use super::backend::Backend;
use super::keys::{COUNTERS, OTIDS, key};
use super::operator;
use super::preemption::OTHERS;
use super::storage::{Relations, START_MS};
use super::world::{BACKENDS, Conditions, DAY_MS, World};
use crate::counter::commit::Ending;
use crate::counter::policy::{LEASE_MS, SKEW_MS};
use crate::counter::server::SequenceName;
use crate::counter::tick::Tick;
use crate::error::Result;

#[derive(Clone, Copy, Debug)]
enum Statement {
    Take,
    Commit,
    RollBack,
    ClockTicks,
    ClockSteps,
    Savepoint,
    RollBackToSavepoint,
    Prepare,
    FinishPrepared,
    ChangeTransaction,
    Advance,
    Rewind,
    Release,
    UseElsewhere,
    Adopt,
}

const KINDS: usize = 15;
const STATEMENTS: [Statement; KINDS] = [
    Take,
    Commit,
    RollBack,
    ClockTicks,
    ClockSteps,
    Savepoint,
    RollBackToSavepoint,
    Prepare,
    FinishPrepared,
    ChangeTransaction,
    Advance,
    Rewind,
    Release,
    UseElsewhere,
    Adopt,
];

/// Clients that take IDs, under a clock that is right.
const WRITERS: [i64; KINDS] = [60, 15, 5, 8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];

/// A line of the story that a failure prints. A statement that preempts another is indented under it.
struct Line {
    depth: usize,
    what: &'static str,
    statement: Option<(u32, Statement, usize)>,
    now_ms: i64,
    relations: Relations,
}

pub struct Life {
    world: World,
    /// Each life draws its own mix, so that rare sequences of a few kinds come up.
    weights: Cell<[i64; KINDS]>,
    /// How many of the counters its statements use.
    counters: Cell<i64>,
    /// While an operator has the database to themselves.
    alone: Cell<bool>,
    standby_lags: Cell<bool>,
    story: RefCell<Vec<Line>>,
}

impl Deref for Life {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl Drop for Life {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for Line { depth, what, statement, now_ms, relations } in self.story.take() {
                let what = statement.map_or(what.into(), |(xid, statement, counter)| {
                    format!("transaction {xid}: {statement:?} {counter}")
                });
                eprintln!("{:50} {:11} {relations}", "  ".repeat(depth) + &what, now_ms - START_MS);
            }
            eprintln!("The seed was {}.", self.seed);
        }
    }
}

impl Life {
    pub fn new(seed: u64, conditions: Conditions) -> Rc<Self> {
        let life = Rc::new(Self {
            world: World::new(seed, conditions),
            weights: Cell::new(WRITERS),
            counters: Cell::new(COUNTERS as i64),
            alone: Cell::new(false),
            standby_lags: Cell::new(false),
            story: RefCell::default(),
        });
        let weak = Rc::downgrade(&life);
        OTHERS.set(Rc::new(move || weak.upgrade().iter().for_each(|life| life.preempt())));
        life
    }

    pub fn backend(&self, number: usize) -> Backend<'_> {
        Backend::new(self, number)
    }

    /// Draws the life's mix of statements, and how its database was set up.
    pub fn vary(&self) {
        let mut weights = [(); KINDS].map(|()| self.pick(&[0, 2, 10]));
        (weights[0], weights[1]) = (self.pick(&[10, 40]), self.pick(&[2, 10]));
        self.weights.set(weights);
        self.counters.set(self.pick(&[1, 2, 4]));
        self.crowded.set(self.one_in(3));
        if self.one_in(4) {
            self.make_schema_by_hand();
        }
    }

    /// It has no copy of the floor, so the manual has one first use committed before others connect.
    fn make_schema_by_hand(&self) {
        self.storage.borrow_mut().write_and_wait(|all| all.set(SequenceName::FloorCopy, None));
        self.alone(|backend| {
            backend.take(self.some_counter()).unwrap();
            assert!(backend.end(Ending::Commit));
        });
    }

    fn alone(&self, act: impl FnOnce(&Backend)) {
        self.alone.set(true);
        self.backend(self.below(BACKENDS as i64) as usize).run(act);
        self.alone.set(false);
    }

    fn tell(&self, what: &'static str, statement: Option<(u32, Statement, usize)>) {
        let depth = self.connections.iter().filter(|connection| connection.running.get()).count();
        let (now_ms, relations) = (self.now_ms.get(), self.relations());
        self.story.borrow_mut().push(Line { depth, what, statement, now_ms, relations });
    }

    fn some_counter(&self) -> usize {
        (self.seed as usize + self.below(self.counters.get()) as usize) % COUNTERS
    }

    fn preempt(&self) {
        if !self.alone.get() && self.below(100) < self.conditions.preemption_percent {
            self.counts.borrow_mut().preemptions += 1;
            self.step();
        }
    }

    /// One random statement of a backend that is not in the middle of another.
    pub fn step(&self) {
        // One busy backend makes long transactions likely.
        let number = if self.one_in(2) { 0 } else { self.below(BACKENDS as i64) as usize };
        self.backend(number).run(|backend| {
            if backend.survives(self.statement(backend)).is_none() {
                backend.roll_back_to_savepoint();
            }
        });
        // Until the outermost statement returns, the oracle has not been told of all that it did.
        if !self.connections.iter().any(|connection| connection.running.get()) {
            let floor = self.relations().sequence(SequenceName::Floor).unwrap();
            self.oracle.borrow().check_floor(floor.unix_ms);
        }
    }

    fn statement(&self, backend: &Backend) -> Result<()> {
        let weights = self.weights.get();
        let mut left = self.below(weights.iter().sum());
        let kind = weights.iter().position(|weight| {
            left -= weight;
            left < 0
        });
        let (statement, counter) = (STATEMENTS[kind.unwrap()], self.some_counter());
        // Work that is used and then undone has had the most faults, so it comes up more than by chance.
        let script: &[Statement] = match (statement, self.below(4)) {
            (Advance | Adopt, 0) => &[Savepoint, statement, Take, RollBackToSavepoint],
            (Advance | Adopt | Take, 1) => &[statement, Commit],
            (Advance | Take, 2) if !self.standby_lags.get() && self.one_in(2) => {
                &[statement, Prepare]
            }
            (Adopt, 2) => &[Adopt, Take, Commit, Take, Commit],
            (Advance, 2) => &[Advance, Take, Prepare],
            (FinishPrepared, 0 | 1) => &[Take, FinishPrepared, Take],
            (Prepare, 0) => &[Take, Prepare, ClockTicks, Take, Commit, FinishPrepared],
            (ClockSteps, 0) => {
                self.move_clock(DAY_MS);
                let taken = self.execute(backend, Take, counter);
                self.move_clock(-DAY_MS);
                taken?;
                &[Rewind]
            }
            _ => &[statement],
        };
        script.iter().try_for_each(|statement| self.execute(backend, *statement, counter))
    }

    fn execute(&self, backend: &Backend, statement: Statement, counter: usize) -> Result<()> {
        let read_only = backend.work().read_only;
        self.tell("", Some((backend.author().xid, statement, counter)));
        match statement {
            Take => _ = backend.take(if read_only { OTIDS } else { counter })?,
            ClockTicks => self.move_clock(self.pick(&[1, 2, 40, 150])),
            ClockSteps => self.move_clock(self.pick(&[-1, -90, -5000, -DAY_MS, DAY_MS])),
            // The rest may need the database's lock.
            _ if self.locked.get() => {}
            Commit => {
                backend.work().asynchronous = self.one_in(4);
                backend.end(Ending::Commit);
            }
            RollBack => backend.roll_back(),
            _ if read_only => {}
            RollBackToSavepoint => backend.roll_back_to_savepoint(),
            Savepoint => backend.savepoint(),
            Prepare => _ = backend.end(Ending::Prepare),
            FinishPrepared => {
                let oldest = self.prepared.borrow().first().map(|work| work.xid);
                oldest.map(|xid| backend.wait_for(xid)).transpose()?;
            }
            ChangeTransaction => self.change_the_transaction(backend),
            Advance => {
                let ahead_ms = self.below(4000) - 2000 + self.pick(&[0, 0, 2, 9]) * DAY_MS;
                let past = Tick::new(self.now_ms.get() + ahead_ms, self.below(9) as u32);
                operator::advance(backend, counter, past)?;
            }
            Rewind => operator::rewind(backend, Some(counter).filter(|_| !self.one_in(3)))?,
            Release => operator::release(backend, counter)?,
            UseElsewhere => {
                let span_ms = self.pick(&[50, 5000, DAY_MS]);
                operator::pass_through_another_server(self, counter, span_ms);
            }
            Adopt => operator::adopt(backend, counter)?,
        }
        Ok(())
    }

    fn change_the_transaction(&self, backend: &Backend) {
        match self.below(3) {
            0 => backend.work().wrote = true,
            1 => backend.work().read_only = true,
            _ => _ = backend.connection.checked.take(),
        }
    }

    /// One of the events that the promise is about.
    pub fn upheaval(&self) {
        match self.below(11) {
            8 | 9 => self.fail_over_asynchronously(),
            10 => self.restart(),
            0 => self.restore(),
            1 | 2 => self.drop_and_create(),
            3 | 4 => self.fail_over(),
            _ => self.crash(),
        }
        if self.one_in(8) {
            self.advance_all();
        }
    }

    /// As after a failover, before writers connect.
    fn advance_all(&self) {
        self.tell("shardid.advance_all", None);
        self.alone(|backend| {
            backend.wait_for_all(|_| true).unwrap();
            backend.roll_back();
            operator::advance_all(backend, self.pick(&[50, 5000])).unwrap();
            assert!(backend.end(Ending::Commit));
        });
    }

    pub fn crash(&self) {
        let flushed = self.storage.borrow().flushed;
        self.recover(flushed);
    }

    fn fail_over(&self) {
        let replicated = self.storage.borrow().replicated;
        self.recover(replicated);
    }

    pub fn restart(&self) {
        let (end, recovered) = (self.storage.borrow().end(), self.recovered.get());
        self.recover(end);
        self.recovered.set(recovered);
    }

    /// The standby misses the last statements, though their clients are told that they committed.
    /// Its clock is up to a second behind, and then runs on.
    pub fn fail_over_asynchronously(&self) {
        // Losing a hand-off, a rewind or the end of a prepared transaction is another matter.
        let weights = self.weights.replace(WRITERS);
        self.alone(|backend| {
            backend.wait_for_all(|_| true).unwrap();
            backend.roll_back();
        });
        let received = self.storage.borrow().end();
        self.tell("the standby falls behind", None);
        self.standby_lags.set(true);
        (0..self.below(40)).for_each(|_| self.step());
        self.standby_lags.set(false);
        self.weights.set(weights);

        let (policy, lost_ms) = (self.conditions.policy, self.now_ms.get());
        let seen = self.oracle.borrow().clone();
        self.recover(received);
        *self.oracle.borrow_mut() = seen;
        for counter in 0..COUNTERS {
            let names =
                [SequenceName::Own(key(counter)), SequenceName::Floor, SequenceName::FloorCopy];
            let kept = names.into_iter().filter_map(|name| self.relations().sequence(name));
            let kept_ms = kept.map(|sequence| sequence.unix_ms).max().unwrap();
            // "An ordinary lead", or "half a second for a counter that shows as clock_behind".
            let margin_ms = match policy.is_clock_behind(kept_ms, lost_ms) {
                true => kept_ms + 500,
                false => lost_ms + policy.max_lead_ms + LEASE_MS + 2,
            };
            let is_saved = self.oracle.borrow_mut().lost(counter, kept_ms, margin_ms);
            self.counts.borrow_mut().saved_by_margin += u64::from(is_saved);
        }
        self.oracle.borrow_mut().restarted();
        self.move_clock(-self.pick(&[0, 500, SKEW_MS]));
        if self.one_in(4) {
            self.restart();
        }
        self.weights.set(WRITERS);
        // A release may come first, whose token must have the margin too.
        if self.one_in(4) {
            self.alone(|backend| operator::release(backend, self.some_counter()).unwrap());
        }
        while self.recovered.get() && self.conditions.adds_margins {
            self.backend(0).run(|backend| backend.take(OTIDS).unwrap());
        }
        // The clock may step again once the margin is as safe as any lease.
        self.storage.borrow_mut().write_and_wait(|_| ());
        self.weights.set(weights);
    }

    /// Keeps the log up to `safe`, and perhaps more.
    fn recover(&self, safe: u64) {
        self.tell("a crash, a failover or a restart", None);
        self.recovered.set(true);
        let at_risk = self.storage.borrow().end() - safe;
        let lost = if self.one_in(2) { at_risk } else { self.below(at_risk as i64 + 1) as u64 };
        let prepared: Vec<u32> = self.prepared.borrow().iter().map(|work| work.xid).collect();
        self.storage.borrow_mut().recover(safe + at_risk - lost, &prepared);
        self.counts.borrow_mut().records_lost += lost;
        self.memory.take();
        self.invalidate();
        self.connections.iter().for_each(|connection| _ = self.begin(connection));
        self.oracle.borrow_mut().restarted();
    }

    /// A dump has what is committed. It goes to a new server, or over this database with `--clean`.
    fn restore(&self) {
        self.tell("a restore", None);
        self.alone(|backend| {
            backend.wait_for_all(|_| true).unwrap();
            backend.roll_back();
            self.storage.borrow_mut().write_and_wait(|_| ());
            operator::notice_reinstall(backend, true);
        });
        self.oracle.borrow_mut().restarted();
        self.counts.borrow_mut().restores += 1;
        if self.one_in(2) {
            self.crash();
        }
    }

    fn drop_and_create(&self) {
        self.tell("DROP EXTENSION", None);
        let mut dropped = false;
        self.alone(|backend| dropped = operator::drop_extension(backend).unwrap());
        if dropped && self.one_in(2) {
            self.crash();
        } else if dropped {
            self.alone(|backend| operator::notice_reinstall(backend, false));
        }
    }
}
