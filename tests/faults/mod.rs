//! The promise, through crashes, moved clocks, failovers, copies and load.

mod advance;
mod clock;
mod copies;
mod crash;
mod failover;
mod load;
mod pg_upgrade;
mod wal_levels;
