//! A backend: PostgreSQL's part of the traits, and the statements and endings of a transaction.

use std::cell::RefMut;
use std::rc::Rc;

use super::keys::{COUNTERS, OTIDS, index, key};
use super::preemption::{Preempted, preempt};
use super::storage::{Author, StoredSequence};
use super::world::{BACKENDS, Connection, Memory, Work, World};
use crate::counter::commit::{self, Ending};
use crate::counter::first_use::MAX_SEQUENCES;
use crate::counter::issue::{Issued, issue, try_issue};
use crate::counter::key::CounterKey;
use crate::counter::policy::Policy;
use crate::counter::renew;
use crate::counter::rule::{Draw, Rule};
use crate::counter::server::{
    CommitLevel, Fence, LockedDatabase, Log, Sequence, SequenceName, Server,
};
use crate::counter::shared::{Counter, Floor, Lsn};
use crate::counter::tick::Tick;
use crate::counter::transaction::Transaction;
use crate::error::{Error, Kind, Result};
use crate::layout::Layout;
use crate::shard::Shard;

#[derive(Clone)]
pub struct Backend<'w> {
    pub world: &'w World,
    pub connection: &'w Connection,
    memory: Rc<Memory>,
}

impl<'w> Backend<'w> {
    pub fn new(world: &'w World, number: usize) -> Self {
        Self {
            world,
            connection: &world.connections[number],
            memory: world.memory.borrow().clone(),
        }
    }

