//! The sequences that hold one counter's ceiling: its own, if it has one yet, and the floor.

use super::key::CounterKey;
use super::server::{Sequence, SequenceName, Server};
use super::shared::Lsn;
use crate::error::{Error, Kind, Result};

/// Opened before the database is locked, since opening a sequence may wait.
pub struct CeilingStore<S> {
    own: Option<S>,
    floor: S,
    floor_copy: Option<S>,
}

impl<S: Sequence> CeilingStore<S> {
    pub fn open(server: &impl Server<Sequence = S>, key: CounterKey) -> Result<Self> {
        let own = server.open(SequenceName::Own(key))?;
        let floor = server.open(SequenceName::Floor)?.ok_or_else(|| {
            Error::new(Kind::WrongState, "relation shardid.all_shards does not exist")
                .hint("It is part of pg_shardid. If it or its schema was renamed, rename it back.")
        })?;
        Ok(Self { own, floor, floor_copy: server.open(SequenceName::FloorCopy)? })
    }

    pub fn has_own(&self) -> bool {
        self.own.is_some()
    }

    pub fn has_floor_copy(&self) -> bool {
        self.floor_copy.is_some()
    }

    pub fn own_ms(&self) -> Option<i64> {
        self.own.as_ref().map(S::read_ms)
    }

    pub fn own_is_committed(&self) -> bool {
        self.own.as_ref().is_some_and(S::is_committed)
    }

    pub fn floor_ms(&self) -> i64 {
        self.floors().map(S::read_ms).max().unwrap_or(0)
    }

    /// Does nothing without a sequence. Even the same value is logged: a lease depends on the commit
    /// of the advance or adoption before it, which need not have waited for the log.
    pub fn write_own(&self, change: impl Fn(i64) -> i64) -> Written {
        write(self.own.iter(), true, change)
    }

    pub fn write_floor(&self, change: impl Fn(i64) -> i64) -> Written {
        write(self.floors(), false, change)
    }

    /// Logs the floor as it is, for a lease that must depend on such a commit and has no sequence.
    pub fn log_floor(&self) -> Lsn {
        self.floor.write_ms(Some)
    }

    fn floors(&self) -> impl Iterator<Item = &S> {
        [&self.floor].into_iter().chain(&self.floor_copy)
    }
}

/// The lowest value that a write left, if it found a sequence, and the end of its last record.
#[derive(Clone, Copy, Default)]
pub struct Written {
    pub unix_ms: Option<i64>,
    pub lsn: Lsn,
}

fn write<'a>(
    sequences: impl Iterator<Item = &'a (impl Sequence + 'a)>,
    always: bool,
    change: impl Fn(i64) -> i64,
) -> Written {
    let mut written = Written::default();
    for sequence in sequences {
        written.lsn = written.lsn.max(sequence.write_ms(|old_ms| {
            let new_ms = change(old_ms);
            written.unix_ms = Some(written.unix_ms.map_or(new_ms, |other_ms| other_ms.min(new_ms)));
            (always || new_ms != old_ms).then_some(new_ms)
        }));
    }
    written
}
