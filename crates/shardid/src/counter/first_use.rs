//! Giving a counter a sequence of its own. Its first use leases on the floor, and the sequence is
//! created just before that transaction commits, so that a rollback leaves nothing behind.

use std::collections::BTreeSet;

use super::key::CounterKey;
use super::lease::OpenCounter;
use super::marks::reached;
use super::server::{SequenceName, Server};
use super::store::CeilingStore;

/// Any role can name any shard, and `pg_dump` must lock every sequence, beside the tables, in a
/// lock table of 6,400 by default. Past this many, a first use stays on the floor.
pub const MAX_SEQUENCES: usize = 1024;

pub(super) fn note<V: Server>(server: &V, key: CounterKey, store: &CeilingStore<V::Sequence>) {
    if !store.has_own() && (!store.has_floor_copy() || !server.transaction().found_no_room.get()) {
        server.transaction().note_first_use(key);
    }
}

/// The floor already covers these counters, so no failure here is a reason to fail the commit.
pub(super) fn create_sequences(server: &impl Server, keys: BTreeSet<CounterKey>) {
    if keys.is_empty() || !server.may_create() {
        return;
    }
    // The copy stands in for all the sequences past the budget and the bound, so it is outside both.
    server.try_create(SequenceName::FloorCopy);
    let no_room = &server.transaction().found_no_room;
    if !no_room.get() {
        no_room.set(server.keys_with_sequences().len() >= MAX_SEQUENCES);
    }
    for key in keys {
        if !no_room.get() {
            reached("a first use creates its sequence");
            server.try_create(SequenceName::Own(key));
        }
        if let Ok(open) = OpenCounter::find(server, key) {
            open.lock().fill_new_sequences();
        }
    }
}
