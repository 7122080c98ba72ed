//! What the SQL edition lacks, or does otherwise. docs/operations/editions.md lists it.

mod backfill;
mod privileges;
mod results;
mod routing;
mod settings;
