//! What only the native edition's counters have: shared memory, leases, a sequence for each shard, and
//! the floor that stands in for it.

mod batched_copy;
mod first_use;
mod floor;
mod marker;
mod sequences;
mod shared_memory;
mod stalls;
