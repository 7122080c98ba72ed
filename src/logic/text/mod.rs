//! Everything that is read from text or written as text.

pub mod base32;
pub mod cipher;
mod digits;
mod epoch;
pub mod input;
pub mod layout;
pub mod shard_list;
pub mod shortcode;
pub mod token;