    pub fn work(&self) -> RefMut<'w, Work> {
        self.connection.work.borrow_mut()
    }

    pub fn author(&self) -> Author {
        let work = self.work();
        Author { xid: work.xid, after_savepoint: work.has_savepoint }
    }

    /// Runs `act`, unless the backend is in the middle of another.
    pub fn run<T>(&self, act: impl FnOnce(&Self) -> T) -> Option<T> {
        (!self.connection.running.replace(true)).then(|| {
            let result = act(self);
            self.connection.running.set(false);
            result
        })
    }

    /// `None` where the backend would wait for the database's lock.
    pub fn take(&self, counter: usize) -> Result<Option<Tick>> {
        let world = self.world;
        let has_only_floor = !self.may_create() && !world.has_committed_sequence(counter);
        let rewinds = world.oracle.borrow().given_up[counter].len();
        let issued = if counter == OTIDS {
            self.issue(counter, &Draw(world.below(1 << 32) as u32))
        } else {
            self.work().issuer = true;
            self.issue(counter, &Layout::new(44, 14, world.pick(&[1, 3]), 0).unwrap())
        };
        let Some(Issued { tick, lsn }) = issued? else { return Ok(None) };
        self.transaction().depend_on(lsn);
        // A call that began before a rewind may return an ID of the range that the rewind gave up.
        let given_up = world.oracle.borrow().given_up[counter][rewinds..]
            .iter()
            .any(|ticks| ticks.contains(&tick));
        if !given_up {
            self.work().given.ids.push((counter, tick));
        }
        let highest = self.work().highest[counter].max(tick);
        self.work().highest[counter] = highest;
        world.counts.borrow_mut().ids += 1;

        let mut oracle = world.oracle.borrow_mut();
        oracle.issued(counter, tick);
        // "A read-only transaction can do neither, and leases on the floor."
        if has_only_floor {
            oracle.allow_floor(tick.unix_ms());
        }
        let lead_ms = tick.unix_ms() - world.now_ms.get();
        if !world.conditions.meddling && !world.conditions.clock_frozen {
            assert!(lead_ms <= self.policy().max_lead_ms, "a lead of {lead_ms} ms");
        }
        Ok(Some(tick))
    }

    fn issue(&self, counter: usize, rule: &impl Rule) -> Result<Option<Issued>> {
        let (shared, mut checked) = (&self.memory.counters[counter], self.connection.checked.get());
        let (now_ms, max_lead_ms) = (self.world.now_ms.get(), self.policy().max_lead_ms);
        let hot = checked[counter].then(|| try_issue(shared, rule, now_ms, max_lead_ms)).flatten();
        if hot.is_some() || self.world.locked.get() {
            return Ok(hot);
        }
        if !checked[counter] {
            renew::check(self, key(counter), shared, rule)?;
            checked[counter] = true;
            self.connection.checked.set(checked);
        }
        issue(self, key(counter), shared, rule).map(Some)
    }

    /// Whether `shardid.status` has a row for it.
    pub fn is_in_use(&self, counter: usize) -> bool {
        self.memory.counters[counter].has_been_used() || self.world.has_committed_sequence(counter)
    }

    pub fn savepoint(&self) {
        self.work().has_savepoint = true;
    }

    /// What a client does after an error, too.
    pub fn roll_back_to_savepoint(&self) {
        if !self.work().has_savepoint {
            return self.roll_back();
        }
        let undone = self.author();
        // "The floor is written after all if it took IDs and a savepoint took the sequence away."
        self.allow_floor(undone);
        self.transaction().drop_private_leases();
        self.work().given.advances.retain(|(_, _, after_savepoint)| !after_savepoint);
        self.world.storage.borrow_mut().write(|all| all.undo(|author| author == undone));
    }

    /// Lets the floor reach the counters whose sequences have this author, if this transaction took IDs of them.
    fn allow_floor(&self, author: Author) {
        let work = self.work();
        for counter in 0..COUNTERS {
            let own = self.world.relations().sequence(SequenceName::Own(key(counter)));
            if own.and_then(|own| own.author) == Some(author) {
                self.world.oracle.borrow_mut().allow_floor(work.highest[counter].unix_ms());
            }
        }
    }

    pub fn roll_back(&self) {
        self.world.finish(&self.world.begin(self.connection), false);
    }

    /// Whether it ended so. If not, it was rolled back.
    pub fn end(&self, ending: Ending) -> bool {
        let world = self.world;
        self.work().is_ending = true;
        let installed = !self.work().dropped_extension;
        let checked =
            commit::check(self.transaction(), ending, || Ok(installed.then(|| self.clone())));
        if self.survives(checked).is_none() {
            self.roll_back();
            return false;
        }
        preempt();
        if ending == Ending::Prepare {
            let work = Work { wrote: true, ..world.begin(self.connection) };
            world.storage.borrow_mut().write_and_wait(|_| ());
            world.oracle.borrow_mut().prepared(&work.given);
            world.prepared.borrow_mut().push(work);
        } else {
            if world.conditions.commits_flush_leases {
                commit::make_durable(self.transaction(), self);
            }
            world.finish(&world.begin(self.connection), true);
        }
        true
    }

    /// Lets the refusals pass that a client must expect.
    pub fn survives<T>(&self, result: Result<T>) -> Option<T> {
        let expected = [
            "cannot prepare a transaction",
            "is fenced",
            "was undone",
            "is gone",
            "no committed fence",
            "deadlock",
            "rewound alone",
        ];
        let is_expected =
            |error: &Error| expected.iter().any(|text| error.0.message.contains(text));
        result.inspect_err(|error| assert!(is_expected(error), "{error:?}")).ok()
    }

    /// Waits for another transaction by ending it. One that is itself under way cannot be waited for.
    pub fn wait_for(&self, xid: u32) -> Result<()> {
        let world = self.world;
        let prepared = world.prepared.borrow().iter().position(|work| work.xid == xid);
        if let Some(at) = prepared {
            let work = world.prepared.borrow_mut().remove(at);
            world.finish(&work, !world.one_in(3));
            return Ok(());
        }
        let mut others = (0..BACKENDS).map(|number| Backend::new(world, number));
        let Some(other) = others.find(|other| other.author().xid == xid) else { return Ok(()) };
        let ended = other.run(|other| match world.one_in(3) {
            true => other.roll_back(),
            false => _ = other.end(Ending::Commit),
        });
        ended.ok_or_else(|| Error::new(Kind::WrongState, "deadlock"))
    }

    /// Waits for the other transactions, open or prepared, of which `which` holds.
    pub fn wait_for_all(&self, which: impl Fn(&Work) -> bool) -> Result<()> {
        let xid_if = |work: &Work| which(work).then_some(work.xid);
        let mut xids: Vec<u32> = self.world.prepared.borrow().iter().filter_map(xid_if).collect();
        xids.extend(self.world.connections.iter().filter_map(|other| xid_if(&other.work.borrow())));
        let own = self.author().xid;
        xids.into_iter().filter(|xid| *xid != own).try_for_each(|xid| self.wait_for(xid))
    }

    fn create_if_absent(&self, name: SequenceName) -> bool {
        let absent = self.world.relations().sequence(name).is_none();
        if absent {
            // The transaction keeps its ID and its WAL, even if a savepoint undoes this.
            self.work().wrote = true;
            let sequence = StoredSequence { unix_ms: 1, lsn: 0, author: Some(self.author()) };
            self.world.storage.borrow_mut().write(|all| all.set(name, Some(sequence)));
        }
        absent
    }

    /// Whatever may wait gives the others a turn, and is never called under the lock.
    fn may_wait(&self) {
        assert!(!self.world.locked.get(), "a wait under the database's lock");
        preempt();
    }
}

