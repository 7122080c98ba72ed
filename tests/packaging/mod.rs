//! Installing, packing and updating the extension.

mod imports;
mod install;
mod packages;
mod release;
mod update;
