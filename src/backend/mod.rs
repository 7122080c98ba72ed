//! One connection's settings, cache and transaction state.

pub mod cache;
pub mod citus;
pub mod layouts;
pub mod random;
pub mod settings;
pub mod shard_id;
pub mod shard_list;
pub mod transaction;
