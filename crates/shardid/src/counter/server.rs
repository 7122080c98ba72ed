//! What the counter needs from PostgreSQL. The extension implements it, and so does the simulation.

use super::key::CounterKey;
use super::policy::Policy;
use super::shared::{Counter, Floor, Lsn, Word};
use super::transaction::Transaction;
use crate::error::{Error, Result};
use crate::shard::Shard;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SequenceName {
    Own(CounterKey),
    Floor,
    /// The floor is a member of the extension and is dropped with it. This copy is not.
    FloorCopy,
}

/// An open sequence, which holds a Unix millisecond. No rollback undoes a write to it.
pub trait Sequence {
    /// Whether it is there to stay, whatever becomes of this transaction.
    fn is_committed(&self) -> bool;
    fn read_ms(&self) -> i64;
    /// Replaces the value with `change` of it, if that gives one. Returns the end of the log record
    /// that holds the result: a new one, or else the sequence's last.
    fn write_ms(&self, change: impl FnOnce(i64) -> Option<i64>) -> Lsn;
}

/// A shard's row in `shardid.fences`. The default stands for no row.
#[derive(Clone, Copy, Debug, Default)]
pub struct Fence {
    pub generation: i64,
    pub fenced: bool,
    /// The row is this transaction's own work, which a rollback would undo.
    pub uncommitted: bool,
}

/// A database's part of shared memory, locked for as long as this lives.
pub trait LockedDatabase<W: Word> {
    fn floor(&self) -> &Floor;
    fn counter_count(&self) -> u32;
    fn counters<'a>(&'a self) -> impl Iterator<Item = (CounterKey, &'a Counter<W>)>
    where
        W: 'a;
}

/// The server, as one transaction sees it. What touches a relation or shared memory may wait for
/// a lock, and so is not called while the database is locked.
pub trait Server {
    type Word: Word;
    type Sequence: Sequence;

    fn transaction(&self) -> &Transaction;
    /// The same in every backend of the database.
    fn policy(&self) -> Policy;
    /// How far this backend's bursts may run ahead, which is no further than the policy allows.
    fn burst_lead_ms(&self) -> i64 {
        self.policy().max_lead_ms
    }
    fn is_on_standby(&self) -> bool;

    fn now_ms(&self) -> i64;
    /// Lets at least one real millisecond pass, whatever the clock says.
    fn pause(&self);
    fn warn(&self, warning: Error);
    fn random_bits(&self) -> Result<u32>;

    /// Whether the database may have been through a recovery since `note_margin`.
    fn margin_is_due(&self) -> bool;
    /// Outlasts a rollback and a clean restart, and no recovery.
    fn note_margin(&self);

    /// For a look without the lock.
    fn floor(&self) -> &Floor;
    /// Adds a cold one if there is none.
    fn counter(&self, key: CounterKey) -> Result<&Counter<Self::Word>>;
    /// All that are in shared memory.
    fn counters(&self) -> Vec<(CounterKey, &Counter<Self::Word>)>;
    fn lock(&self) -> impl LockedDatabase<Self::Word>;

    fn open(&self, name: SequenceName) -> Result<Option<Self::Sequence>>;
    fn keys_with_sequences(&self) -> Vec<CounterKey>;
    fn sequence_count(&self) -> usize {
        self.keys_with_sequences().len()
    }
    /// Whether this transaction may create sequences that nobody asked it for.
    fn may_create(&self) -> bool;
    /// Runs `work` just before a commit. If it fails or waits, it is undone and the commit goes on.
    fn attempt(&self, work: impl FnOnce() -> Result<()>);
    /// Creates the sequence, unless it exists or another transaction is creating it. True if it did.
    fn try_create(&self, name: SequenceName) -> bool;
    /// Creates the sequence unless it exists, waiting for a transaction that is creating it.
    fn create(&self, name: SequenceName) -> Result<()>;

    /// The latest row that is committed or this transaction's own, at any isolation level.
    fn read_fence(&self, shard: Shard) -> Result<Fence>;
    /// Like `read_fence`, but gives nothing where that would wait for the table, or where the
    /// table was empty less than a lease ago.
    fn try_read_fence(&self, shard: Shard) -> Result<Option<Fence>>;
    /// Waits for the other transactions, open or prepared, that may hold IDs of any shard.
    fn wait_for_issuers(&self) -> Result<()>;
}

/// What a commit waits for, by `synchronous_commit`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CommitLevel {
    Off,
    Local,
    Replicated,
}

/// The write-ahead log, as a transaction sees it just before it commits.
pub trait Log {
    /// Whether the commit will write a record and wait for it. That covers every earlier record.
    fn commit_will_flush(&self) -> bool;
    fn commit_level(&self) -> CommitLevel;
    fn flush_soon(&self, lsn: Lsn);
    fn flush(&self, lsn: Lsn);
    /// Whether the synchronous standbys, if there are any, have flushed the log up to `lsn`.
    fn is_replicated(&self, lsn: Lsn) -> bool;
    /// Writes a record that means nothing, and returns its end.
    fn write_filler(&self) -> Lsn;
    /// No two backends may wait for the same position.
    fn wait_for_standbys(&self, lsn: Lsn);
}
