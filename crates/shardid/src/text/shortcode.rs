//! Instagram's shortcodes: the ID in URL-safe base64 digits, without leading zeroes.
//!
//! ```
//! assert_eq!(shardid::shortcode::encode(2154602296692269830)?, "B3mr1-OlWMG");
//! # Ok::<(), shardid::Error>(())
//! ```

use super::digits::Alphabet;
use super::input::Input;
use crate::error::{Result, not_negative};

pub(super) const URL_SAFE: Alphabet = Alphabet {
    symbols: b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_",
    described: "A-Z, a-z, 0-9, \"-\" and \"_\"",
};
pub(super) const MAX_LENGTH: usize = 11;
/// The link to a private post has this many more characters after the shortcode.
const PRIVATE_SUFFIX: usize = 28;

/// Up to 11 characters. A negative number is an error.
pub fn encode(id: i64) -> Result<String> {
    let length = not_negative("id", id)?.checked_ilog(64).unwrap_or(0) + 1;
    Ok(URL_SAFE.spell(&URL_SAFE.split(id, length)))
}

/// The ID of a shortcode.
pub fn decode(text: impl AsRef<[u8]>) -> Result<i64> {
    let input = Input::new("shortcode", text.as_ref())?;
    URL_SAFE.read_id(&input, input.text().chars(), 1..=MAX_LENGTH).map_err(|error| {
        match input.text().chars().count().checked_sub(PRIVATE_SUFFIX) {
            Some(length @ 1..=MAX_LENGTH) => error.hint(format!(
                "If it is a private post's, its first {length} characters are the ID: pass left(code, -{PRIVATE_SUFFIX})."
            )),
            _ => error,
        }
    })
}
