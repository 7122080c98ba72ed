//! Who may look at the counters, and who may move them.

use std::ffi::CStr;

use rustc_hash::FxHashSet;
use shardid::counter::admin::{self, Reading};
use shardid::counter::key::CounterKey;
use shardid::counter::server::{LockedDatabase, Server};
use shardid::counter::shared::Counter;
use shardid::counter::tick::Tick;
use shardid::internal::Shard;
use shardid::{Error, Kind, Result};

use crate::backend::cache::{self, Session};
use crate::backend::transaction::LockLevel;
use crate::pg::{report, xact};

/// The counters that have a sequence, or have been used since the server started.
pub fn counters_in_use() -> Result<FxHashSet<CounterKey>> {
    let session = cache::enter(LockLevel::Reading)?;
    let stored = session.keys_with_sequences()?;
    let locked = session.database.lock();
    let used = locked.counters().filter(|(_, counter)| counter.has_been_used());
    Ok(used.map(|(key, _)| key).chain(stored).collect())
}

pub fn read(key: CounterKey) -> Result<Reading> {
    let session = cache::enter(LockLevel::Reading)?;
    let counter = session.database.lock().find(key);
    admin::read(&session, key, counter.unwrap_or(&Counter::default()))
}

/// The extension's owner, in a transaction that may write.
pub struct Operator(Session);

impl Operator {
    pub fn enter(command: &CStr) -> Result<Self> {
        xact::require_writable(command);
        let session = cache::enter(LockLevel::Reading)?;
        session.installation.require_owner()?;
        Ok(Self(session))
    }

    pub fn advance(&self, key: CounterKey, past: Tick) -> Result<()> {
        admin::advance(&self.0, key, past)
    }

    /// Returns the millisecond that the counter came back to and the tick that it was at, if it moved.
    pub fn rewind(&self, key: CounterKey) -> Result<Option<(i64, Tick)>> {
        let rewound = admin::rewind(&self.0, key)?;
        if rewound.floor_lowered {
            let message = "shardid.all_shards was ahead of the clock too, and was lowered";
            report::notify(
                Error::new(Kind::WrongState, message)
                    .detail("Shards that have no sequence of their own start from it."),
            );
        }
        Ok(rewound.from.map(|from| (rewound.now_ms, from)))
    }

    pub fn drain(&self, shard: Shard) -> Result<i64> {
        admin::drain(&self.0, shard)
    }
}
