//! The SQL functions and settings, as the reference describes them.

mod errors;
mod layouts;
mod native;
mod otids;
mod overloads;
mod shard_list;
mod text_forms;
mod vectors;
