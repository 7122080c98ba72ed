//! Instagram's shortcodes: the ID in URL-safe base64 digits, without leading zeroes.

use super::digits::Alphabet;
use super::input::Input;
use crate::logic::error::{Result, not_negative};

pub(super) const URL_SAFE: Alphabet = Alphabet {
    symbols: b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_",
    described: "A-Z, a-z, 0-9, \"-\" and \"_\"",
};
pub(super) const MAX_LENGTH: usize = 11;

pub fn encode(id: i64) -> Result<String> {
    let length = not_negative("id", id)?.checked_ilog(64).unwrap_or(0) + 1;
    Ok(URL_SAFE.spell(&URL_SAFE.split(id, length)))
}

pub fn decode(text: &[u8]) -> Result<i64> {
    let input = Input::new("shortcode", text)?;
    URL_SAFE.read_id(&input, input.text().chars(), 1..=MAX_LENGTH)
}
