//! Runs the crate's counter on this server.

pub mod admin;
pub mod commit;
pub mod generate;
mod server;
