//! The shared area, and its table of counters.

pub mod area;
pub mod counters;
