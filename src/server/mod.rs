//! All that touches PostgreSQL's internals, and so all of the `unsafe`.
//!
//! Locks are taken in one order: relation locks, then a database's LWLock, then buffer locks.
//! Nothing waits for a relation lock while it holds an LWLock.

pub mod call;
pub mod catalog;
pub mod clock;
mod creation;
pub mod durability;
mod fence;
pub mod generator;
pub mod hot_call;
mod ledger;
mod local;
mod lwlock;
pub mod operations;
pub mod ownership;
mod renewal;
pub mod report;
mod sequence;
mod session;
pub mod settings;
mod settlement;
mod shared_memory;
mod slots;
mod transaction;
pub mod trigger;

use pgrx::pg_guard;

#[pg_guard]
pub extern "C-unwind" fn _PG_init() {
    settings::define();
    session::register();
    transaction::register();
}
