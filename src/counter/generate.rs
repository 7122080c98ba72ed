//! Making IDs: the hot path, and the slow path that checks, renews and paces.

use std::ffi::CStr;

use shardid::counter::issue::{self, Issued};
use shardid::counter::key::CounterKey;
use shardid::counter::renew;
use shardid::counter::rule::{Draw, Rule};
use shardid::counter::shared::Counter;
use shardid::counter::tick::Tick;
use shardid::internal::Shard;
use shardid::{Layout, Result};

use crate::backend::cache::{self, Session};
use crate::backend::transaction::{self, LockLevel};
use crate::backend::{layouts, random, settings, shard_list};
use crate::pg::{clock, xact};

#[inline(always)]
pub fn next_id(shard: Shard, layout: Layout) -> Result<i64> {
    if xact::is_read_only() {
        xact::require_writable(c"next_id()");
    }
    layouts::require_allowed(layout)?;
    let tick = next_tick(shard.into(), layout, LockLevel::Issuing, c"next_id()")?;
    Ok(layout.join(tick.unix_ms(), shard, tick.number()))
}

#[inline]
pub fn next_otid() -> Result<i64> {
    let draw = Draw(random::bits()?);
    Ok(draw.otid(next_tick(CounterKey::OTID, draw, LockLevel::Reading, c"otid_generate()")?))
}

/// One clock read, some loads and a compare-and-swap. It makes no call through `pg_sys`, each of
/// which costs a `sigsetjmp`.
#[inline(always)]
fn next_tick(key: CounterKey, rule: impl Rule, level: LockLevel, command: &CStr) -> Result<Tick> {
    let hot = match cache::ready(key, level) {
        Some(counter) => {
            issue::try_issue(counter, &rule, clock::now_ms(), settings::last_burst_lead_ms())
        }
        None => None,
    };
    match hot {
        Some(issued) => Ok(depend_on(issued)),
        None => slow_path(key, rule, level, command),
    }
}

#[inline(always)]
fn depend_on(issued: Issued) -> Tick {
    transaction::current().depend_on(issued.lsn);
    issued.tick
}

#[cold]
#[inline(never)]
fn slow_path(key: CounterKey, rule: impl Rule, level: LockLevel, command: &CStr) -> Result<Tick> {
    xact::require_not_parallel(command);
    let session = cache::enter(level)?;
    if !transaction::is_admitted(level) {
        transaction::admit(level);
    }
    let counter = match cache::checked(key) {
        Some(counter) => counter,
        None => check(session, key, &rule)?,
    };
    issue::issue(&session, key, counter, &rule).map(depend_on)
}

fn check(session: Session, key: CounterKey, rule: &impl Rule) -> Result<&'static Counter> {
    settings::require_configured()?;
    key.shard().map(shard_list::require_listed).transpose()?;
    let counter = session.database.lock().find_or_add(key)?;
    renew::check(&session, key, counter, rule)?;
    cache::mark_checked(key, counter);
    Ok(counter)
}
