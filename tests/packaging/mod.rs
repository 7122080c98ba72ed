//! Installing, packing and updating the extension.

mod install;
mod packages;
mod release;
mod update;
