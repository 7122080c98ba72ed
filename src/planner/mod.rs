//! What the planner learns from this library: that a condition on `id_time(id)` is one on `id`, and
//! that a column has a layout. docs/internals/design.md says why each step runs where it does.

mod bounds;
mod build;
mod check;
mod column;
mod function;
pub mod hooks;
mod implied;
mod indexes;
mod literal;
mod planning;
mod query;
mod screen;
pub mod settings;
pub mod support;
mod tree;
