//! A layout as text: a preset's name, or `time/shard/sequence@epoch`.

use std::fmt;
use std::str::FromStr;

use super::epoch;
use super::input::{Input, quote, trim, whole_number};
use crate::error::{Error, Result};
use crate::layout::{Layout, PRESETS};

pub fn parse(text: &[u8]) -> Result<Layout> {
    let input = Input::new("layout", text)?;
    if let Some((_, preset)) =
        PRESETS.iter().find(|(name, _)| name.eq_ignore_ascii_case(input.text()))
    {
        return Ok(*preset);
    }
    custom(input.text()).map_err(|cause| {
        input.invalid(cause).hint("Write a preset's name, or time/shard/sequence bits and an epoch: '41/13/10@2026-01-01'.")
    })
}

fn custom(text: &str) -> std::result::Result<Layout, String> {
    if !text.contains(['/', '@']) {
        return Err(format!(
            "There is no such preset. The presets are {}.",
            PRESETS.map(|(name, _)| name).join(", ")
        ));
    }
    let (widths, epoch) = text.split_once('@').unwrap_or((text, ""));
    let width = |part| {
        whole_number(trim(part))
            .ok_or_else(|| format!("{} is not a number of bits.", quote(trim(part))))
    };
    let widths = widths.split('/').map(width).collect::<std::result::Result<Vec<u32>, _>>()?;
    let [time_bits, shard_bits, sequence_bits] = widths[..] else {
        return Err(format!("A layout has 3 widths, not {}.", widths.len()));
    };
    Layout::new(time_bits, shard_bits, sequence_bits, epoch::parse(trim(epoch))?)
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
