//! Text from outside: bounded, trimmed, and safe to quote in a message.

use crate::error::{Error, Kind, Result};

/// Longer than any valid layout, token or text form.
const MAX_BYTES: usize = 256;
const MAX_QUOTED_CHARS: usize = 64;

pub struct Input {
    /// What the text should be, such as "shortcode".
    what: &'static str,
    text: String,
}

impl Input {
    /// Takes bytes, since a database's encoding need not be UTF-8.
    pub fn new(what: &'static str, bytes: &[u8]) -> Result<Self> {
        let kept = bytes.get(..MAX_BYTES).unwrap_or(bytes);
        let input = Self { what, text: trim(&String::from_utf8_lossy(kept)).into() };
        if bytes.len() > MAX_BYTES {
            Err(input.invalid(format!(
                "It is too long: {} bytes, and at most {MAX_BYTES} are read.",
                bytes.len()
            )))
        } else if input.text.is_empty() {
            Err(input.invalid("It is empty."))
        } else {
            Ok(input)
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn invalid(&self, cause: impl Into<String>) -> Error {
        self.error(Kind::InvalidText, cause)
    }

    pub fn error(&self, kind: Kind, cause: impl Into<String>) -> Error {
        Error::new(kind, format!("invalid {} {}", self.what, quote(&self.text))).detail(cause)
    }
}

/// White space, and the invisible marks that come along with pasted text.
pub fn is_blank(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}')
}

pub fn trim(text: &str) -> &str {
    text.trim_matches(is_blank)
}

/// Digits only: `str::parse` would take a sign as well.
pub fn whole_number<T: std::str::FromStr>(text: &str) -> Option<T> {
    text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok())?
}

/// The start of the text in double quotes. It is ASCII, and so valid in every database encoding.
pub fn quote(text: &str) -> String {
    let mut chars = text.chars();
    let start: String =
        chars.by_ref().take(MAX_QUOTED_CHARS).flat_map(char::escape_default).collect();
    format!("\"{start}{}\"", if chars.next().is_some() { "..." } else { "" })
}
