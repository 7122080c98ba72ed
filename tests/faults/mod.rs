//! The promise, through crashes, moved clocks, failovers, copies and load.

mod advance;
mod clock;
mod copies;
mod crash;
mod every_counter;
mod failover;
mod load;
mod monitored_release;
mod moved_clock;
mod native;
pub mod pg_upgrade;
mod recovery;
mod replication_switch;
mod subscriber;
mod wal_levels;
