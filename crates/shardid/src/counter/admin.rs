//! What operators do to counters: look at them, move them, and drain them for a hand-off.

use std::collections::BTreeMap;

use super::fence;
use super::first_use::{self, MAX_SEQUENCES};
use super::key::CounterKey;
use super::marks::reached;
use super::open::OpenCounter;
use super::server::{LockedDatabase, Server};
use super::shared::{Counter, Word};
use super::tick::Tick;
use super::transaction::PreCommitCheck;
use crate::error::{Error, Kind, Result};
use crate::shard::Shard;
use crate::time::iso;

pub struct Reading {
    /// Zero if nothing is known of the counter.
    pub counter_ms: i64,
    pub ceiling_ms: i64,
    pub now_ms: i64,
}

/// Changes nothing, so it serves on a standby and for any role.
pub fn read<V: Server>(server: &V, key: CounterKey, counter: &Counter<V::Word>) -> Result<Reading> {
    let open = OpenCounter::peek(server, key, counter)?;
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
    let (mut open, transaction) = (OpenCounter::find(server, key)?, server.transaction());
    if !open.store.has_own() && advance_gets_sequence(server, past, open.store.floor_ms()) {
        transaction.note_creation();
        open = OpenCounter::create(server, key)?;
    }
    transaction.depend_on(open.lock().advance(past));
    if open.store.has_own() && !open.store.own_is_committed() {
        transaction.check_before_commit(PreCommitCheck::AdvanceOfNewSequence(key));
    }
    Ok(())
}

/// As at a first use, while the database has room. Past that, only to keep the floor from being
/// dragged far ahead, and only for as many as one transaction can lock.
fn advance_gets_sequence(server: &impl Server, past: Tick, floor_ms: i64) -> bool {
    if first_use::room(server) > 0 {
        return true;
    }
    if !server.policy().is_clock_behind(past.unix_ms(), server.now_ms().max(floor_ms)) {
        reached("an advance rests on the floor");
        return false;
    }
    if server.transaction().creations() < MAX_SEQUENCES {
        return true;
    }
    let message = format!("after a restart, every shard will start at {}", iso(past.unix_ms()));
    server.warn(
        Error::new(Kind::LimitExceeded, message)
            .detail(format!("One transaction can send only {MAX_SEQUENCES} new shards ahead by themselves. The rest go to shardid.all_shards.")),
    );
    false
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

/// Brings a counter that the clock is behind back to it, and lowers no other.
pub fn rewind(server: &impl Server, key: CounterKey) -> Result<Option<Rewound>> {
    let (open, transaction) = (OpenCounter::find(server, key)?, server.transaction());
    let locked = open.lock();
    let (now_ms, policy) = (server.now_ms(), server.policy());
    let start_ms = locked.start_ms();
    if policy.is_clock_behind(start_ms, now_ms) {
        reached("a rewind would lower other counters");
        return Err(Error::new(Kind::WrongState, format!("{key} cannot be rewound alone"))
            .detail(format!(
                "Every shard starts at {}, and for some that may be the only record of their IDs.",
                iso(start_ms)
            ))
            .hint(
                "Call shardid.rewind_all(). Then shardid.advance any shard that must stay ahead.",
            ));
    }
    let rewound = locked.rewind(now_ms, policy).map(|(from, lsn)| {
        transaction.depend_on(lsn);
        Rewound { now_ms, from }
    });
    transaction.depend_on(locked.rewind_floor(now_ms, policy));
    Ok(rewound)
}

/// Rewinds every counter that the clock is behind. Those that are not in use are reported as `None`.
pub fn rewind_all<V: Server>(
    server: &V,
    mut report: impl FnMut(Option<CounterKey>, Rewound),
) -> Result<()> {
    let (any, transaction) = (OpenCounter::find(server, CounterKey::OTID)?, server.transaction());
    let policy = server.policy();
    let rewind_floor = || {
        let locked = any.lock();
        let (start_ms, now_ms) = (locked.start_ms(), server.now_ms());
        transaction.depend_on(locked.rewind_floor(now_ms, policy));
        let from = Tick::new(start_ms, 0);
        policy.is_clock_behind(start_ms, now_ms).then_some(Rewound { now_ms, from })
    };
    spare_counters(server)?;
    // First where counters start, or one that is in use would go back there.
    rewind_floor().into_iter().for_each(|rewound| report(None, rewound));
    each_in_use(server, |key, open| {
        let locked = open.lock();
        let now_ms = server.now_ms();
        if let Some((from, lsn)) = locked.rewind(now_ms, policy) {
            transaction.depend_on(lsn);
            report(Some(key), Rewound { now_ms, from });
        }
        Ok(())
    })?;
    rewind_floor().into_iter().for_each(|rewound| report(None, rewound));
    Ok(())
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
