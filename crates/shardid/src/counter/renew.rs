//! Renewing a lease: where it is written, and who may use it.

use super::fence;
use super::first_use;
use super::key::CounterKey;
use super::marks::reached;
use super::open::OpenCounter;
use super::rule::Rule;
use super::server::{Fence, LockedDatabase, Server};
use super::shared::Counter;
use super::tick::Tick;
use super::transaction::{PreCommitCheck, PrivateLease};
use crate::error::Result;

/// A backend trusts no lease until it has compared the counter with its sequences and its fence.
pub fn check<V: Server>(
    server: &V,
    key: CounterKey,
    counter: &Counter<V::Word>,
    rule: &impl Rule,
) -> Result<()> {
    if let Some(shard) = key.shard() {
        fence::require_open(server, shard, counter)?;
    }
    if !server.is_on_standby() {
        let open = OpenCounter::new(server, key, counter)?;
        open.lock().resume();
        first_use::note(server, key, &open.store);
    }
    // Two servers that were wrongly given one shard would make the same IDs if both counted from 0.
    let last = counter.last();
    if last.number() == 0 && counter.lease().ceiling_ms == 0 {
        let number = server.random_bits()?.checked_rem(rule.max_number()).unwrap_or(0);
        // If this fails, someone else has moved the counter.
        counter.take(last, Tick::new(last.unix_ms(), number));
    }
    Ok(())
}

/// Publishes a new lease, or keeps it in the transaction if other backends may not share it.
pub fn renew<V: Server>(server: &V, key: CounterKey, counter: &Counter<V::Word>) -> Result<()> {
    let revocations = counter.revocations();
    let fence = open_fence(server, key, counter)?;
    let mut open = OpenCounter::new(server, key, counter)?;
    first_use::note(server, key, &open.store);
    let (lease, on_new_sequence) = loop {
        let locked = open.lock();
        let (now_ms, policy) = (server.now_ms(), server.policy());
        if locked.would_drag_floor(now_ms, policy) {
            if open.store.has_own() {
                reached("a private lease on a new sequence");
                break (locked.renew_privately()?, true);
            }
            // The one wait for another transaction: whichever is creating the sequence.
            if server.may_create() {
                reached("a renewal insists on a sequence");
                drop(locked);
                open = OpenCounter::create(server, key)?;
                continue;
            }
            reached("a renewal that may create nothing drags the floor");
        }
        let mut lease = locked.renew(now_ms, policy.reach_ms(locked.database.counter_count()))?;
        if fence.generation > 0 && !open.store.own_is_committed() {
            reached("a lease on the floor waits for its adoption");
            lease.lsn = open.store.log_floor();
        }
        // Until an adoption commits, the shard is still fenced for everyone else.
        if fence.uncommitted {
            reached("a private lease of an adoption");
            break (lease, false);
        }
        counter.publish(lease, revocations);
        return Ok(());
    };
    server
        .transaction()
        .keep_private_lease(key, PrivateLease { lease, revocations, on_new_sequence });
    Ok(())
}

/// Refuses a fenced shard. An uncommitted row opens it only by this transaction's own adoption.
fn open_fence<V: Server>(server: &V, key: CounterKey, counter: &Counter<V::Word>) -> Result<Fence> {
    let Some(shard) = key.shard() else { return Ok(Fence::default()) };
    let fence = fence::require_open(server, shard, counter)?;
    if fence.uncommitted {
        let adoption = PreCommitCheck::Adoption { shard, generation: fence.generation };
        server.transaction().check_before_commit(adoption);
    }
    Ok(fence)
}
