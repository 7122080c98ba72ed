//! What operators do to counters: look at them, move them, and drain them for a hand-off.

use super::fence;
use super::key::CounterKey;
use super::lease::{OpenCounter, Rewound};
use super::marks::reached;
use super::server::{LockedDatabase, Server};
use super::shared::{Counter, Word};
use super::store::CreatePolicy;
use super::tick::Tick;
use super::transaction::PreCommitCheck;
use crate::error::Result;
use crate::shard::Shard;

pub struct Reading {
    /// Zero if nothing is known of the counter.
    pub counter_ms: i64,
    pub ceiling_ms: i64,
    pub now_ms: i64,
}

/// Changes nothing, so it serves on a standby and for any role.
pub fn read<V: Server>(server: &V, key: CounterKey, counter: &Counter<V::Word>) -> Result<Reading> {
    let open = OpenCounter::new(server, key, counter, CreatePolicy::Nothing)?;
    let locked = open.lock();
    Ok(Reading {
        counter_ms: locked.position().unix_ms(),
        ceiling_ms: open.store.own_ms().unwrap_or_else(|| open.store.floor_ms()),
        now_ms: server.now_ms(),
    })
}

/// Puts every later tick above `past`.
pub fn advance(server: &impl Server, key: CounterKey, past: Tick) -> Result<()> {
    let open = OpenCounter::find(server, key, CreatePolicy::Own)?;
    server.transaction().depend_on(open.lock().advance(past));
    if !open.store.own_is_committed() {
        server.transaction().check_before_commit(PreCommitCheck::AdvanceOfNewSequence(key));
    }
    Ok(())
}

/// Brings a counter that the clock is behind back to it.
pub fn rewind(server: &impl Server, key: CounterKey) -> Result<Rewound> {
    let open = OpenCounter::find(server, key, CreatePolicy::Own)?;
    let mut others_spared = false;
    loop {
        let locked = open.lock();
        let (now_ms, policy) = (server.now_ms(), server.policy());
        if others_spared || !locked.rewind_would_lower_start(now_ms, policy) {
            let rewound = locked.rewind(now_ms, policy);
            server.transaction().depend_on(rewound.lsn);
            return Ok(rewound);
        }
        drop(locked);
        copy_floor_to_own_sequences(server)?;
        others_spared = true;
    }
}

/// Since a restart, nothing tells which counters had leases only on the floor.
fn copy_floor_to_own_sequences(server: &impl Server) -> Result<()> {
    for key in server.keys_with_sequences()? {
        reached("a rewind spares another counter");
        let open = OpenCounter::find(server, key, CreatePolicy::Nothing)?;
        let locked = open.lock();
        locked.advance(locked.position());
    }
    Ok(())
}

/// Stops a fenced shard, waits out whoever holds its IDs, and returns a millisecond above them all.
pub fn drain(server: &impl Server, shard: Shard) -> Result<i64> {
    fence::require_closed(server, shard)?;
    let counter = server.counter(shard.into())?;
    // A backend that read the old ceiling was an issuer before it did, so it is waited for.
    // Any other must renew, and finds the fence.
    let locked = server.lock();
    counter.revoke();
    drop(locked);
    server.wait_for_issuers()?;
    Ok((read(server, shard.into(), counter)?.counter_ms + 1).min(Tick::END_MS))
}

/// For when the extension was created again. Leases on the old floor went with it, and a new schema
/// has none of the old sequences, so there all counters start cold.
pub fn reinstall<W: Word>(database: &impl LockedDatabase<W>, new_schema: bool) {
    database.floor().forget();
    for (_, counter) in database.counters() {
        if new_schema { counter.forget() } else { counter.revoke() }
    }
}
