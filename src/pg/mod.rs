//! Thin safe wrappers around PostgreSQL's internals.

pub mod call;
pub mod catalog;
pub mod citus;
pub mod clock;
pub mod copy;
pub mod create_sequence;
pub mod fences;
pub mod guc;
pub mod instant;
pub mod local;
pub mod lock;
pub mod lwlock;
pub mod marker;
pub mod privileges;
pub mod report;
pub mod restore;
pub mod row_call;
pub mod sequence;
pub mod stored_layouts;
pub mod trigger;
pub mod wal;
pub mod xact;
