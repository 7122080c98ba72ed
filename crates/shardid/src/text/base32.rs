//! Crockford's base32, padded to 13 characters so that it sorts as the numbers do.
//!
//! ```
//! assert_eq!(shardid::base32::decode("0c04q2br40003")?, 432511671823499267);
//! # Ok::<(), shardid::Error>(())
//! ```

use super::digits::Alphabet;
use super::input::Input;
use crate::error::{Result, not_negative};

pub(super) const CROCKFORD: Alphabet = Alphabet {
    symbols: b"0123456789ABCDEFGHJKMNPQRSTVWXYZ",
    described: "0-9 and the letters other than U",
};
const LENGTH: usize = 13;

/// In upper case. A negative number is an error.
pub fn encode(id: i64) -> Result<String> {
    Ok(CROCKFORD.spell(&CROCKFORD.split(not_negative("id", id)?, LENGTH as u32)))
}

/// Takes either case, hyphens, and `I`, `L` and `O` for the digits that they look like.
pub fn decode(text: impl AsRef<[u8]>) -> Result<i64> {
    let input = Input::new("base32 ID", text.as_ref())?;
    read(&input, input.text())
}

/// Reads `digits`, which are the input or its end.
pub(super) fn read(input: &Input, digits: &str) -> Result<i64> {
    CROCKFORD.read_id(input, symbols(digits), LENGTH..=LENGTH)
}

/// What the typed digits stand for.
pub(super) fn symbols(digits: &str) -> impl Iterator<Item = char> {
    digits.chars().filter(|c| *c != '-').map(|c| match c.to_ascii_uppercase() {
        'I' | 'L' => '1',
        'O' => '0',
        other => other,
    })
}
