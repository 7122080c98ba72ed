//! What the SQL edition lacks, or does otherwise. docs/operations/editions.md lists it.

mod routing;
mod settings;
