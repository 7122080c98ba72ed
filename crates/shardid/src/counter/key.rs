//! The names of the counters.

use std::fmt;

use crate::shard::Shard;

/// Which of a database's counters: a shard's, or the one for OTIDs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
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
        Self(shard.number().cast_unsigned())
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
