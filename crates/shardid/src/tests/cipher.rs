//! FF1 against the samples that NIST publishes for SP 800-38G. Samples 4 to 6 are of AES-192.

use crate::text::cipher::{Direction, ff1};

const KEY: [u128; 2] =
    [0x2B7E1516_28AED2A6_ABF71588_09CF4F3C, 0xEF4359D8_D580AA4F_7F036D6F_04FC6A94];

#[test]
fn nist_samples_1_to_3_and_7_to_9() {
    let key = KEY.map(u128::to_be_bytes).concat();
    let digits =
        |text: &str| text.chars().map(|c| c.to_digit(36).unwrap() as u16).collect::<Vec<_>>();
    for (key_bytes, radix, tweak, plain, encrypted) in [
        (16, 10, "", "0123456789", "2433477484"),
        (16, 10, "9876543210", "0123456789", "6124200773"),
        (16, 36, "7777pqrs777", "0123456789abcdefghi", "a9tv40mll9kdu509eum"),
        (32, 10, "", "0123456789", "6657667009"),
        (32, 10, "9876543210", "0123456789", "1001623463"),
        (32, 36, "7777pqrs777", "0123456789abcdefghi", "xs8a0azh2avyalyzuwd"),
    ] {
        let run = |direction, text| {
            ff1(direction, &key[..key_bytes], radix, tweak.as_bytes(), digits(text))
        };
        assert_eq!(run(Direction::Encrypt, plain), Ok(digits(encrypted)));
        assert_eq!(run(Direction::Decrypt, encrypted), Ok(digits(plain)));
    }
}
