//! How time, shard and sequence are packed into a `bigint`.

use crate::error::{Error, Result, not_negative, out_of_range};
use crate::shard::Shard;
use crate::time::iso;

/// The widths of an ID's fields, and the epoch of its time. It is read and printed as in SQL.
///
/// ```
/// let layout: shardid::Layout = "42/10/12@2015-01-01".parse()?;
/// assert_eq!(layout.to_string(), "discord");
/// assert_eq!(layout.decode(175928847299117063)?.unix_ms, 1462015105796);
/// # Ok::<(), shardid::Error>(())
/// ```
// An epoch (48 bits) and the widths of time (6), shard (5) and sequence (5). This word is also
// the stored form of `id_layout`, so reading a layout costs a few shifts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout(u64);

/// The fields of an ID.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parts {
    /// When it was made, in milliseconds since 1970. For an old key this means nothing: see [`Layout::unix_ms`].
    pub unix_ms: i64,
    /// The shard that made it.
    pub shard: i32,
    /// What tells it from the shard's other IDs of that millisecond.
    pub sequence: i32,
}

/// The layouts that have names. Dumps hold these names, so none is ever changed or removed.
pub const PRESETS: [(&str, Layout); 7] = [
    ("instagram", Layout::INSTAGRAM),
    ("twitter", Layout::pack(41, 10, 12, 1_288_834_974_657)),
    ("discord", Layout::pack(42, 10, 12, 1_420_070_400_000)),
    ("mastodon", Layout::pack(48, 0, 16, 0)),
    ("tsid", Layout::pack(42, 10, 12, 1_577_836_800_000)),
    ("pgedge", Layout::pack(41, 10, 12, 1_672_531_200_000)),
    ("js53", Layout::pack(41, 5, 7, 1_577_836_800_000)),
];

impl Layout {
    /// The default layout.
    pub const INSTAGRAM: Self = Self::pack(41, 13, 10, 1_314_220_021_721);
    pub(crate) const OTID: Self = Self::pack(41, 0, 22, 0);
    /// The last millisecond of the year 9999.
    pub(crate) const MAX_EPOCH_MS: i64 = 253_402_300_799_999;
    /// More would reach past the end of `timestamptz`.
    pub(crate) const MAX_TIME_BITS: u32 = 52;
    /// Shard and sequence are SQL `integer`s.
    pub(crate) const MAX_FIELD_BITS: u32 = 31;

    pub(crate) const fn pack(
        time_bits: u32,
        shard_bits: u32,
        sequence_bits: u32,
        epoch_ms: i64,
    ) -> Self {
        Self(
            epoch_ms.cast_unsigned() << 16
                | (time_bits << 10 | shard_bits << 5 | sequence_bits) as u64,
        )
    }

    /// The error is a sentence that names the cause.
    pub(crate) fn new(
        time_bits: u32,
        shard_bits: u32,
        sequence_bits: u32,
        epoch_ms: i64,
    ) -> std::result::Result<Self, String> {
        let total = u64::from(time_bits) + u64::from(shard_bits) + u64::from(sequence_bits);
        if total > 64 {
            Err(format!("The widths add up to {total} bits, and an ID has 64."))
        } else if !(1..=Self::MAX_TIME_BITS).contains(&time_bits) {
            Err(format!("The time takes 1 to {} bits, not {time_bits}.", Self::MAX_TIME_BITS))
        } else if shard_bits.max(sequence_bits) > Self::MAX_FIELD_BITS {
            Err(format!(
                "The shard and the sequence take at most {} bits each.",
                Self::MAX_FIELD_BITS
            ))
        } else if !(0..=Self::MAX_EPOCH_MS).contains(&epoch_ms) {
            Err(format!("The epoch {} is outside the years 1970 to 9999.", iso(epoch_ms)))
        } else {
            Ok(Self::pack(time_bits, shard_bits, sequence_bits, epoch_ms))
        }
    }

    /// Only for a word that `stored` gave.
    #[doc(hidden)]
    #[inline]
    pub const fn from_stored(word: u64) -> Self {
        Self(word)
    }

    #[doc(hidden)]
    pub const fn stored(self) -> u64 {
        self.0
    }

    /// The time of ID 0, in Unix milliseconds.
    #[inline]
    pub const fn epoch_ms(self) -> i64 {
        (self.0 >> 16).cast_signed()
    }

    /// The width of the time, which is the highest field.
    #[inline]
    pub const fn time_bits(self) -> u32 {
        (self.0 >> 10) as u32 & 63
    }

    /// The width of the shard.
    #[inline]
    pub const fn shard_bits(self) -> u32 {
        (self.0 >> 5) as u32 & 31
    }

    /// The width of the sequence number, which is the lowest field.
    #[inline]
    pub const fn sequence_bits(self) -> u32 {
        self.0 as u32 & 31
    }

    #[inline]
    fn time_shift(self) -> u32 {
        self.shard_bits() + self.sequence_bits()
    }

    /// The highest shard.
    #[inline]
    pub fn max_shard(self) -> i64 {
        (1 << self.shard_bits()) - 1
    }

    /// The highest sequence number.
    #[inline]
    pub fn max_sequence(self) -> u32 {
        (1 << self.sequence_bits()) - 1
    }

