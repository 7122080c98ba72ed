//! The margin after a recovery. An asynchronous failover, a point-in-time recovery or a crash can
//! lose leases whose IDs clients have seen, so the counters start past all that those can have held.

use super::lease::LockedCounter;
use super::marks::reached;
use super::server::Server;
use super::shared::Counter;
use super::store::CeilingStore;
use crate::error::Result;

/// Runs before any counter is first resumed, which warms the floor. Many backends may get here at
/// once, so each step looks again under the lock.
pub(super) fn add_margin_if_due<V: Server>(
    server: &V,
    counter: &Counter<V::Word>,
    store: &CeilingStore<V::Sequence>,
) -> Result<()> {
    if !server.floor().is_cold() || !server.margin_is_due() {
        return Ok(());
    }
    let policy = server.policy();
    // The floor's margin does nothing for a counter that is far ahead of it.
    for key in server.keys_with_sequences() {
        // A sequence that is refused stops its own counter, and need not stop the others.
        let Ok(store) = CeilingStore::open(server, key) else { continue };
        let own_ms = store.own_ms().unwrap_or(0);
        if policy.is_clock_behind(own_ms, server.now_ms()) {
            let counter = server.counter(key)?;
            let locked = LockedCounter { counter, store: &store, database: server.lock() };
            if server.floor().is_cold() && !counter.has_been_used() {
                reached("a counter that is far ahead gets a margin after a recovery");
                locked.start_at(policy.start_after_recovery(own_ms, server.now_ms()));
            }
        }
    }

    let locked = LockedCounter { counter, store, database: server.lock() };
    if !server.floor().is_cold() {
        reached("another backend has added the margin");
        return Ok(());
    }
    locked.advance_floor(policy.start_after_recovery(store.floor_ms(), server.now_ms()));
    drop(locked);
    server.note_margin();
    Ok(())
}