pub struct OpenSequence<'w> {
    world: &'w World,
    name: SequenceName,
}

impl OpenSequence<'_> {
    fn stored(&self) -> StoredSequence {
        self.world.relations().sequence(self.name).unwrap()
    }
}

impl Sequence for OpenSequence<'_> {
    fn is_committed(&self) -> bool {
        self.stored().author.is_none()
    }

    fn read_ms(&self) -> i64 {
        self.stored().unix_ms
    }

    fn write_ms(&self, change: impl FnOnce(i64) -> Option<i64>) -> Lsn {
        let stored = self.stored();
        let Some(unix_ms) = change(stored.unix_ms) else { return stored.lsn };
        let mut storage = self.world.storage.borrow_mut();
        let sequence = StoredSequence { unix_ms, lsn: storage.end() + 1, ..stored };
        storage.write(|all| all.set(self.name, Some(sequence)))
    }
}

struct Locked<'a>(&'a Backend<'a>);

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        self.0.world.locked.set(false);
    }
}

impl LockedDatabase<Preempted> for Locked<'_> {
    fn floor(&self) -> &Floor {
        &self.0.memory.floor
    }

    fn counter_count(&self) -> u32 {
        if self.0.world.crowded.get() { 8192 } else { COUNTERS as u32 }
    }

    fn counters<'a>(&'a self) -> impl Iterator<Item = (CounterKey, &'a Counter<Preempted>)>
    where
        Preempted: 'a,
    {
        (0..COUNTERS).map(key).zip(&self.0.memory.counters)
    }
}

impl<'w> Server for Backend<'w> {
    type Word = Preempted;
    type Sequence = OpenSequence<'w>;

    fn transaction(&self) -> &Transaction {
        &self.connection.transaction
    }

    fn policy(&self) -> Policy {
        self.world.conditions.policy
    }

    fn is_on_standby(&self) -> bool {
        false
    }

    fn now_ms(&self) -> i64 {
        preempt();
        self.world.now_ms.get()
    }

    fn pause(&self) {
        self.world.counts.borrow_mut().pauses += 1;
        self.world.move_clock((!self.world.conditions.clock_frozen).into());
    }

    fn warn(&self, _: Error) {
        self.world.counts.borrow_mut().warnings += 1;
    }

    fn random_bits(&self) -> Result<u32> {
        Ok(self.world.below(1 << 32) as u32)
    }

    fn margin_is_due(&self) -> bool {
        self.may_wait();
        self.world.recovered.get() && self.world.conditions.adds_margins
    }

    fn note_margin(&self) {
        self.may_wait();
        self.world.recovered.set(false);
    }

    fn floor(&self) -> &Floor {
        &self.memory.floor
    }

    fn counter(&self, key: CounterKey) -> Result<&Counter<Preempted>> {
        self.may_wait();
        Ok(&self.memory.counters[index(key)])
    }

    fn counters(&self) -> Vec<(CounterKey, &Counter<Preempted>)> {
        self.may_wait();
        (0..COUNTERS).map(key).zip(&self.memory.counters).collect()
    }

