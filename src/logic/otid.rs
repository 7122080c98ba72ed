//! Offline threading IDs: 41 bits of Unix milliseconds, then 22 random bits.

use super::error::{Error, Kind, Result, not_negative, out_of_range};
use super::issue::Rule;
use super::tick::Tick;
use super::time::iso;

const RANDOM_BITS: u32 = 22;
pub const MAX_RANDOM: u32 = (1 << RANDOM_BITS) - 1;
pub const LAST_MS: i64 = i64::MAX >> RANDOM_BITS;
/// The counter orders the upper 16 of the random bits. These lowest ones are drawn afresh each time.
const FREE_BITS: u32 = RANDOM_BITS - Tick::NUMBER_BITS;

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

#[inline]
pub fn check(otid: i64) -> Result<i64> {
    not_negative("otid", otid)
}

#[inline]
pub fn unix_ms(otid: i64) -> Result<i64> {
    Ok(check(otid)? >> RANDOM_BITS)
}

pub fn random(otid: i64) -> Result<i32> {
    Ok((check(otid)? & i64::from(MAX_RANDOM)) as i32)
}

pub fn floor(unix_ms: i64) -> i64 {
    if unix_ms > LAST_MS { i64::MAX } else { unix_ms.max(0) << RANDOM_BITS }
}

/// The lowest tick after which all OTIDs are above `otid`.
pub fn tick_past(otid: i64) -> Result<Tick> {
    Ok(Tick(check(otid)?.cast_unsigned() >> FREE_BITS))
}

/// The random bits of one OTID: 6 free ones, 16 to start a millisecond with, and 2 for a step.
#[derive(Clone, Copy)]
pub struct Draw(pub u32);

impl Draw {
    /// The tick must be within the lifetime.
    #[inline]
    pub fn otid(self, tick: Tick) -> i64 {
        (tick.0 << FREE_BITS | u64::from(self.0 & ((1 << FREE_BITS) - 1))).cast_signed()
    }
}

impl Rule for Draw {
    #[inline]
    fn after(&self, last: Tick, now_ms: i64) -> Tick {
        if now_ms > last.unix_ms() {
            Tick::at_clock(now_ms, (self.0 & MAX_RANDOM) >> FREE_BITS)
        } else {
            Tick(last.0.saturating_add(1 + u64::from(self.0 >> 30)))
        }
    }

    #[inline]
    fn lifetime_ms(&self) -> (i64, i64) {
        (0, LAST_MS)
    }

    fn outside_lifetime(&self, unix_ms: i64) -> Error {
        Error::new(Kind::Exhausted, format!("OTIDs ended at {}", iso(LAST_MS)))
            .detail(format!("The next OTID would be of {}.", iso(unix_ms)))
            .hint("Check the server's clock and shardid.status.")
    }
}
