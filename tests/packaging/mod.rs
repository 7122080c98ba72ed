//! Installing, packing and updating the extension.

mod imports;
mod install;
mod packages;
mod pg_tle;
mod release;
mod update;
