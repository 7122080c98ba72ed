//! Shards, and the names of the counters.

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

/// Which of a database's counters: a shard's, or the one for OTIDs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct CounterKey(u32);

impl CounterKey {
    pub const OTID: Self = Self(u32::MAX);

    pub fn shard(self) -> Option<Shard> {
        Shard::new(self.0.into())
    }

    /// Counts from 0 for OTIDs.
    #[inline]
    pub fn index(self) -> usize {
        self.0.wrapping_add(1) as usize
    }

    /// Whether it is of a shard past the default layout's 8,192.
    pub fn is_wide(self) -> bool {
        self.index() > 8192
    }

    pub const fn bits(self) -> u32 {
        self.0
    }
}

impl From<Shard> for CounterKey {
    #[inline]
    fn from(shard: Shard) -> Self {
        Self(shard.0.cast_unsigned())
    }
}

impl fmt::Display for CounterKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.shard() {
            Some(shard) => write!(f, "the counter of shard {shard}"),
            None => f.write_str("the OTID counter"),
        }
    }
}
