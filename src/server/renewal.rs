//! Renewing a lease: where it is written, and who may use it.

use std::cell::RefCell;

use super::catalog::Installation;
use super::ledger::{Missing, with_account};
use super::local::BackendLocal;
use super::session::{self, Session};
use super::transaction::{self, Gate};
use super::{clock, fence, settings};
use crate::logic::counter::{Counter, Lease};
use crate::logic::error::Result;
use crate::logic::lease::{Ledger, reach_ms};
use crate::logic::shard::CounterKey;

/// Any role can name any shard of a wide layout, and `pg_dump` must lock every sequence. In a
/// database with more counters than this, such shards stay on the floor.
const MAX_COUNTERS_FOR_WIDE_SEQUENCES: u32 = 1024;

/// The counters whose leases rest only on a sequence that this transaction created.
static OFF_THE_FLOOR: BackendLocal<RefCell<Vec<CounterKey>>> =
    BackendLocal::new(RefCell::new(Vec::new()));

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
    let fence =
        key.shard().map(|shard| fence::require_open(session.installation, shard)).transpose()?;
    let crowded =
        key.is_wide() && session.database.lock().count() > MAX_COUNTERS_FOR_WIDE_SEQUENCES;
    let mut missing = if crowded { Missing::Leave } else { Missing::CreateIfFree };
    loop {
        let renewed = with_account(session, key, missing, |account, locked| {
            let (now_ms, policy) = (clock::now_ms(), settings::policy());
            if account.would_drag_floor(now_ms, policy) {
                if account.ledger.own_ms().is_some() {
                    keep_off_the_floor(key);
                    return Renewed::Private(account.renew_privately());
                }
                if missing != Missing::Create && transaction::may_create() {
                    return Renewed::NeedsSequence;
                }
            }
            let lease = account.renew(now_ms, reach_ms(locked.count(), policy));
            // Until an adoption commits, the shard is still fenced for everyone else.
            if fence.is_some_and(|fence| fence.uncommitted) {
                return Renewed::Private(lease);
            }
            account.counter.publish(lease, revocations);
            Renewed::Published
        })?;
        match renewed {
            Renewed::Published => return Ok(None),
            Renewed::Private(lease) => return Ok(Some(lease)),
            // The one wait for another transaction: that of the `shardid.advance` which did this.
            Renewed::NeedsSequence => missing = Missing::Create,
        }
    }
}

fn keep_off_the_floor(key: CounterKey) {
    let mut keys = OFF_THE_FLOOR.borrow_mut();
    if !keys.contains(&key) {
        keys.push(key);
    }
}

/// Before a commit or a prepare, puts those leases on the floor after all where their sequence
/// will not do: a savepoint took it away, or it stays invisible until `COMMIT PREPARED`.
pub fn settle(preparing: bool) -> Result<()> {
    let keys = OFF_THE_FLOOR.take();
    // The extension itself may have been dropped since.
    if keys.is_empty() || Installation::find().is_err() {
        return Ok(());
    }
    let session = session::enter(Gate::Reading)?;
    for key in keys {
        with_account(session, key, Missing::Leave, |account, _| {
            if preparing || !account.own_covers_counter() {
                transaction::rely_on(account.renew(clock::now_ms(), 0).lsn);
            }
        })?;
    }
    Ok(())
}

pub fn forget_transaction() {
    OFF_THE_FLOOR.borrow_mut().clear();
}
