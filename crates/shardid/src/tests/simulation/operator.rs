//! What operators do, by the manual, and the parts of a hand-off that are SQL or another server's.

use super::backend::Backend;
use super::keys::{COUNTERS, index, key};
use super::preemption::preempt;
use super::storage::{FenceRow, StoredSequence};
use super::world::{Offer, World};
use crate::counter::admin::{self, Rewound};
use crate::counter::commit::Ending;
use crate::counter::server::{Fence, SequenceName, Server};
use crate::counter::tick::Tick;
use crate::error::Result;

pub fn advance(backend: &Backend, counter: usize, past: Tick) -> Result<()> {
    admin::advance(backend, key(counter), past)?;
    backend.world.oracle.borrow_mut().advanced(counter, past);
    let after_savepoint = backend.author().after_savepoint;
    backend.work().given.advances.push((counter, past, after_savepoint));
    Ok(())
}

pub fn advance_all(backend: &Backend, margin_ms: i64) -> Result<()> {
    let world = backend.world;
    let lowest = |counter| world.oracle.borrow().highest(counter).unix_ms().max(world.now_ms.get());
    let pasts = [0, 1, 2, 3].map(|counter| Tick::last_of(lowest(counter) + margin_ms - 1));
    admin::advance_all(backend, margin_ms)?;
    for (counter, past) in pasts.into_iter().enumerate() {
        world.oracle.borrow_mut().advanced(counter, past);
        backend.work().given.advances.push((counter, past, false));
    }
    Ok(())
}

/// One counter, or all.
pub fn rewind(backend: &Backend, counter: Option<usize>) -> Result<()> {
    let world = backend.world;
    if let Some(counter) = counter {
        let rewound = admin::rewind(backend, key(counter))?;
        rewound.into_iter().for_each(|rewound| give_up(world, counter, rewound));
        return Ok(());
    }
    admin::rewind_all(backend, |reported, rewound| match reported {
        Some(key) => give_up(world, index(key), rewound),
        None => (0..COUNTERS)
            .filter(|counter| !backend.is_in_use(*counter))
            .for_each(|counter| give_up(world, counter, rewound)),
    })
}

/// Takes the range that a rewind returned out of the promise.
fn give_up(world: &World, counter: usize, Rewound { now_ms, from }: Rewound) {
    let to = Tick::new(now_ms, 0);
    world.oracle.borrow_mut().rewound(counter, to, from);
    let mut prepared = world.prepared.borrow_mut();
    let mut open: Vec<_> = world.connections.iter().map(|other| other.work.borrow_mut()).collect();
    for work in open.iter_mut().map(|work| &mut **work).chain(prepared.iter_mut()) {
        work.given.ids.retain(|&(of, tick)| of != counter || tick <= to);
        work.given.advances.retain(|&(of, past, _)| of != counter || past <= to);
    }
}

/// Waits for the lock on a shard's row in `shardid.fences`.
fn lock_row(backend: &Backend, counter: usize) -> Result<FenceRow> {
    loop {
        let row = backend.world.relations().fences[counter];
        match row.adoption {
            Some((other, _)) if other.xid != backend.author().xid => backend.wait_for(other.xid)?,
            _ => return Ok(row),
        }
    }
}

/// `shardid.release`, which may be cut short after the fence.
pub fn release(backend: &Backend, counter: usize) -> Result<()> {
    let (world, Some(shard)) = (backend.world, key(counter).shard()) else { return Ok(()) };
    backend.end(Ending::Commit);
    let mut row = lock_row(backend, counter)?;
    if !row.committed.fenced {
        let generation = row.committed.generation + 1;
        row.committed = Fence { generation, fenced: true, uncommitted: false };
        row.ceiling_ms = None;
        world.storage.borrow_mut().write_and_wait(|all| all.fences[counter] = row);
    }
    preempt();
    if world.one_in(8) {
        return Ok(());
    }
    let (generation, drained_ms) = (row.committed.generation, admin::drain(backend, shard)?);
    let row = lock_row(backend, counter)?;
    if row.committed.fenced && row.committed.generation == generation {
        let ceiling_ms = row.ceiling_ms.unwrap_or(drained_ms);
        (world.storage.borrow_mut())
            .write_and_wait(|all| all.fences[counter].ceiling_ms = Some(ceiling_ms));
        // A repeated release gives the same token, which may have gone further since.
        let offer = &mut world.offers.borrow_mut()[counter];
        if offer.is_none_or(|offer| offer.generation < generation) {
            *offer = Some(Offer { generation, ceiling_ms });
        }
    }
    Ok(())
}

/// `shardid.adopt` of the shard's latest token.
pub fn adopt(backend: &Backend, counter: usize) -> Result<()> {
    let (world, row) = (backend.world, lock_row(backend, counter)?);
    let offer = world.offers.borrow()[counter];
    let Some(offer) = offer.filter(|offer| offer.generation >= row.committed.generation) else {
        return Ok(());
    };
    let adoption = row.adoption.or(Some((backend.author(), offer.generation)));
    world.storage.borrow_mut().write(|all| all.fences[counter].adoption = adoption);
    advance(backend, counter, Tick::new(offer.ceiling_ms, 0))
}

/// Another server adopts a token that this one has not, issues for `span_ms`, and releases the shard.
pub fn pass_through_another_server(world: &World, counter: usize, span_ms: i64) {
    let row = world.relations().fences[counter];
    let offer = &mut world.offers.borrow_mut()[counter];
    let is_free = |offer: &Offer| {
        row.committed.fenced
            && row.adoption.is_none()
            && offer.generation >= row.committed.generation
    };
    if let Some(Offer { generation, ceiling_ms }) = offer.filter(is_free) {
        world.oracle.borrow_mut().issued_elsewhere(counter, ceiling_ms..ceiling_ms + span_ms);
        *offer = Some(Offer { generation: generation + 1, ceiling_ms: ceiling_ms + span_ms });
        world.counts.borrow_mut().hand_offs += 1;
    }
}

/// Ends the backend's transaction with `DROP EXTENSION`, and returns whether that committed.
pub fn drop_extension(backend: &Backend) -> Result<bool> {
    let world = backend.world;
    backend.wait_for_all(|_| true)?;
    // Fences go with the extension, and the manual has released shards kept out of use then.
    if world.relations().fences.iter().any(|row| row.committed.fenced) {
        return Ok(false);
    }
    backend.work().dropped_extension = true;
    backend.work().wrote = true;
    if !backend.end(Ending::Commit) {
        return Ok(false);
    }
    world.offers.take();
    world.recovered.set(false);
    world.counts.borrow_mut().drops += 1;
    world.storage.borrow_mut().write_and_wait(|all| {
        all.set(SequenceName::Floor, Some(StoredSequence::default()));
        all.fences = Default::default();
    });
    Ok(true)
}

/// What the first backend does that finds the extension created again.
pub fn notice_reinstall(backend: &Backend, new_schema: bool) {
    backend.world.invalidate();
    admin::reinstall(&backend.lock(), new_schema);
}