    fn lock(&self) -> impl LockedDatabase<Preempted> {
        self.may_wait();
        self.world.locked.set(true);
        Locked(self)
    }

    fn open(&self, name: SequenceName) -> Result<Option<OpenSequence<'w>>> {
        self.may_wait();
        let xid = self.author().xid;
        let visible = (self.world.relations().sequence(name))
            .filter(|sequence| sequence.author.is_none_or(|author| author.xid == xid));
        Ok(visible.map(|_| OpenSequence { world: self.world, name }))
    }

    fn keys_with_sequences(&self) -> Vec<CounterKey> {
        let has_one = |key: &CounterKey| matches!(self.open(SequenceName::Own(*key)), Ok(Some(_)));
        (0..COUNTERS).map(key).filter(has_one).collect()
    }

    /// The shards that the simulation leaves out are only ever counted.
    fn sequence_count(&self) -> usize {
        if self.world.crowded.get() { MAX_SEQUENCES } else { self.keys_with_sequences().len() }
    }

    fn may_create(&self) -> bool {
        !self.work().read_only
    }

    fn attempt(&self, work: impl FnOnce() -> Result<()>) {
        work().unwrap();
    }

    fn try_create(&self, name: SequenceName) -> bool {
        self.may_wait();
        assert!(
            self.work().is_ending,
            "a first use that rolls back leaves a sequence's file behind"
        );
        assert!(
            !self.world.crowded.get() || name == SequenceName::FloorCopy,
            "any role can make more sequences than pg_dump can lock"
        );
        (name == SequenceName::FloorCopy || !self.world.one_in(3)) && self.create_if_absent(name)
    }

    fn create(&self, name: SequenceName) -> Result<()> {
        self.may_wait();
        let creator = || self.world.relations().sequence(name)?.author;
        while let Some(other) = creator().filter(|author| author.xid != self.author().xid) {
            self.wait_for(other.xid)?;
        }
        self.create_if_absent(name);
        Ok(())
    }

    fn read_fence(&self, shard: Shard) -> Result<Fence> {
        self.may_wait();
        let row = self.world.relations().fences[index(shard.into())];
        Ok(match row.adoption.filter(|(author, _)| author.xid == self.author().xid) {
            Some((_, generation)) => Fence { generation, fenced: false, uncommitted: true },
            None => row.committed,
        })
    }

    fn try_read_fence(&self, shard: Shard) -> Result<Option<Fence>> {
        // A transaction that has written to the table holds its lock.
        let fence = self.read_fence(shard)?;
        Ok(Some(fence).filter(|fence| fence.uncommitted || !self.world.one_in(4)))
    }

    fn wait_for_issuers(&self) -> Result<()> {
        self.may_wait();
        self.wait_for_all(|work| work.issuer)
    }
}

impl Log for Backend<'_> {
    fn commit_will_flush(&self) -> bool {
        let work = self.work();
        work.wrote || self.world.relations().has_work_of(work.xid)
    }

    fn commit_level(&self) -> CommitLevel {
        if self.work().asynchronous { CommitLevel::Off } else { CommitLevel::Replicated }
    }

    fn flush_soon(&self, _: Lsn) {}

    fn flush(&self, lsn: Lsn) {
        let mut storage = self.world.storage.borrow_mut();
        storage.flushed = storage.flushed.max(lsn);
    }

    fn is_replicated(&self, lsn: Lsn) -> bool {
        self.world.storage.borrow().replicated >= lsn
    }

    fn write_filler(&self) -> Lsn {
        self.world.storage.borrow_mut().write(|_| ())
    }

    fn wait_for_standbys(&self, lsn: Lsn) {
        let queue = &self.world.standby_queue;
        assert!(!queue.borrow().contains(&lsn), "two backends wait for one position");
        queue.borrow_mut().push(lsn);
        (0..4).for_each(|_| preempt());
        queue.borrow_mut().pop();
        let mut storage = self.world.storage.borrow_mut();
        assert!(storage.flushed >= lsn, "a wait for what the standby will not be sent");
        storage.replicated = storage.replicated.max(lsn);
    }
}
