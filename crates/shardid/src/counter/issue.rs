//! Handing out the next tick, and what to do when the counter is ahead of the clock.

use std::sync::atomic::Ordering::Relaxed;

use super::key::CounterKey;
use super::marks::reached;
use super::renew::renew;
use super::rule::Rule;
use super::server::Server;
use super::shared::{Counter, Lsn, Word};
use super::tick::Tick;
use super::transaction::PreCommitCheck;
use crate::error::{Error, Kind, Result};
use crate::time::{iso, span};

#[derive(Clone, Copy, Debug)]
pub struct Issued {
    pub tick: Tick,
    /// The transaction must not commit before the log is safe up to here.
    pub lsn: Lsn,
}

/// The hot path. `None` leaves the counter as it was, and sends the caller to `issue`.
#[inline(always)]
pub fn try_issue<W: Word>(
    counter: &Counter<W>,
    rule: &impl Rule,
    now_ms: i64,
    max_lead_ms: i64,
) -> Option<Issued> {
    let (first_ms, last_ms) = rule.lifetime_ms();
    loop {
        let last = counter.last();
        let lease = counter.lease();
        let tick = rule.after(last, now_ms);
        let unix_ms = tick.unix_ms();
        let usable = unix_ms < lease.ceiling_ms
            && unix_ms - max_lead_ms <= now_ms
            && (first_ms..=last_ms).contains(&unix_ms)
            && !counter.warned.load(Relaxed);
        if !usable {
            return None;
        }
        if counter.take(last, tick) {
            return Some(Issued { tick, lsn: lease.lsn });
        }
    }
}

/// Hands out a tick, renewing the lease and keeping pace with real time as needed.
pub fn issue<V: Server>(
    server: &V,
    key: CounterKey,
    counter: &Counter<V::Word>,
    rule: &impl Rule,
) -> Result<Issued> {
    let (policy, burst_lead_ms) = (server.policy(), server.burst_lead_ms());
    let (first_ms, last_ms) = rule.lifetime_ms();
    let mut paused_at_ms = None;
    loop {
        // The clock is read after the counter, or a backend that slept between the two would
        // take the progress of the others for a clock that is behind.
        let last = counter.last();
        let now_ms = server.now_ms();
        let tick = rule.after(last, now_ms);
        let unix_ms = tick.unix_ms();
        if !(first_ms..=last_ms).contains(&unix_ms) {
            return Err(rule.outside_lifetime(unix_ms));
        }

        let too_far_ahead = unix_ms > now_ms + burst_lead_ms;
        let is_clock_behind = policy.is_clock_behind(unix_ms, now_ms);
        if is_clock_behind {
            if policy.refuse_when_behind {
                return Err(clock_behind(key, unix_ms, now_ms));
            }
            if !counter.warned.swap(true, Relaxed) {
                server.warn(clock_behind(key, unix_ms, now_ms));
            }
        } else if !too_far_ahead {
            counter.warned.store(false, Relaxed);
        }

        // Too far ahead, the counter enters a new millisecond only after it was seen in the old one
        // for a real millisecond. By then a healthy clock has moved on too, so the lead never grows;
        // a clock that is behind or stopped costs a millisecond and never the length of the step.
        if too_far_ahead && unix_ms > last.unix_ms() && paused_at_ms != Some(last.unix_ms()) {
            server.pause();
            // The next recovery allows for an ordinary lead, so a burst must not keep a margin's alive.
            if unix_ms > now_ms + policy.ordinary_lead_ms() && !is_clock_behind {
                reached("a burst within a margin lets the clock gain");
                server.pause();
            }
            paused_at_ms = Some(last.unix_ms());
            continue;
        }

        let shared = counter.lease();
        let private = (server.transaction().private_lease(key)).filter(|private| {
            private.revocations == counter.revocations() && unix_ms < private.lease.ceiling_ms
        });
        let lease = private.map_or(shared, |private| private.lease);
        // A standby can write nothing. With no ceiling published, a promotion starts with a renewal.
        if unix_ms >= lease.ceiling_ms && !server.is_on_standby() {
            renew(server, key, counter)?;
        } else if counter.take(last, tick) {
            if private.is_some_and(|private| private.on_new_sequence) {
                let check =
                    PreCommitCheck::LeaseOnNewSequence { key, ceiling_ms: lease.ceiling_ms };
                server.transaction().check_before_commit(check);
            }
            return Ok(Issued { tick, lsn: lease.lsn });
        }
    }
}

fn clock_behind(key: CounterKey, unix_ms: i64, now_ms: i64) -> Error {
    let rewind = match key.shard() {
        Some(shard) => format!("shardid.rewind({shard})"),
        None => "shardid.rewind_otid()".into(),
    };
    Error::new(Kind::WrongState, format!("the clock is {} behind {key}", span(unix_ms - now_ms)))
        .detail(format!("The clock reads {}, and the counter is at {}.", iso(now_ms), iso(unix_ms)))
        .hint(format!("Correct the clock, or let it catch up. Only if a wrong clock or a mistaken advance put the counter there, call {rewind}."))
}
