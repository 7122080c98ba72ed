//! What operators do to counters: look at them, move them, and drain them for a hand-off.

use std::ffi::CStr;

use rustc_hash::FxHashSet;

use super::ledger::{self, Missing, Sequences, with_account};
use super::session::{self, Session};
use super::settlement::{self, Reliance};
use super::transaction::{self, Gate};
use super::{clock, fence, report, settings};
use crate::logic::counter::Counter;
use crate::logic::error::{Error, Kind, Result};
use crate::logic::lease::{Account, Ledger};
use crate::logic::shard::{CounterKey, Shard};
use crate::logic::tick::Tick;

pub struct Reading {
    /// Zero if nothing is known of the counter.
    pub counter_ms: i64,
    pub ceiling_ms: i64,
    pub now_ms: i64,
}

/// The counters that have a sequence, or have been used since the server started.
pub fn counters_in_use() -> Result<FxHashSet<CounterKey>> {
    let session = session::enter(Gate::Reading)?;
    let stored = ledger::keys_with_sequences(session.installation);
    let locked = session.database.lock();
    let used = locked.counters().filter(|(_, counter)| counter.has_been_used());
    Ok(used.map(|(key, _)| key).chain(stored).collect())
}

/// Changes nothing, so it serves on a standby and for any role.
pub fn read(key: CounterKey) -> Result<Reading> {
    let session = session::enter(Gate::Reading)?;
    let mut ledger = Sequences::open(session.installation, key, Missing::Leave)?;
    let locked = session.database.lock();
    let cold = Counter::default();
    let account = Account {
        counter: locked.find(key).unwrap_or(&cold),
        floor: locked.floor(),
        ledger: &mut ledger,
    };
    let counter_ms = account.position().unix_ms();
    let ceiling_ms = ledger.own_ms().unwrap_or_else(|| ledger.floor_ms());
    Ok(Reading { counter_ms, ceiling_ms, now_ms: clock::now_ms() })
}

/// The extension's owner, in a transaction that may write.
pub struct Operator(Session);

impl Operator {
    pub fn enter(command: &CStr) -> Result<Self> {
        transaction::require_writable(command);
        let session = session::enter(Gate::Reading)?;
        session.installation.require_owner()?;
        Ok(Self(session))
    }

    pub fn advance(&self, key: CounterKey, past: Tick) -> Result<()> {
        with_account(self.0, key, Missing::Create, |account, _| {
            transaction::rely_on(account.advance(past));
            if !account.ledger.own_is_committed() {
                settlement::record(Reliance::AdvanceOfNewSequence(key));
            }
        })
    }

    /// Returns the millisecond that the counter came back to and the tick that it was at, if it moved.
    pub fn rewind(&self, key: CounterKey) -> Result<Option<(i64, Tick)>> {
        // Rewinding lowers the floor. Since a restart, nothing tells which of the other counters
        // had leases only there, so each first gets the floor written into its own sequence.
        if with_account(self.0, key, Missing::Leave, |account, _| {
            account.rewind_would_lower_start(clock::now_ms(), settings::policy())
        })? {
            for other in ledger::keys_with_sequences(self.0.installation) {
                with_account(self.0, other, Missing::Leave, |account, _| {
                    account.advance(account.position())
                })?;
            }
        }
        let (now_ms, rewound) = with_account(self.0, key, Missing::Create, |account, locked| {
            let now_ms = clock::now_ms();
            (
                now_ms,
                account.rewind(
                    now_ms,
                    settings::policy(),
                    locked.counters().map(|(_, counter)| counter),
                ),
            )
        })?;
        transaction::rely_on(rewound.lsn);
        if rewound.floor_lowered {
            report::notify(
                Error::new(
                    Kind::WrongState,
                    "shardid.all_shards was ahead of the clock too, and was lowered",
                )
                .detail("Shards that have no sequence of their own start from it."),
            );
        }
        Ok(rewound.from.map(|from| (now_ms, from)))
    }

    /// Stops a fenced shard, waits out whoever holds its IDs, and returns a millisecond above them all.
    pub fn drain(&self, shard: Shard) -> Result<i64> {
        let fence = fence::read(self.0.installation, shard)?;
        if !fence.fenced || fence.uncommitted {
            return Err(Error::new(
                Kind::WrongState,
                format!("shard {shard} has no committed fence"),
            )
            .hint("Call shardid.release."));
        }
        // A backend that read the old ceiling took the gate before it did, so it is waited for.
        // Any other must renew, and finds the fence.
        self.0.database.lock().find_or_add(shard.into())?.revoke();
        transaction::wait_for_issuers(self.0.installation.floor);
        Ok((read(shard.into())?.counter_ms + 1).min(Tick::END_MS))
    }
}
