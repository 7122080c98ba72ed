//! How IDs and OTIDs count, and how their ticks are packed.

use super::tick::Tick;
use crate::error::{Error, Kind, Result};
use crate::layout::Layout;
use crate::otid::{LAST_MS, MAX_RANDOM, RANDOM_BITS, check};
use crate::shard::Shard;
use crate::time::iso;

/// How one kind of ID counts.
pub trait Rule {
    /// The tick to hand out after `last`.
    fn after(&self, last: Tick, now_ms: i64) -> Tick;
    /// The highest number that a tick can have.
    fn max_number(&self) -> u32;
    /// The first and the last millisecond that have IDs.
    fn lifetime_ms(&self) -> (i64, i64);
    fn outside_lifetime(&self, unix_ms: i64) -> Error;
}

impl Layout {
    /// The lowest tick after which all of `shard`'s IDs are above `id`, whichever shard `id` is of.
    pub fn tick_past(self, shard: Shard, id: i64) -> Result<Tick> {
        let past = self.decode(id)?;
        Ok(match past.shard.cmp(&shard.number()) {
            std::cmp::Ordering::Less => Tick::last_of(past.unix_ms - 1),
            std::cmp::Ordering::Equal => Tick::new(past.unix_ms, past.sequence.cast_unsigned()),
            std::cmp::Ordering::Greater => Tick::last_of(past.unix_ms),
        })
    }
}

impl Rule for Layout {
    #[inline]
    fn after(&self, last: Tick, now_ms: i64) -> Tick {
        last.next(self.max_sequence(), now_ms)
    }

    fn max_number(&self) -> u32 {
        self.max_sequence().min(Tick::MAX_NUMBER)
    }

    #[inline]
    fn lifetime_ms(&self) -> (i64, i64) {
        (self.first_ms(), self.last_ms().min(Tick::END_MS - 1))
    }

    fn outside_lifetime(&self, unix_ms: i64) -> Error {
        let (first_ms, last_ms) = self.lifetime_ms();
        let detail = format!("The next ID would be of {}.", iso(unix_ms));
        if unix_ms < first_ms {
            Error::new(
                Kind::InvalidParameter,
                format!("layout {self} does not begin until {}", iso(first_ms)),
            )
            .detail(detail)
            .hint("Check the server's clock, or use a layout with an earlier epoch.")
        } else {
            Error::new(Kind::Exhausted, format!("layout {self} ended at {}", iso(last_ms)))
                .detail(detail)
                .hint("Check the server's clock and shardid.status, or use a layout with a later epoch.")
        }
    }
}

/// The counter orders the upper 16 of an OTID's random bits. These lowest ones are drawn afresh each time.
const FREE_BITS: u32 = RANDOM_BITS - Tick::NUMBER_BITS;

/// The lowest tick after which all OTIDs are above `otid`.
pub fn tick_past_otid(otid: i64) -> Result<Tick> {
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

    fn max_number(&self) -> u32 {
        Tick::MAX_NUMBER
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
