//! The value of `shardid.shards`: `all`, `none`, or shards and ranges such as `0-1023, 4000`.

use std::ops::RangeInclusive;

use crate::shard::Shard;
use crate::text::input::{quote, trim, whole_number};

#[derive(Clone, Debug)]
pub struct ShardList(Vec<RangeInclusive<Shard>>);

impl ShardList {
    /// The error is a sentence that names the cause.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = match trim(text) {
            word if word.eq_ignore_ascii_case("all") => &format!("0-{}", Shard::MAX),
            word if word.eq_ignore_ascii_case("none") || word.is_empty() => {
                return Ok(Self(Vec::new()));
            }
            list => list.strip_suffix(',').unwrap_or(list),
        };
        text.split(',').map(|entry| range(trim(entry))).collect::<Result<_, _>>().map(Self)
    }

    pub fn is_all(&self) -> bool {
        self.0.iter().any(|range| range.start().number() == 0 && *range.end() == Shard::MAX)
    }

    pub fn contains(&self, shard: Shard) -> bool {
        self.0.iter().any(|range| range.contains(&shard))
    }
}

fn range(entry: &str) -> Result<RangeInclusive<Shard>, String> {
    if entry.is_empty() {
        return Err("The list has an empty entry.".into());
    }
    let shard = |number| {
        let number = trim(number);
        // In "1,024" the comma may group thousands, and then shards 1 and 24 were never meant.
        if number.len() == 3 && number.starts_with('0') {
            return Err(format!(
                "{} has a leading zero. Write numbers without separators.",
                quote(number)
            ));
        }
        whole_number(number).and_then(Shard::new).ok_or_else(|| {
            format!(
                "{} is not a shard from 0 to {}, or a range such as 0-1023.",
                quote(entry),
                Shard::MAX
            )
        })
    };
    let (low, high) = entry.split_once(['-', '\u{2013}']).unwrap_or((entry, entry));
    let range = shard(low)?..=shard(high)?;
    if range.is_empty() {
        Err(format!("The range {} runs backwards.", quote(entry)))
    } else {
        Ok(range)
    }
}
