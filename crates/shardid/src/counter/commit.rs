//! What happens just before a commit or a prepare. An error here turns either into a rollback.

use super::key::CounterKey;
use super::marks::reached;
use super::open::OpenCounter;
use super::server::{CommitLevel, Log, Server};
use super::shared::Lsn;
use super::transaction::{Pending, PreCommitCheck, Transaction};
use super::{fence, first_use};
use crate::error::{Error, Kind, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Commit,
    Prepare,
}

/// Runs the transaction's checks, and finishes its first uses. `find_server` gives none if the
/// transaction has dropped the extension.
pub fn check<V: Server>(
    transaction: &Transaction,
    ending: Ending,
    find_server: impl FnOnce() -> Result<Option<V>>,
) -> Result<()> {
    let Pending { mut checks, first_uses, .. } = transaction.take_pending();
    // At a commit, an advance is either there with its sequence, or was undone with it.
    checks.retain(|check| {
        ending == Ending::Prepare || !matches!(check, PreCommitCheck::AdvanceOfNewSequence(_))
    });
    let Some(server) = find_server()? else {
        if checks.is_empty() {
            return Ok(());
        }
        reached("the extension is gone before the checks");
        return Err(Error::new(
            Kind::WrongState,
            "pg_shardid is gone before this transaction's counters are safe",
        )
        .hint("Run DROP EXTENSION in a transaction of its own."));
    };
    checks.into_iter().try_for_each(|check| match check {
        PreCommitCheck::Adoption { shard, generation } => {
            fence::require_still_adopted(&server, shard, generation)
        }
        PreCommitCheck::LeaseOnNewSequence { key, ceiling_ms } => {
            keep_lease(&server, key, ceiling_ms, ending)
        }
        PreCommitCheck::AdvanceOfNewSequence(key) => keep_prepared_advance(&server, key),
    })?;
    first_use::create_sequences(&server, first_uses);
    Ok(())
}

/// Puts a private lease on the floor after all, where its sequence will not do.
fn keep_lease(
    server: &impl Server,
    key: CounterKey,
    ceiling_ms: i64,
    ending: Ending,
) -> Result<()> {
    let open = OpenCounter::find(server, key)?;
    let locked = open.lock();
    // A rewind has given up whatever lies above.
    let ceiling_ms = ceiling_ms.min(open.counter.written_ms.get());
    if ending == Ending::Prepare {
        refuse_far_ahead(server, ceiling_ms, open.store.floor_ms())?;
        reached("a private lease is prepared");
    } else if open.store.own_ms().is_none_or(|own_ms| own_ms < ceiling_ms) {
        reached("a savepoint took the sequence of a private lease");
    } else {
        // It has created a sequence, so its commit flushes whatever holds that value.
        return Ok(());
    }
    server.transaction().depend_on(locked.cover(ceiling_ms));
    Ok(())
}

/// After a restart, others would lease below the advance until they next looked at its sequence.
fn keep_prepared_advance(server: &impl Server, key: CounterKey) -> Result<()> {
    let open = OpenCounter::find(server, key)?;
    let locked = open.lock();
    if !open.store.has_own() {
        reached("an undone advance is prepared");
        return Ok(());
    }
    refuse_far_ahead(server, locked.position().unix_ms(), open.store.floor_ms())?;
    reached("an advance is prepared");
    server.transaction().depend_on(locked.renew(server.now_ms(), 0)?.lsn);
    Ok(())
}

/// Until a prepared transaction commits, only the floor can stand in for its new sequence, and
/// the floor takes every shard along.
fn refuse_far_ahead(server: &impl Server, unix_ms: i64, floor_ms: i64) -> Result<()> {
    if !server.policy().is_clock_behind(unix_ms, server.now_ms().max(floor_ms)) {
        return Ok(());
    }
    reached("a new shard is too far ahead to be prepared");
    Err(Error::new(
        Kind::WrongState,
        "cannot prepare a transaction that has sent a new shard far ahead of the clock",
    )
    .hint("Commit the advance or the adoption in a transaction of its own."))
}

/// Makes the leases that the transaction used, which others may have written, as safe as a commit
/// record of its own would. A prepare needs none of this: it always writes a record and waits for it.
#[inline]
pub fn make_durable(transaction: &Transaction, log: &impl Log) {
    if transaction.lsn() != 0 && !log.commit_will_flush() {
        flush(transaction.lsn(), log);
    }
}

#[inline(never)]
fn flush(lsn: Lsn, log: &impl Log) {
    match log.commit_level() {
        CommitLevel::Off => log.flush_soon(lsn),
        CommitLevel::Replicated if !log.is_replicated(lsn) => {
            reached("a commit waits for the standby");
            // Many transactions share a lease's position, and each waiter needs its own.
            let own_lsn = log.write_filler();
            log.flush(own_lsn);
            log.wait_for_standbys(own_lsn);
        }
        CommitLevel::Replicated | CommitLevel::Local => log.flush(lsn),
    }
}