    /// The highest ID. The sign bit is never used, so a layout of 64 bits loses one bit of time.
    #[inline]
    pub fn max_id(self) -> i64 {
        i64::MAX >> 63_u32.saturating_sub(self.time_bits() + self.time_shift())
    }

    /// The last Unix millisecond that has IDs.
    #[inline]
    pub fn last_ms(self) -> i64 {
        self.epoch_ms() + (self.max_id() >> self.time_shift())
    }

    /// The lowest number that has a time. Those below it are old keys, as a sequence makes them: they are
    /// below 2^40, which takes 35 years at 1,000 a second, and would lie in the layout's first hour.
    /// OTIDs have none.
    #[inline]
    pub fn first_id(self) -> i64 {
        if self == Self::OTID { 0 } else { (3_600_000 << self.time_shift().min(40)).min(1 << 40) }
    }

    /// The first Unix millisecond that has no old keys, which is where the generators begin.
    #[inline]
    pub fn first_ms(self) -> i64 {
        self.epoch_ms() + (self.first_id() >> self.time_shift()).max(1)
    }

    /// When an ID was made, in milliseconds since 1970, or `None` for an old key.
    ///
    /// ```
    /// let layout = shardid::Layout::INSTAGRAM;
    /// assert_eq!(layout.unix_ms(11637205501278089)?, Some(1315607284721));
    /// assert_eq!(layout.unix_ms(42)?, None);
    /// # Ok::<(), shardid::Error>(())
    /// ```
    #[inline]
    pub fn unix_ms(self, id: i64) -> Result<Option<i64>> {
        let unix_ms = self.decode(id)?.unix_ms;
        Ok((id >= self.first_id()).then_some(unix_ms))
    }

    #[doc(hidden)]
    #[inline]
    pub fn shard(self, number: i64) -> Result<Shard> {
        if !(0..=self.max_shard()).contains(&number) {
            return Err(self.no_such_shard(number));
        }
        Shard::new(number).ok_or_else(|| self.no_such_shard(number))
    }

    #[cold]
    fn no_such_shard(self, number: i64) -> Error {
        out_of_range(
            "shard_id",
            number,
            format!("This layout has shards 0 to {}.", self.max_shard()),
        )
    }

    /// The fields of an ID. A number outside the layout's range is an error.
    #[inline]
    pub fn decode(self, id: i64) -> Result<Parts> {
        if not_negative("id", id)? > self.max_id() {
            return Err(self.no_such_id(id));
        }
        Ok(Parts {
            unix_ms: self.epoch_ms() + (id >> self.time_shift()),
            shard: self.shard_field(id) as i32,
            sequence: (id & i64::from(self.max_sequence())) as i32,
        })
    }

    #[cold]
    fn no_such_id(self, id: i64) -> Error {
        out_of_range("id", id, format!("Layout {self} has IDs 0 to {}.", self.max_id()))
            .hint("Check that the ID was made with this layout.")
    }

    /// The shard's bits of any number, ID or not.
    #[doc(hidden)]
    #[inline]
    pub fn shard_field(self, id: i64) -> i64 {
        id >> self.sequence_bits() & self.max_shard()
    }

    /// The ID with these fields. One that is out of range is an error.
    pub fn make(self, unix_ms: i64, shard: i64, sequence: i64) -> Result<i64> {
        self.check_time(unix_ms)?;
        let shard = self.shard(shard)?;
        let max = self.max_sequence();
        match u32::try_from(sequence) {
            Ok(sequence) if sequence <= max => Ok(self.join(unix_ms, shard, sequence)),
            _ => Err(out_of_range(
                "sequence",
                sequence,
                format!("This layout has sequence numbers 0 to {max}."),
            )),
        }
    }

    fn check_time(self, unix_ms: i64) -> Result<()> {
        if (self.epoch_ms()..=self.last_ms()).contains(&unix_ms) {
            return Ok(());
        }
        let allowed = format!(
            "This layout has times from {} to {}.",
            iso(self.epoch_ms()),
            iso(self.last_ms())
        );
        Err(out_of_range("created_at", iso(unix_ms), allowed)
            .hint("Use a layout whose epoch suits that time."))
    }

    /// The fields must be in range.
    #[doc(hidden)]
    #[inline]
    pub fn join(self, unix_ms: i64, shard: Shard, sequence: u32) -> i64 {
        (unix_ms - self.epoch_ms()) << self.time_shift()
            | i64::from(shard.number()) << self.sequence_bits()
            | i64::from(sequence)
    }

    /// The lowest ID of a millisecond. Past the end it is above every ID, as far as a `bigint` goes.
    pub fn floor(self, unix_ms: i64) -> i64 {
        if unix_ms > self.last_ms() {
            self.max_id().saturating_add(1)
        } else {
            (unix_ms.max(self.epoch_ms()) - self.epoch_ms()) << self.time_shift()
        }
    }

    /// The lowest ID whose time is later than that millisecond, if there is one.
    pub fn first_id_after(self, unix_ms: i64) -> Option<i64> {
        (unix_ms < self.last_ms()).then(|| self.floor(unix_ms + 1).max(self.first_id()))
    }

    /// The highest number that has no time later than that millisecond.
    pub fn last_id_until(self, unix_ms: i64) -> i64 {
        self.first_id_after(unix_ms).map_or(self.max_id(), |first| first - 1)
    }
}
