//! Renewing a lease: where it is written, and who may use it.

use super::fence;
use super::key::CounterKey;
use super::lease::OpenCounter;
use super::marks::reached;
use super::server::{LockedDatabase, Server};
use super::shared::{Counter, Lease};
use super::store::CreatePolicy;
use super::transaction::PreCommitCheck;
use crate::error::Result;

/// Any role can name any shard of a wide layout, and `pg_dump` must lock every sequence. In a
/// database with more counters than this, such shards stay on the floor.
const MAX_COUNTERS_FOR_WIDE_SEQUENCES: u32 = 1024;

/// A backend trusts no lease until it has compared the counter with its sequences and its fence.
pub fn check<V: Server>(server: &V, key: CounterKey) -> Result<&Counter<V::Word>> {
    if let Some(shard) = key.shard() {
        fence::require_open(server, shard)?;
    }
    if server.is_on_standby() {
        return server.counter(key);
    }
    let open = OpenCounter::find(server, key, CreatePolicy::Nothing)?;
    open.lock().resume();
    Ok(open.counter)
}

/// Returns the lease, instead of publishing it, if other backends may not share it.
pub fn renew<V: Server>(
    server: &V,
    key: CounterKey,
    counter: &Counter<V::Word>,
) -> Result<Option<Lease>> {
    // A standby can write nothing. With no ceiling published, a promotion starts with a renewal.
    if server.is_on_standby() {
        return Ok(Some(Lease { ceiling_ms: i64::MAX, lsn: 0 }));
    }
    let revocations = counter.revocations();
    let adopting = is_adopting(server, key)?;
    let crowded = key.is_wide() && server.lock().counter_count() > MAX_COUNTERS_FOR_WIDE_SEQUENCES;
    let mut create = if crowded { CreatePolicy::FloorCopy } else { CreatePolicy::OwnIfFree };
    loop {
        let open = OpenCounter::new(server, key, counter, create)?;
        let locked = open.lock();
        let (now_ms, policy) = (server.now_ms(), server.policy());
        if locked.would_drag_floor(now_ms, policy) {
            if open.store.own_ms().is_some() {
                reached("a private lease on a new sequence");
                let lease = locked.renew_privately()?;
                let check =
                    PreCommitCheck::LeaseOnNewSequence { key, ceiling_ms: lease.ceiling_ms };
                server.transaction().check_before_commit(check);
                return Ok(Some(lease));
            }
            // The one wait for another transaction: whichever is creating the sequence.
            if create != CreatePolicy::Own && server.may_create() {
                reached("a renewal insists on a sequence");
                create = CreatePolicy::Own;
                continue;
            }
            reached("a renewal that may create nothing drags the floor");
        }
        let lease = locked.renew(now_ms, policy.reach_ms(locked.database.counter_count()))?;
        // Until an adoption commits, the shard is still fenced for everyone else.
        if adopting {
            reached("a private lease of an adoption");
            return Ok(Some(lease));
        }
        counter.publish(lease, revocations);
        return Ok(None);
    }
}

/// Refuses a fenced shard. True if it is open only by this transaction's own adoption.
fn is_adopting(server: &impl Server, key: CounterKey) -> Result<bool> {
    let Some(shard) = key.shard() else { return Ok(false) };
    let fence = fence::require_open(server, shard)?;
    if fence.uncommitted {
        let adoption = PreCommitCheck::Adoption { shard, generation: fence.generation };
        server.transaction().check_before_commit(adoption);
    }
    Ok(fence.uncommitted)
}
