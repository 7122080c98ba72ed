//! What a transaction did on the strength of its own uncommitted work. A savepoint may have undone
//! that work since, or a `PREPARE` may leave it invisible, so it is looked at again before the end.

use std::cell::RefCell;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::catalog::Installation;
use super::ledger::{Missing, with_account};
use super::local::BackendLocal;
use super::transaction::{self, Gate};
use super::{clock, fence, session};
use crate::logic::error::{Error, Kind, Result};
use crate::logic::lease::Ledger;
use crate::logic::shard::{CounterKey, Shard};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reliance {
    /// IDs are covered only by a sequence that this transaction created.
    LeaseOnNewSequence(CounterKey),
    /// An advance is recorded only in such a sequence.
    AdvanceOfNewSequence(CounterKey),
    /// IDs were allowed by this transaction's own `shardid.adopt`.
    Adoption { shard: Shard, generation: i64 },
}

static RELIANCES: BackendLocal<RefCell<FxHashSet<Reliance>>> =
    BackendLocal::new(RefCell::new(FxHashSet::with_hasher(FxBuildHasher)));

pub fn record(reliance: Reliance) {
    RELIANCES.borrow_mut().insert(reliance);
}

#[inline]
fn is_due() -> bool {
    !RELIANCES.borrow().is_empty()
}

#[inline]
pub fn forget_transaction() {
    if is_due() {
        RELIANCES.take();
    }
}

/// Before a commit or a prepare, which an error here turns into a rollback.
#[inline]
pub fn settle(preparing: bool) -> Result<()> {
    if is_due() { settle_each(preparing) } else { Ok(()) }
}

#[cold]
fn settle_each(preparing: bool) -> Result<()> {
    RELIANCES.take().into_iter().try_for_each(|reliance| match reliance {
        Reliance::LeaseOnNewSequence(key) => {
            cover_by_floor(key, |own_ms, last_ms| preparing || own_ms <= Some(last_ms))
        }
        Reliance::AdvanceOfNewSequence(key) if preparing => {
            cover_by_floor(key, |own_ms, _| own_ms.is_some())
        }
        Reliance::AdvanceOfNewSequence(_) => Ok(()),
        Reliance::Adoption { shard, generation } => require_still_adopted(shard, generation),
    })
}

/// Puts a lease on the floor after all, if `needed` says so of the counter's own sequence and last tick.
fn cover_by_floor(key: CounterKey, needed: impl FnOnce(Option<i64>, i64) -> bool) -> Result<()> {
    installation()?;
    with_account(session::enter(Gate::Reading)?, key, Missing::Leave, |account, _| {
        if needed(account.ledger.own_ms(), account.counter.last().unix_ms()) {
            transaction::rely_on(account.renew(clock::now_ms(), 0).lsn);
        }
    })
}

/// The IDs are above the token, so another server that adopts it would repeat them.
fn require_still_adopted(shard: Shard, generation: i64) -> Result<()> {
    let fence = fence::read(installation()?, shard)?;
    if !fence.fenced && fence.generation == generation {
        return Ok(());
    }
    Err(Error::new(Kind::WrongState, format!("the adoption of shard {shard} was undone"))
        .detail("This transaction took IDs of the shard while it was adopted.")
        .hint("Commit the shardid.adopt, and then take the IDs."))
}

fn installation() -> Result<Installation> {
    Installation::find().map_err(|_| {
        Error::new(
            Kind::WrongState,
            "pg_shardid is gone before this transaction's counters are safe",
        )
        .hint("Run DROP EXTENSION in a transaction of its own.")
    })
}
