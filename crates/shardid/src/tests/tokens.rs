//! Hand-off tokens.

use super::assert_refused;
use crate::counter::token::Token;
use crate::error::Kind;
use crate::shard::Shard;

/// The checksum is zlib's.
pub const PINNED: &str = "shardid1.5.2.1767225600100.23271b1d";

#[test]
fn the_text_is_pinned_and_survives_pasting() {
    let token =
        Token { shard: Shard::new(5).unwrap(), generation: 2, ceiling_ms: 1_767_225_600_100 };
    assert_eq!(token.to_string(), PINNED);
    for text in [PINNED.into(), format!("\u{feff} \t{PINNED}\r\n"), PINNED.to_uppercase()] {
        assert_eq!(Token::parse(text.as_bytes()), Ok(token));
    }
}

#[test]
fn any_wrong_character_or_missing_end_is_noticed() {
    for at in 0..PINNED.len() {
        assert!(Token::parse(&PINNED.as_bytes()[..at]).is_err());
        for byte in (0..=u8::MAX).filter(|byte| !byte.eq_ignore_ascii_case(&PINNED.as_bytes()[at]))
        {
            let mut text = PINNED.as_bytes().to_vec();
            text[at] = byte;
            assert!(Token::parse(&text).is_err(), "{text:?}");
        }
    }
}

#[test]
fn refusals_name_the_cause() {
    let sealed = |body: &str| format!("{body}.{:08x}", crc32fast::hash(body.as_bytes()));
    for (text, cause) in [
        (String::new(), "empty"),
        (PINNED.repeat(30_000), "too long"),
        (PINNED.replace(".5.", ".6."), "checksum"),
        (sealed("shardid2.5.2.1"), "later release"),
        (sealed("shardid1.5.2"), "fields"),
        (sealed("shardid1.5.2.1.1"), "fields"),
        (sealed("shardid1.5.0.1"), "fields"),
        (sealed("shardid1.2147483648.2.1"), "fields"),
        (sealed("shardid1.5.9223372036854775808.1"), "fields"),
        (sealed("shardid1.5.2.281474976710656"), "fields"),
    ] {
        assert_refused(Token::parse(text.as_bytes()), Kind::InvalidText, cause);
    }
}
