//! Opening a counter's sequences, which may wait, and so comes before the database's lock.

use super::key::CounterKey;
use super::lease::LockedCounter;
use super::recovery;
use super::server::{LockedDatabase, SequenceName, Server};
use super::shared::Counter;
use super::store::CeilingStore;
use crate::error::Result;

/// One counter with its sequences open, before its database is locked.
pub struct OpenCounter<'a, V: Server> {
    server: &'a V,
    pub counter: &'a Counter<V::Word>,
    pub store: CeilingStore<V::Sequence>,
}

impl<'a, V: Server> OpenCounter<'a, V> {
    /// Only to be looked at, since it may still lack the margin of a recovery.
    pub fn peek(server: &'a V, key: CounterKey, counter: &'a Counter<V::Word>) -> Result<Self> {
        Ok(Self { server, counter, store: CeilingStore::open(server, key)? })
    }

    /// Not on a standby.
    pub fn new(server: &'a V, key: CounterKey, counter: &'a Counter<V::Word>) -> Result<Self> {
        let open = Self::peek(server, key, counter)?;
        recovery::add_margin_if_due(server, counter, &open.store)?;
        Ok(open)
    }

    pub fn find(server: &'a V, key: CounterKey) -> Result<Self> {
        Self::new(server, key, server.counter(key)?)
    }

    /// With a sequence of its own, which this may wait for another transaction to create.
    pub fn create(server: &'a V, key: CounterKey) -> Result<Self> {
        let open = Self::find(server, key)?;
        if open.store.has_own() {
            return Ok(open);
        }
        server.create(SequenceName::Own(key))?;
        Self::new(server, key, open.counter)
    }

    pub fn lock(&self) -> LockedCounter<'_, V::Word, V::Sequence, impl LockedDatabase<V::Word>> {
        LockedCounter { counter: self.counter, store: &self.store, database: self.server.lock() }
    }
}
