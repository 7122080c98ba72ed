//! The manual's SQL and the demos: a module for each page.

mod citus;
mod cluster;
mod demos;
mod fencing_tokens;
mod operations;
mod optimistic_send;
mod pages;
mod time;
