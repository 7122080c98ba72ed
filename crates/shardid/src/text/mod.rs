//! Layouts and IDs as text.

pub mod base32;
pub mod cipher;
mod digits;
mod epoch;
pub mod input;
pub mod layout;
pub mod prefixed;
pub mod public;
pub mod shortcode;
