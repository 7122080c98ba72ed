//! The promise, through crashes, moved clocks, failovers, copies and load.

mod advance;
mod clock;
mod copies;
mod crash;
mod every_counter;
mod failover;
mod first_use;
mod load;
pub mod pg_upgrade;
mod replication_switch;
mod stalls;
mod wal_levels;
