//! A prefix that says what an ID belongs to, `_`, and its base32 form in lower case.
//!
//! ```
//! assert_eq!(shardid::prefixed::encode(432511671823499267, "cus")?, "cus_0c04q2br40003");
//! # Ok::<(), shardid::Error>(())
//! ```

use super::base32;
use super::input::{Input, quote};
use crate::error::{Error, Kind, Result};

const MAX_PREFIX: usize = 32;

pub(super) fn checked(prefix: &[u8]) -> Result<String> {
    let text = String::from_utf8_lossy(prefix);
    if (1..=MAX_PREFIX).contains(&text.len())
        && text.chars().all(|c| c.is_ascii_lowercase() || c == '_')
        && text.trim_matches('_') == text
    {
        return Ok(text.into());
    }
    Err(Error::new(Kind::InvalidParameter, format!("invalid prefix {}", quote(&text)))
        .detail(format!("A prefix is 1 to {MAX_PREFIX} of a-z and inner \"_\"."))
        .hint("Write it in lower case and without the last \"_\", as in 'cus'."))
}

/// A prefix is 1 to 32 of `a-z` and inner `_`. A negative number is an error.
pub fn encode(id: i64, prefix: impl AsRef<[u8]>) -> Result<String> {
    Ok(format!("{}_{}", checked(prefix.as_ref())?, base32::encode(id)?.to_ascii_lowercase()))
}

/// Takes either case. Another prefix is an error.
pub fn decode(text: impl AsRef<[u8]>, prefix: impl AsRef<[u8]>) -> Result<i64> {
    let expected = checked(prefix.as_ref())?;
    let input = Input::new("prefixed ID", text.as_ref())?;
    base32::read(&input, after_prefix(&input, &expected)?)
}

/// What follows the prefix and its `_`.
pub(super) fn after_prefix<'a>(input: &'a Input, expected: &str) -> Result<&'a str> {
    match input.text().rsplit_once('_') {
        Some((found, digits)) if found.eq_ignore_ascii_case(expected) => Ok(digits),
        Some((found, _)) => Err(input
            .invalid(format!("Its prefix is {}, and must be \"{expected}\".", quote(found)))
            .hint("It may be the ID of something else.")),
        None => Err(input
            .invalid(format!("It has no prefix, and must begin with \"{expected}_\"."))
            .hint("It may be an ID in another text form.")),
    }
}
