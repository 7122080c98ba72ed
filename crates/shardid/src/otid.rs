//! Offline threading IDs: 41 bits of Unix milliseconds, then 22 random bits.
//!
//! ```
//! assert_eq!(shardid::otid::unix_ms(6155197026245292939)?, 1467513329087);
//! # Ok::<(), shardid::Error>(())
//! ```

use crate::error::{Result, not_negative, out_of_range};
use crate::layout::Layout;
use crate::time::iso;

pub(crate) const RANDOM_BITS: u32 = 22;
/// The highest random part.
pub const MAX_RANDOM: u32 = (1 << RANDOM_BITS) - 1;
/// The last Unix millisecond that has OTIDs.
pub const LAST_MS: i64 = i64::MAX >> RANDOM_BITS;

/// The layout whose times are those of OTIDs, with the random part as its sequence number.
pub const LAYOUT: Layout = Layout::OTID;

/// The OTID with these fields. One that is out of range is an error.
pub fn make(unix_ms: i64, random: i64) -> Result<i64> {
    if !(0..=LAST_MS).contains(&unix_ms) {
        let allowed = format!("OTIDs have times from {} to {}.", iso(0), iso(LAST_MS));
        return Err(out_of_range("created_at", iso(unix_ms), allowed));
    }
    if !(0..=i64::from(MAX_RANDOM)).contains(&random) {
        return Err(out_of_range(
            "random",
            random,
            format!("The random part of an OTID is 0 to {MAX_RANDOM}."),
        ));
    }
    Ok(unix_ms << RANDOM_BITS | random)
}

/// Refuses a negative number.
#[inline]
pub fn check(otid: i64) -> Result<i64> {
    not_negative("otid", otid)
}

/// The time of an OTID.
#[inline]
pub fn unix_ms(otid: i64) -> Result<i64> {
    Ok(check(otid)? >> RANDOM_BITS)
}

/// The random part of an OTID.
pub fn random(otid: i64) -> Result<i32> {
    Ok((check(otid)? & i64::from(MAX_RANDOM)) as i32)
}

/// The lowest OTID of a millisecond. It saturates at both ends.
pub fn floor(unix_ms: i64) -> i64 {
    if unix_ms > LAST_MS { i64::MAX } else { unix_ms.max(0) << RANDOM_BITS }
}
