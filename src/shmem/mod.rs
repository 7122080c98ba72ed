//! The shared area, and its table of counters.

mod area;
pub mod counters;
