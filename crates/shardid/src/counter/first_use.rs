//! Giving a counter a sequence of its own. Its first use leases on the floor, and the sequence is
//! created just before that transaction commits, so that a rollback leaves nothing behind.

use std::collections::BTreeSet;

use super::key::CounterKey;
use super::marks::reached;
use super::open::OpenCounter;
use super::server::{SequenceName, Server};
use super::store::CeilingStore;
use crate::error::Result;

/// Any role can name any shard, and `pg_dump` must lock every sequence, beside the tables, in a
/// lock table of 6,400 by default. Past this many, a counter stays on the floor.
pub const MAX_SEQUENCES: usize = 1024;

pub(super) fn note<V: Server>(server: &V, key: CounterKey, store: &CeilingStore<V::Sequence>) {
    if !store.has_own() && (!store.has_floor_copy() || !server.transaction().found_no_room.get()) {
        server.transaction().note_first_use(key);
    }
}

/// How many more sequences the database may have.
pub(super) fn room(server: &impl Server) -> usize {
    let no_room = &server.transaction().found_no_room;
    let room =
        if no_room.get() { 0 } else { MAX_SEQUENCES.saturating_sub(server.sequence_count()) };
    no_room.set(room == 0);
    room
}

/// The floor already covers these counters, so no failure here is a reason to fail the commit.
pub(super) fn create_sequences(server: &impl Server, keys: BTreeSet<CounterKey>) {
    let Some(&first) = keys.first().filter(|_| server.may_create()) else { return };
    // The copy stands in for all the sequences past the budget and the bound, so it is outside both.
    server.attempt(|| create(server, SequenceName::FloorCopy, first));
    let mut count = 0;
    if !server.transaction().found_no_room.get() {
        server.attempt(|| {
            count = room(server);
            Ok(())
        });
    }
    for key in keys.into_iter().take(count) {
        reached("a first use creates its sequence");
        server.attempt(|| create(server, SequenceName::Own(key), key));
    }
}

fn create(server: &impl Server, name: SequenceName, key: CounterKey) -> Result<()> {
    if server.try_create(name) {
        OpenCounter::find(server, key)?.lock().fill_new_sequences();
    }
    Ok(())
}
