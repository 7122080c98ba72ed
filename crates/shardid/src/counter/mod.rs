//! Every decision about a counter. The clock, the sequences, the fences and the log come in through
//! the traits of [`server`], so the extension and the simulation run the same code.
//!
//! # The invariant
//!
//! **A tick is handed out only below the ceiling of a lease, and that ceiling is first written to a
//! sequence from which the counter would start again.**
//!
//! For a lease that backends share, that is the counter's own committed sequence, or else the floor.
//! A private lease may rest on a sequence that its transaction has created, since the two commit
//! together. [`lease`] checks this at each renewal. [`commit`] keeps it true for a transaction that
//! commits: it makes the lease's record durable, and replaces a sequence that a savepoint took away.

pub mod admin;
pub mod commit;
pub mod fence;
pub mod first_use;
pub mod issue;
pub mod key;
pub mod lease;
pub mod marks;
mod open;
pub mod policy;
mod recovery;
pub mod renew;
pub mod rule;
pub mod server;
pub mod shard_list;
pub mod shared;
pub mod store;
pub mod tick;
pub mod token;
pub mod transaction;
