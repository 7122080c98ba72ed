//! Reads and writes the IDs of pg_shardid without a database. It makes no new ones: only the
//! database's counters can promise that an ID is unique.
//!
//! ```
//! use shardid::{Layout, base32};
//!
//! let parts = Layout::INSTAGRAM.decode(11637205501278089)?;
//! assert_eq!((parts.unix_ms, parts.shard, parts.sequence), (1315607284721, 1341, 905));
//!
//! // The bounds of a query for one day's rows.
//! let layout: Layout = "41/13/10@2026-01-01".parse()?;
//! let day = layout.floor(1767225600000)..layout.floor(1767312000000);
//! assert!(day.contains(&layout.make(1767268800000, 5, 0)?));
//!
//! assert_eq!(base32::encode(432511671823499267)?, "0C04Q2BR40003");
//! # Ok::<(), shardid::Error>(())
//! ```

#![forbid(unsafe_code)]
#![cfg_attr(not(feature = "extension"), allow(dead_code))]
#![cfg_attr(not(any(test, feature = "extension")), deny(missing_docs))]

mod error;
mod layout;
pub mod otid;
mod shard;
mod text;
mod time;

pub use error::{Error, Kind, Report, Result};
pub use layout::{Layout, PRESETS, Parts};
pub use text::{base32, cipher, prefixed, public, shortcode};

#[cfg(any(test, feature = "extension"))]
pub mod backfill;
#[cfg(any(test, feature = "extension"))]
pub mod counter;

/// What the extension needs to check its arguments and word its messages.
#[cfg(feature = "extension")]
pub mod internal {
    pub use crate::error::{not_null, out_of_range};
    pub use crate::shard::Shard;
    pub use crate::text::input::{quote, trim, whole_number};
    pub use crate::text::layout::parse as parse_layout;
    pub use crate::time::{DISTANT_FUTURE_MS, DISTANT_PAST_MS, iso, span};
}

#[cfg(test)]
mod tests;
