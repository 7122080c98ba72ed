//! The tests that need real servers: one folder a topic, over one harness. `make test` runs them.

mod administration;
mod api;
mod clients;
mod convert;
mod editions;
mod faults;
mod handoff;
mod manual;
mod packaging;
mod time;
