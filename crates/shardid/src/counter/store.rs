//! The sequences that hold one counter's ceiling: its own, if it has one yet, and the floor.

use super::key::CounterKey;
use super::marks::reached;
use super::server::{Sequence, SequenceName, Server};
use super::shared::Lsn;
use crate::error::{Error, Kind, Result};

/// What to do about a counter that has no sequence of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CreatePolicy {
    Nothing,
    /// It will lease on the floor, so the floor's copy is created if that costs no wait.
    FloorCopy,
    /// That, and its own sequence if the transaction has budget and need not wait.
    OwnIfFree,
    Own,
}

/// Opened before the database is locked, since opening a sequence may wait.
pub struct CeilingStore<S> {
    own: Option<S>,
    floor: S,
    floor_copy: Option<S>,
}

impl<S: Sequence> CeilingStore<S> {
    pub fn open(
        server: &impl Server<Sequence = S>,
        key: CounterKey,
        policy: CreatePolicy,
    ) -> Result<Self> {
        let name = SequenceName::Own(key);
        let own = match (server.open(name)?, policy) {
            (None, CreatePolicy::Own) => {
                server.create(name)?;
                server.open(name)?
            }
            (None, CreatePolicy::OwnIfFree) if server.transaction().spend_creation() => {
                create_if_free(server, name)?
            }
            (own, _) => own,
        };
        let floor = server.open(SequenceName::Floor)?.ok_or_else(|| {
            Error::new(Kind::WrongState, "relation shardid.all_shards does not exist")
                .hint("It is part of pg_shardid. If it or its schema was renamed, rename it back.")
        })?;
        let mut store = Self { own, floor, floor_copy: server.open(SequenceName::FloorCopy)? };
        // The copy stands in for all the sequences past the creation budget, so it is outside it.
        if store.floor_copy.is_none()
            && policy != CreatePolicy::Nothing
            && !store.own_is_committed()
        {
            reached("the floor's copy is made late");
            store.floor_copy = create_if_free(server, SequenceName::FloorCopy)?;
        }
        Ok(store)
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

    /// Does nothing without a sequence.
    pub fn write_own(&self, change: impl Fn(i64) -> i64) -> Written {
        write(self.own.iter(), change)
    }

    pub fn write_floor(&self, change: impl Fn(i64) -> i64) -> Written {
        write(self.floors(), change)
    }

    fn floors(&self) -> impl Iterator<Item = &S> {
        [&self.floor].into_iter().chain(&self.floor_copy)
    }
}

fn create_if_free<S: Server>(server: &S, name: SequenceName) -> Result<Option<S::Sequence>> {
    if server.may_create() {
        server.try_create(name)?;
    }
    server.open(name)
}

/// The lowest value that a write left, if it found a sequence, and the end of its last record.
#[derive(Clone, Copy, Default)]
pub struct Written {
    pub unix_ms: Option<i64>,
    pub lsn: Lsn,
}

fn write<'a>(
    sequences: impl Iterator<Item = &'a (impl Sequence + 'a)>,
    change: impl Fn(i64) -> i64,
) -> Written {
    let mut written = Written::default();
    for sequence in sequences {
        written.lsn = written.lsn.max(sequence.write_ms(|old_ms| {
            let new_ms = change(old_ms);
            written.unix_ms = Some(written.unix_ms.map_or(new_ms, |other_ms| other_ms.min(new_ms)));
            new_ms
        }));
    }
    written
}
