//! A tick is a Unix millisecond and a number within it. Every ID is a tick, packed.

/// Ticks compare as (millisecond, number), and fit one atomic word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tick(pub u64);

impl Tick {
    pub const NUMBER_BITS: u32 = 16;
    pub const MAX_NUMBER: u32 = (1 << Self::NUMBER_BITS) - 1;
    /// In the year 10889. No ID is made in it, so a counter that is clamped to it is exhausted.
    pub const END_MS: i64 = (1 << (64 - Self::NUMBER_BITS)) - 1;

    /// Clamps both fields to their ranges.
    #[inline]
    pub fn new(unix_ms: i64, number: u32) -> Self {
        let unix_ms = unix_ms.clamp(0, Self::END_MS).cast_unsigned();
        Self(unix_ms << Self::NUMBER_BITS | u64::from(number.min(Self::MAX_NUMBER)))
    }

    /// The highest tick of a millisecond.
    pub fn last_of(unix_ms: i64) -> Self {
        Self::new(unix_ms, Self::MAX_NUMBER)
    }

    #[inline]
    pub fn unix_ms(self) -> i64 {
        (self.0 >> Self::NUMBER_BITS).cast_signed()
    }

    #[inline]
    pub fn number(self) -> u32 {
        u32::from(self.0 as u16)
    }

    /// Adds one, carrying into the millisecond past `max_number`, then catches up with the clock.
    /// The number does not restart with each millisecond, which keeps `id % n` even at any rate.
    #[inline]
    pub fn next(self, max_number: u32, now_ms: i64) -> Self {
        let next = if self.number() < max_number.min(Self::MAX_NUMBER) {
            Self(self.0 + 1)
        } else {
            Self::new(self.unix_ms() + 1, 0)
        };
        if now_ms > next.unix_ms() { Self::at_clock(now_ms, next.number()) } else { next }
    }

    /// Cold, so that catching up is a branch. The usual tick then does not depend on the clock's
    /// value, and the processor works on while the clock is being read.
    #[cold]
    #[inline(never)]
    pub fn at_clock(now_ms: i64, number: u32) -> Self {
        Self::new(now_ms, number)
    }
}
