//! Public IDs: a prefix, `_`, and one AES block in base32. The block holds the ID and the first
//! 8 bytes of the prefix's SHA-256, which no other key, prefix or text gives back.
//!
//! ```
//! use shardid::public::{decode, encode};
//! let key = b"0123456789abcdef";
//! assert_eq!(decode(encode(42, "cus", key)?, "cus", key)?, 42);
//! # Ok::<(), shardid::Error>(())
//! ```

use aes::cipher::{BlockCipherDecrypt, BlockCipherEncrypt, KeyInit};
use aes::{Aes128, Aes256, Block};
use sha2::{Digest, Sha256};

use super::base32::{self, CROCKFORD};
use super::cipher::{Direction, wrong_length};
use super::input::Input;
use super::prefixed;
use crate::error::{Result, not_negative};

/// Enough digits of 5 bits for a block of 128.
const LENGTH: usize = 26;

/// A prefix is 1 to 32 of `a-z` and inner `_`. The key has 16 or 32 bytes.
pub fn encode(id: i64, prefix: impl AsRef<[u8]>, key: &[u8]) -> Result<String> {
    let aes = Aes::new(key)?;
    let prefix = prefixed::checked(prefix.as_ref())?;
    let block = aes.run(Direction::Encrypt, plain_block(not_negative("id", id)?, &prefix));
    let digits: Vec<u16> =
        (0..LENGTH).rev().map(|place| (block >> (place * 5)) as u16 % 32).collect();
    Ok(format!("{prefix}_{}", CROCKFORD.spell(&digits).to_ascii_lowercase()))
}

/// Takes either case. A typo, another key or another prefix is an error.
pub fn decode(text: impl AsRef<[u8]>, prefix: impl AsRef<[u8]>, key: &[u8]) -> Result<i64> {
    // No argument is quoted unless the key is well formed: swapped ones would show the key.
    let aes = Aes::new(key)?;
    let prefix = prefixed::checked(prefix.as_ref())?;
    let input = Input::new("public ID", text.as_ref())?;
    let symbols = base32::symbols(prefixed::after_prefix(&input, &prefix)?);
    let digits = CROCKFORD.read(&input, symbols, LENGTH..=LENGTH)?;
    digits
        .into_iter()
        .try_fold(0_u128, |block, digit| Some(block.checked_mul(32)? | u128::from(digit)))
        .and_then(|block| {
            let plain = aes.run(Direction::Decrypt, block);
            i64::try_from(plain >> 64).ok().filter(|id| plain == plain_block(*id, &prefix))
        })
        .ok_or_else(|| {
            input
                .invalid("It fails its check.")
                .hint("It was mistyped, or made with another key or another prefix.")
        })
}

fn plain_block(id: i64, prefix: &str) -> u128 {
    let check = Sha256::digest(prefix).into_iter().take(8);
    check.fold(id.cast_unsigned().into(), |block, byte| block << 8 | u128::from(byte))
}

enum Aes {
    Short(Box<Aes128>),
    Long(Box<Aes256>),
}

impl Aes {
    fn new(key: &[u8]) -> Result<Self> {
        let short = Aes128::new_from_slice(key).map(|cipher| Self::Short(cipher.into()));
        let long = |_| Aes256::new_from_slice(key).map(|cipher| Self::Long(cipher.into()));
        short.or_else(long).map_err(|_| wrong_length(key))
    }

    fn run(&self, direction: Direction, block: u128) -> u128 {
        let mut block = Block::from(block.to_be_bytes());
        match (self, direction) {
            (Self::Short(cipher), Direction::Encrypt) => cipher.encrypt_block(&mut block),
            (Self::Short(cipher), Direction::Decrypt) => cipher.decrypt_block(&mut block),
            (Self::Long(cipher), Direction::Encrypt) => cipher.encrypt_block(&mut block),
            (Self::Long(cipher), Direction::Decrypt) => cipher.decrypt_block(&mut block),
        }
        u128::from_be_bytes(block.into())
    }
}
