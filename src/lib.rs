//! 64-bit, time-ordered, sharded IDs for PostgreSQL.
//!
//! Imports point down this list of modules, and from all of them to the crate `shardid`, which
//! makes the decisions and knows nothing of PostgreSQL.
//!
//! Locks are taken in one order: relation locks, then a database's LWLock, then buffer locks.
//! Nothing waits for a relation lock while it holds an LWLock.

#[deny(unsafe_code)]
mod api;

mod planner;

mod counter;

mod backend;

mod shmem;

mod pg;

pgrx::pg_module_magic!(name, version);

#[cfg(feature = "install-script")]
include!(concat!(env!("OUT_DIR"), "/install_script.rs"));

#[pgrx::pg_guard]
pub extern "C-unwind" fn _PG_init() {
    // The second of these reserves the prefix.
    planner::settings::define();
    backend::settings::define();
    backend::cache::register();
    backend::citus::register();
    backend::layouts::register();
    counter::commit::register();
    planner::hook::register();
}

/// The hooks that `cargo pgrx test` looks for.
#[cfg(test)]
pub mod pg_test {
    pub fn setup(_options: Vec<&str>) {}

    pub fn postgresql_conf_options() -> Vec<&'static str> {
        Vec::new()
    }
}
