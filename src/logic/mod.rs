//! The arithmetic. Time, randomness and storage come in as arguments, so tests can drive all of it.

#![forbid(unsafe_code)]

pub mod backfill;
pub mod counter;
pub mod error;
pub mod issue;
pub mod layout;
pub mod lease;
pub mod otid;
pub mod shard;
pub mod text;
pub mod tick;
pub mod time;

#[cfg(test)]
mod tests;
