//! A layout as text: a preset's name, `preset@epoch` or `time/shard/sequence@epoch`.

use std::fmt;
use std::str::FromStr;

use super::epoch;
use super::input::{Input, quote, trim, whole_number};
use crate::error::{Error, Result};
use crate::layout::{Layout, PRESETS};

/// Generators whose IDs no layout describes, by the start of their names.
const FOREIGN: [(&str, &str); 3] = [
    ("sonyflake", "Sonyflake counts in ticks of 10 ms, and has its sequence above its machine."),
    ("baidu", BAIDU),
    ("uid", BAIDU),
];
const BAIDU: &str = "Baidu's UID counts in seconds.";

pub fn parse(text: &[u8]) -> Result<Layout> {
    let input = Input::new("layout", text)?;
    let lower = input.text().to_ascii_lowercase();
    if let Some((_, cause)) = FOREIGN.iter().find(|(name, _)| lower.starts_with(name)) {
        return Err(input
            .invalid(format!(
                "{cause} No layout can express that, and its widths alone would give wrong times."
            ))
            .hint("Decode those IDs with shifts of your own."));
    }
    read(input.text()).map_err(|cause| {
        input.invalid(cause).hint("Write a preset's name, or time/shard/sequence bits and an epoch: '41/13/10@2026-01-01'.")
    })
}

fn read(text: &str) -> std::result::Result<Layout, String> {
    let (head, epoch) = text.split_once('@').unwrap_or((text, ""));
    let head = trim(head);
    let preset = PRESETS.iter().find(|(name, _)| name.eq_ignore_ascii_case(head));
    let [time_bits, shard_bits, sequence_bits] = match preset {
        Some((_, preset)) if !text.contains('@') => return Ok(*preset),
        Some((_, preset)) => [preset.time_bits(), preset.shard_bits(), preset.sequence_bits()],
        None if head.contains('/') => widths(head)?,
        None => {
            let names = PRESETS.map(|(name, _)| name).join(", ");
            return Err(format!("There is no such preset. The presets are {names}."));
        }
    };
    Layout::new(time_bits, shard_bits, sequence_bits, epoch::parse(trim(epoch))?)
}

fn widths(text: &str) -> std::result::Result<[u32; 3], String> {
    let width = |part| {
        whole_number(trim(part))
            .ok_or_else(|| format!("{} is not a number of bits.", quote(trim(part))))
    };
    let widths = text.split('/').map(width).collect::<std::result::Result<Vec<u32>, _>>()?;
    widths[..].try_into().map_err(|_| format!("A layout has 3 widths, not {}.", widths.len()))
}

impl FromStr for Layout {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse(text.as_bytes())
    }
}

/// Dumps hold this text, so it depends on no setting and must read back the same for ever.
impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((name, _)) = PRESETS.iter().find(|(_, preset)| preset == self) {
            return f.write_str(name);
        }
        write!(
            f,
            "{}/{}/{}@{}",
            self.time_bits(),
            self.shard_bits(),
            self.sequence_bits(),
            epoch::print(self.epoch_ms())
        )
    }
}
