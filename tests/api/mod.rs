//! The SQL functions and settings, as the reference describes them.

mod backfill;
mod errors;
mod ids;
mod layouts;
mod otids;
mod overloads;
mod privileges;
mod routing;
mod settings;
mod shard_list;
mod text_forms;
mod vectors;
