//! Numbers as digits of an alphabet, most significant first.

use std::ops::RangeInclusive;

use super::input::{Input, quote};
use crate::error::{Kind, Result};

pub struct Alphabet {
    pub symbols: &'static [u8],
    /// The symbols in words, for messages.
    pub described: &'static str,
}

impl Alphabet {
    pub fn radix(&self) -> u16 {
        self.symbols.len() as u16
    }

    /// The lowest `count` digits.
    pub fn split(&self, id: i64, count: u32) -> Vec<u16> {
        let bits = self.radix().ilog2();
        (0..count).rev().map(|place| (id >> (place * bits)) as u16 % self.radix()).collect()
    }

    /// `None` past 63 bits.
    pub fn join(&self, digits: &[u16]) -> Option<i64> {
        digits.iter().try_fold(0_i64, |id, digit| {
            id.checked_mul(self.radix().into())?.checked_add((*digit).into())
        })
    }

    pub fn spell(&self, digits: &[u16]) -> String {
        digits
            .iter()
            .filter_map(|digit| self.symbols.get(usize::from(*digit)))
            .map(|symbol| char::from(*symbol))
            .collect()
    }

    /// Reads `symbols`, which are the input's characters after the form's own clean-up.
    pub fn read(
        &self,
        input: &Input,
        symbols: impl Iterator<Item = char>,
        lengths: RangeInclusive<usize>,
    ) -> Result<Vec<u16>> {
        let digit = |c: char| {
            let position = self.symbols.iter().position(|symbol| char::from(*symbol) == c);
            position.map(|digit| digit as u16).ok_or_else(|| {
                input.invalid(format!(
                    "The character {} is not one of {}.",
                    quote(&c.to_string()),
                    self.described
                ))
            })
        };
        let digits = symbols.map(digit).collect::<Result<Vec<_>>>()?;
        if lengths.contains(&digits.len()) {
            return Ok(digits);
        }
        let at_most = if lengths.start() == lengths.end() { "" } else { "at most " };
        Err(input.invalid(format!(
            "Its length is {}, and must be {at_most}{} characters.",
            digits.len(),
            lengths.end()
        )))
    }

    pub fn read_id(
        &self,
        input: &Input,
        symbols: impl Iterator<Item = char>,
        lengths: RangeInclusive<usize>,
    ) -> Result<i64> {
        self.join(&self.read(input, symbols, lengths)?).ok_or_else(|| {
            input.error(Kind::NumberOutOfRange, "Its value takes more than the 63 bits of an ID.")
        })
    }
}
