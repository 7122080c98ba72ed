//! What operators do to counters: look at them, move them, and drain them for a hand-off.

use std::collections::BTreeMap;

use super::fence;
use super::key::CounterKey;
use super::lease::OpenCounter;
use super::marks::reached;
use super::server::{LockedDatabase, Server};
use super::shared::{Counter, Word};
use super::store::CeilingStore;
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
    let open = OpenCounter::of(server, counter, CeilingStore::open(server, key)?);
    let locked = open.lock();
    Ok(Reading {
        counter_ms: locked.position().unix_ms(),
        ceiling_ms: open.store.own_ms().unwrap_or_else(|| open.store.floor_ms()),
        now_ms: server.now_ms(),
    })
}

/// The counters that have been used since the server started, and with `None` the others that have
/// a sequence. One walk finds them, since a lookup of each could follow a long chain.
pub fn in_use<V: Server>(server: &V) -> BTreeMap<CounterKey, Option<&Counter<V::Word>>> {
    let mut all: BTreeMap<_, _> =
        server.keys_with_sequences().into_iter().map(|key| (key, None)).collect();
    for (key, counter) in server.counters() {
        if counter.has_been_used() || all.contains_key(&key) {
            all.insert(key, Some(counter));
        }
    }
    all
}

/// Opens each counter in use in turn.
fn each_in_use<V: Server>(
    server: &V,
    mut act: impl FnMut(CounterKey, OpenCounter<V>) -> Result<()>,
) -> Result<()> {
    in_use(server).into_iter().try_for_each(|(key, counter)| {
        let counter = counter.map_or_else(|| server.counter(key), Ok)?;
        act(key, OpenCounter::new(server, key, counter)?)
    })
}

/// Puts every later tick above `past`.
pub fn advance(server: &impl Server, key: CounterKey, past: Tick) -> Result<()> {
    let open = OpenCounter::create(server, key)?;
    server.transaction().depend_on(open.lock().advance(past));
    if !open.store.own_is_committed() {
        server.transaction().check_before_commit(PreCommitCheck::AdvanceOfNewSequence(key));
    }
    Ok(())
}

/// Puts every counter, known here or not, `margin_ms` past both the clock and where it is.
pub fn advance_all(server: &impl Server, margin_ms: i64) -> Result<()> {
    let any = OpenCounter::find(server, CounterKey::OTID)?;
    let floor_ms = any.store.floor_ms().max(server.now_ms());
    // The floor moves all the counters that it is above.
    each_in_use(server, |key, open| {
        let counter_ms = open.lock().position().unix_ms();
        if counter_ms <= floor_ms {
            return Ok(());
        }
        reached("a counter above the floor gets a margin of its own");
        advance(server, key, Tick::new(counter_ms + margin_ms, 0))
    })?;
    let lsn = any.lock().advance_floor(floor_ms + margin_ms);
    server.transaction().depend_on(lsn);
    Ok(())
}

/// A counter that was brought back to the clock.
#[derive(Clone, Copy)]
pub struct Rewound {
    pub now_ms: i64,
    /// The highest tick that could come again.
    pub from: Tick,
}

/// Brings a counter that the clock is behind back to it. Also returns whether the floor came down.
pub fn rewind(server: &impl Server, key: CounterKey) -> Result<(Option<Rewound>, bool)> {
    let (open, transaction) = (OpenCounter::create(server, key)?, server.transaction());
    let mut others_spared = false;
    loop {
        let locked = open.lock();
        let (now_ms, policy) = (server.now_ms(), server.policy());
        if others_spared || !locked.rewind_would_lower_start(now_ms, policy) {
            let rewound = locked.rewind(now_ms, policy).map(|(from, lsn)| {
                transaction.depend_on(lsn);
                Rewound { now_ms, from }
            });
            let floor = locked.rewind_floor(now_ms, policy).map(|lsn| transaction.depend_on(lsn));
            return Ok((rewound, floor.is_some()));
        }
        drop(locked);
        spare_counters(server)?;
        others_spared = true;
    }
}

/// Rewinds every counter that the clock is behind, and creates no sequence. Returns whether the
/// floor came down.
pub fn rewind_all<V: Server>(
    server: &V,
    mut report: impl FnMut(CounterKey, Rewound),
) -> Result<bool> {
    let (any, transaction) = (OpenCounter::find(server, CounterKey::OTID)?, server.transaction());
    let rewind_floor = || {
        let locked = any.lock();
        let lsn = locked.rewind_floor(server.now_ms(), server.policy());
        lsn.map(|lsn| transaction.depend_on(lsn)).is_some()
    };
    spare_counters(server)?;
    // First where counters start, or one that is in use would go back there.
    let start_lowered = rewind_floor();
    each_in_use(server, |key, open| {
        let locked = open.lock();
        let now_ms = server.now_ms();
        if let Some((from, lsn)) = locked.rewind(now_ms, server.policy()) {
            transaction.depend_on(lsn);
            report(key, Rewound { now_ms, from });
        }
        Ok(())
    })?;
    Ok(rewind_floor() || start_lowered)
}

/// Before the floor is lowered, holds each counter in use where the floor has put it. Since a
/// restart, nothing tells which of them had leases only there.
fn spare_counters(server: &impl Server) -> Result<()> {
    each_in_use(server, |_, open| {
        reached("a rewind spares a counter");
        let locked = open.lock();
        locked.cover(locked.position().unix_ms().min(open.store.floor_ms()));
        Ok(())
    })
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
    let position = OpenCounter::new(server, shard.into(), counter)?.lock().position();
    Ok((position.unix_ms() + 1).min(Tick::END_MS))
}

/// For when the extension was created again. Leases on the old floor went with it, and a new schema
/// has none of the old sequences, so there all counters start cold.
pub fn reinstall<W: Word>(database: &impl LockedDatabase<W>, new_schema: bool) {
    database.floor().forget();
    for (_, counter) in database.counters() {
        if new_schema { counter.forget() } else { counter.revoke() }
    }
}
