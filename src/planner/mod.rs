//! What the planner learns from this library: that a condition on `id_time(id)` is one on `id`, and
//! that a column has a layout. docs/internals/design.md says why each step runs where it does.
//!
//! Any role chooses how deep a query's trees are, so nothing here recurses without a fixed limit.

mod bounds;
mod build;
mod check;
mod column;
mod function;
pub mod hook;
mod implied;
mod indexes;
mod planning;
pub mod settings;
pub mod support;
mod tree;
