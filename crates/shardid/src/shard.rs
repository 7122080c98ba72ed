//! Shard numbers.

use std::fmt;

/// A shard number: a non-negative SQL `integer`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Shard(i32);

impl Shard {
    pub const MAX: Self = Self(i32::MAX);

    #[inline]
    pub fn new(number: i64) -> Option<Self> {
        i32::try_from(number).ok().filter(|number| *number >= 0).map(Self)
    }

    #[inline]
    pub const fn number(self) -> i32 {
        self.0
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
