//! Opaque IDs: FF1 (NIST SP 800-38G) with AES and an empty tweak, over 11 base64 digits.
//!
//! ```
//! use shardid::cipher::{decrypt, encrypt};
//! let key = b"0123456789abcdef";
//! assert_eq!(decrypt(encrypt(42, key)?, key)?, 42);
//! # Ok::<(), shardid::Error>(())
//! ```

use aes::cipher::{BlockCipherEncrypt, KeyInit};
use aes::{Aes128, Aes256};
use fpe::ff1::{FF1, FlexibleNumeralString};

use super::input::Input;
use super::shortcode::{MAX_LENGTH, URL_SAFE};
use crate::error::{Error, Kind, Result, not_negative};

#[derive(Clone, Copy)]
pub(crate) enum Direction {
    Encrypt,
    Decrypt,
}

/// 11 URL-safe characters that hide the ID. The key has 16 or 32 bytes.
pub fn encrypt(id: i64, key: &[u8]) -> Result<String> {
    let digits = URL_SAFE.split(not_negative("id", id)?, MAX_LENGTH as u32);
    Ok(URL_SAFE.spell(&ff1(Direction::Encrypt, key, URL_SAFE.radix(), &[], digits)?))
}

/// The ID that `encrypt` hid with this key.
pub fn decrypt(text: impl AsRef<[u8]>, key: &[u8]) -> Result<i64> {
    // Neither argument is quoted unless the key is well formed: swapped ones would show the key.
    check_key(key)?;
    let input = Input::new("encrypted ID", text.as_ref())?;
    let digits = URL_SAFE.read(&input, input.text().chars(), MAX_LENGTH..=MAX_LENGTH)?;
    URL_SAFE.join(&ff1(Direction::Decrypt, key, URL_SAFE.radix(), &[], digits)?).ok_or_else(|| {
        input
            .error(Kind::NumberOutOfRange, "It decrypts to more than the 63 bits of an ID.")
            .hint("The key is not the one that made it, or the text was altered.")
    })
}

fn check_key(key: &[u8]) -> Result<()> {
    if matches!(key.len(), 16 | 32) { Ok(()) } else { Err(wrong_length(key)) }
}

pub(super) fn wrong_length(key: &[u8]) -> Error {
    Error::new(Kind::InvalidParameter, format!("a key of {} bytes is not allowed", key.len()))
        .detail("A key has 16 or 32 bytes.")
        .hint("For a key written in hexadecimal, use decode(key, 'hex').")
}

pub(crate) fn ff1(
    direction: Direction,
    key: &[u8],
    radix: u16,
    tweak: &[u8],
    digits: Vec<u16>,
) -> Result<Vec<u16>> {
    check_key(key)?;
    let run = if key.len() == 16 { run::<Aes128> } else { run::<Aes256> };
    run(direction, key, radix, tweak, digits.into()).map(Vec::from).ok_or_else(|| {
        Error::new(
            Kind::InvalidParameter,
            format!("FF1 does not take these digits in radix {radix}"),
        )
    })
}

fn run<C: KeyInit + BlockCipherEncrypt + Clone>(
    direction: Direction,
    key: &[u8],
    radix: u16,
    tweak: &[u8],
    digits: FlexibleNumeralString,
) -> Option<FlexibleNumeralString> {
    let cipher = FF1::<C>::new(key, radix.into()).ok()?;
    match direction {
        Direction::Encrypt => cipher.encrypt(tweak, &digits).ok(),
        Direction::Decrypt => cipher.decrypt(tweak, &digits).ok(),
    }
}
