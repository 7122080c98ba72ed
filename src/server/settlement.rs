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
use crate::logic::shard::{CounterKey, Shard};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reliance {
    /// IDs are covered only by a sequence that this transaction created.
    LeaseOnNewSequence(CounterKey),
    /// An advance is recorded only in such a sequence.
    AdvanceOfNewSequence(CounterKey),
    /// IDs were allowed by this transaction's own `shardid.adopt`.
    Adoption(Shard),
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
        Reliance::LeaseOnNewSequence(key) => cover_by_floor(key, preparing),
        Reliance::AdvanceOfNewSequence(key) if preparing => cover_by_floor(key, preparing),
        Reliance::AdvanceOfNewSequence(_) => Ok(()),
        Reliance::Adoption(shard) => require_still_adopted(shard),
    })
}

/// Puts a lease on the floor after all, where the counter's own sequence will not do.
fn cover_by_floor(key: CounterKey, preparing: bool) -> Result<()> {
    installation()?;
    with_account(session::enter(Gate::Reading)?, key, Missing::Leave, |account, _| {
        if preparing || !account.own_covers_counter() {
            transaction::rely_on(account.renew(clock::now_ms(), 0).lsn);
        }
    })
}

/// The shard's token is below these IDs, so the server that adopts it next would repeat them.
fn require_still_adopted(shard: Shard) -> Result<()> {
    fence::require_open(installation()?, shard).map(drop).map_err(|error| {
        error
            .detail("This transaction took IDs of it after a shardid.adopt that it then undid.")
            .hint("Commit the shardid.adopt, and then take the IDs.")
    })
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
