//! Sequences and fences behind a write-ahead log, of which a crash or a failover keeps only a prefix.

use std::fmt;

use super::keys::{COUNTERS, index};
use crate::counter::server::{Fence, SequenceName};
use crate::counter::shared::Lsn;

pub const START_MS: i64 = 1_500_000_000_000;

/// The open or prepared transaction that made something. No other sees it.
#[derive(Clone, Copy, PartialEq)]
pub struct Author {
    pub xid: u32,
    pub after_savepoint: bool,
}

#[derive(Clone, Copy, Default)]
pub struct StoredSequence {
    pub unix_ms: i64,
    pub lsn: Lsn,
    pub author: Option<Author>,
}

#[derive(Clone, Copy, Default)]
pub struct FenceRow {
    pub committed: Fence,
    pub adoption: Option<(Author, i64)>,
    pub ceiling_ms: Option<i64>,
}

#[derive(Clone, Copy, Default)]
pub struct Relations {
    /// The counters' own, then the floor and its copy.
    sequences: [Option<StoredSequence>; COUNTERS + 2],
    pub fences: [FenceRow; COUNTERS],
}

fn position(name: SequenceName) -> usize {
    match name {
        SequenceName::Own(key) => index(key),
        SequenceName::Floor => COUNTERS,
        SequenceName::FloorCopy => COUNTERS + 1,
    }
}

impl Relations {
    pub fn sequence(&self, name: SequenceName) -> Option<StoredSequence> {
        self.sequences[position(name)]
    }

    pub fn set(&mut self, name: SequenceName, sequence: Option<StoredSequence>) {
        self.sequences[position(name)] = sequence;
    }

    pub fn has_work_of(&self, xid: u32) -> bool {
        let creators = self.sequences.iter().flatten().filter_map(|sequence| sequence.author);
        let adopters = self.fences.iter().filter_map(|row| Some(row.adoption?.0));
        creators.chain(adopters).any(|author| author.xid == xid)
    }

    pub fn undo(&mut self, undone: impl Fn(Author) -> bool) {
        for sequence in &mut self.sequences {
            sequence.take_if(|sequence| sequence.author.is_some_and(&undone));
        }
        for row in &mut self.fences {
            row.adoption.take_if(|(author, _)| undone(*author));
        }
    }

    pub fn commit(&mut self, xid: u32) {
        for sequence in self.sequences.iter_mut().flatten() {
            sequence.author.take_if(|author| author.xid == xid);
        }
        for row in &mut self.fences {
            if let Some((_, generation)) = row.adoption.take_if(|(author, _)| author.xid == xid) {
                row.committed = Fence { generation, fenced: false, uncommitted: false };
            }
        }
    }
}

/// Each sequence's time since the simulation's start, with its author if it is not committed.
impl fmt::Display for Relations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.sequences.iter().try_for_each(|sequence| match sequence {
            None => write!(f, "| - "),
            Some(StoredSequence { unix_ms, author, .. }) => {
                let by = author.map_or(String::new(), |author| format!(" by {}", author.xid));
                write!(f, "| {}{by} ", unix_ms - START_MS)
            }
        })
    }
}

#[derive(Default)]
pub struct Storage {
    pub current: Relations,
    /// The state after each record. An LSN is a number of records.
    log: Vec<Relations>,
    pub flushed: Lsn,
    /// What the synchronous standby has flushed.
    pub replicated: Lsn,
}

impl Storage {
    pub fn write(&mut self, change: impl FnOnce(&mut Relations)) -> Lsn {
        change(&mut self.current);
        self.log.push(self.current);
        self.end()
    }

    /// As a commit record is written.
    pub fn write_and_wait(&mut self, change: impl FnOnce(&mut Relations)) {
        self.flushed = self.write(change);
        self.replicated = self.flushed;
    }

    pub fn end(&self) -> Lsn {
        self.log.len() as Lsn
    }

    /// Recovers to `lsn`, and undoes the transactions that were open.
    pub fn recover(&mut self, lsn: Lsn, prepared: &[u32]) {
        self.log.truncate(lsn as usize);
        self.current = self.log.last().copied().unwrap_or_default();
        self.write_and_wait(|all| all.undo(|author| !prepared.contains(&author.xid)));
    }
}
