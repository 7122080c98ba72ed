//! The tests that need real servers: one module a topic, over one harness. `make test` runs them.

mod harness;

mod advance;
mod backfill;
mod clients;
mod clock;
mod cluster;
mod convert;
mod copies;
mod crash;
mod errors;
mod failover;
mod handoff;
mod ids;
mod install;
mod layouts;
mod load;
mod manual;
mod otids;
mod ownership;
mod packages;
mod partitions;
mod patterns;
mod pg_upgrade;
mod privileges;
mod recipes;
mod release;
mod routing;
mod text_forms;
