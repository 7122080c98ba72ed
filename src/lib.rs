//! 64-bit, time-ordered, sharded IDs for PostgreSQL.
//!
//! Imports point one way: `api` (the SQL functions) → `server` (shared memory, sequences,
//! settings) → `logic` (arithmetic that knows nothing of PostgreSQL).

#![deny(unsafe_code)]

mod api;
mod logic;
#[allow(unsafe_code)]
mod server;

pgrx::pg_module_magic!(name, version);

/// The hooks that `cargo pgrx test` looks for.
#[cfg(test)]
pub mod pg_test {
    pub fn setup(_options: Vec<&str>) {}

    pub fn postgresql_conf_options() -> Vec<&'static str> {
        Vec::new()
    }
}
