//! Who may look at the counters, and who may move them.

use std::collections::BTreeMap;
use std::ffi::CStr;

use shardid::Result;
use shardid::counter::admin::{self, Reading, Rewound};
use shardid::counter::key::CounterKey;
use shardid::counter::server::Fence;
use shardid::counter::shared::Counter;
use shardid::counter::tick::Tick;
use shardid::internal::Shard;

use crate::backend::cache::{self, Session};
use crate::backend::settings;
use crate::backend::transaction::LockLevel;
use crate::pg::fences::Fences;
use crate::pg::xact;

/// The counters that are in use or have a fence, and the OTID counter in any case.
pub fn read_all() -> Result<Vec<(CounterKey, Reading, Option<Fence>)>> {
    let session = cache::enter(LockLevel::Reading)?;
    let fences = Fences::open(session.installation)?.all();
    let fences: BTreeMap<CounterKey, Fence> =
        fences.into_iter().map(|(shard, fence)| (shard.into(), fence)).collect();
    let (mut counters, cold) = (admin::in_use(&session), Counter::default());
    for key in fences.keys().chain([&CounterKey::OTID]) {
        counters.entry(*key).or_default();
    }
    let read = |(key, counter): (_, Option<_>)| {
        Ok((key, admin::read(&session, key, counter.unwrap_or(&cold))?, fences.get(&key).copied()))
    };
    counters.into_iter().map(read).collect()
}

/// The extension's owner, in a transaction that may write.
pub struct Operator(Session);

impl Operator {
    pub fn enter(command: &CStr) -> Result<Self> {
        xact::require_writable(command);
        let session = cache::enter(LockLevel::Reading)?;
        session.installation.require_owner()?;
        // Any of its calls may be the one that adds the margin.
        settings::require_configured()?;
        Ok(Self(session))
    }

    pub fn advance(&self, key: CounterKey, past: Tick) -> Result<()> {
        admin::advance(&self.0, key, past)
    }

    pub fn advance_all(&self, margin_ms: i64) -> Result<()> {
        admin::advance_all(&self.0, margin_ms)
    }

    pub fn rewind(&self, key: CounterKey) -> Result<Option<Rewound>> {
        admin::rewind(&self.0, key)
    }

    pub fn rewind_all(&self) -> Result<Vec<(Option<CounterKey>, Rewound)>> {
        let mut all = Vec::new();
        admin::rewind_all(&self.0, |key, rewound| all.push((key, rewound)))?;
        Ok(all)
    }

    pub fn drain(&self, shard: Shard) -> Result<i64> {
        admin::drain(&self.0, shard)
    }
}
