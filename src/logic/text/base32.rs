//! Crockford's base32, padded to 13 characters so that it sorts as the numbers do.

use super::digits::Alphabet;
use super::input::Input;
use crate::logic::error::{Result, not_negative};

const CROCKFORD: Alphabet = Alphabet {
    symbols: b"0123456789ABCDEFGHJKMNPQRSTVWXYZ",
    described: "0-9 and the letters other than U",
};
const LENGTH: usize = 13;

pub fn encode(id: i64) -> Result<String> {
    Ok(CROCKFORD.spell(&CROCKFORD.split(not_negative("id", id)?, LENGTH as u32)))
}

pub fn decode(text: &[u8]) -> Result<i64> {
    let input = Input::new("base32 ID", text)?;
    let symbols =
        input.text().chars().filter(|c| *c != '-').map(|c| match c.to_ascii_uppercase() {
            'I' | 'L' => '1',
            'O' => '0',
            other => other,
        });
    CROCKFORD.read_id(&input, symbols, LENGTH..=LENGTH)
}
