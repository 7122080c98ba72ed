//! A column's layout, and what rests on it: time queries, partitions and late rows.

mod database_layout;
mod late_rows;
mod partitions;
mod planner;
mod updating;

/// Not the default, and with other times.
const RECENT: &str = "41/13/10@2024-01-01";
