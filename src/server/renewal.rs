//! Renewing a lease: where it is written, and who may use it.

use super::ledger::{Missing, with_account};
use super::session::Session;
use super::settlement::{self, Reliance};
use super::{clock, fence, settings, transaction};
use crate::logic::counter::{Counter, Lease};
use crate::logic::error::Result;
use crate::logic::lease::{Ledger, reach_ms};
use crate::logic::shard::CounterKey;

/// Any role can name any shard of a wide layout, and `pg_dump` must lock every sequence. In a
/// database with more counters than this, such shards stay on the floor.
const MAX_COUNTERS_FOR_WIDE_SEQUENCES: u32 = 1024;

enum Renewed {
    Published,
    Private(Lease),
    NeedsSequence,
}

/// Returns the lease, instead of publishing it, if other backends may not share it.
pub fn renew(session: Session, key: CounterKey, counter: &Counter) -> Result<Option<Lease>> {
    pgrx::check_for_interrupts!();
    // A standby can write nothing. With no ceiling published, a promotion starts with a renewal.
    if transaction::is_on_standby() {
        return Ok(Some(Lease { ceiling_ms: i64::MAX, lsn: 0 }));
    }
    let revocations = counter.revocations();
    let mut adopting = false;
    if let Some(shard) = key.shard() {
        let fence = fence::require_open(session.installation, shard)?;
        adopting = fence.uncommitted;
        if adopting {
            settlement::record(Reliance::Adoption { shard, generation: fence.generation });
        }
    }
    let crowded =
        key.is_wide() && session.database.lock().count() > MAX_COUNTERS_FOR_WIDE_SEQUENCES;
    let mut missing = if crowded { Missing::StayOnFloor } else { Missing::CreateIfFree };
    loop {
        let renewed = with_account(session, key, missing, |account, locked| {
            let (now_ms, policy) = (clock::now_ms(), settings::policy());
            if account.would_drag_floor(now_ms, policy) {
                if account.ledger.own_ms().is_some() {
                    settlement::record(Reliance::LeaseOnNewSequence(key));
                    return Renewed::Private(account.renew_privately());
                }
                if missing != Missing::Create && transaction::may_create() {
                    return Renewed::NeedsSequence;
                }
            }
            let lease = account.renew(now_ms, reach_ms(locked.count(), policy));
            // Until an adoption commits, the shard is still fenced for everyone else.
            if adopting {
                return Renewed::Private(lease);
            }
            account.counter.publish(lease, revocations);
            Renewed::Published
        })?;
        match renewed {
            Renewed::Published => return Ok(None),
            Renewed::Private(lease) => return Ok(Some(lease)),
            // The one wait for another transaction: whichever is creating the sequence.
            Renewed::NeedsSequence => missing = Missing::Create,
        }
    }
}
