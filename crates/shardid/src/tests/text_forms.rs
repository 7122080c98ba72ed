//! The text forms, for any ID.

use proptest::prelude::*;

use super::{seeded, up_to};
use crate::error::Kind;
use crate::text::{base32, cipher, prefixed, public, shortcode};

/// Of every length.
fn ids() -> impl Strategy<Value = i64> {
    (up_to(i64::MAX), up_to(62), 0..2_i64)
        .prop_map(|(id, shift, carry)| (id >> shift).saturating_add(carry))
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn base32_round_trips_and_sorts_as_the_numbers_do(id in ids(), other in ids()) {
        let text = base32::encode(id).unwrap();
        prop_assert_eq!(text.len(), 13);
        prop_assert_eq!(text.cmp(&base32::encode(other).unwrap()), id.cmp(&other));
        let typed = format!(" {}-{}\r\n", text[..5].replace('1', "I"), text[5..].replace('1', "L")).replace('0', "O");
        for text in [text, typed.to_lowercase(), typed] {
            prop_assert_eq!(base32::decode(text.as_bytes()), Ok(id));
        }
    }

    #[test]
    fn prefixed_ids_round_trip_in_either_case(id in ids(), prefix in "[a-z]([a-z_]{0,30}[a-z])?") {
        let text = prefixed::encode(id, &prefix).unwrap();
        prop_assert_eq!(prefixed::decode(text.to_uppercase(), &prefix), Ok(id));
        prop_assert!(prefixed::decode(["a_", &text].concat(), &prefix).is_err());
        prop_assert_eq!(prefixed::decode(text, &prefix), Ok(id));
    }

    #[test]
    fn public_ids_round_trip_in_either_case(id in ids(), key: [u8; 32], length in prop_oneof![Just(16), Just(32)]) {
        let text = public::encode(id, "api_key", &key[..length]).unwrap();
        prop_assert_eq!(text.len(), "api_key_".len() + 26);
        prop_assert_eq!(public::decode(text.to_uppercase(), "api_key", &key[..length]), Ok(id));
        prop_assert_eq!(public::decode(text, "api_key", &key[..length]), Ok(id));
    }

    #[test]
    fn a_public_id_fails_with_a_typo_another_key_or_a_swapped_prefix(
        id in ids(), key: [u8; 16], place in 4..30_usize, typo in "[0-9a-hjkmnp-tv-z]",
    ) {
        let text = public::encode(id, "cus", &key).unwrap();
        let mistyped = [&text[..place], &typo, &text[place + 1..]].concat();
        let other_key = key.map(|byte| byte ^ 1);
        let mut results =
            vec![public::decode(&text, "cus", &other_key), public::decode(text.replacen("cus", "inv", 1), "inv", &key)];
        results.extend((mistyped != text).then(|| public::decode(mistyped, "cus", &key)));
        for result in results {
            prop_assert_eq!(result.map_err(|error| error.0.kind), Err(Kind::InvalidText));
        }
    }

    #[test]
    fn shortcodes_round_trip_without_padding(id in ids()) {
        let text = shortcode::encode(id).unwrap();
        prop_assert!(text == "A" || !text.starts_with('A'));
        prop_assert_eq!(shortcode::decode(text.as_bytes()), Ok(id));
    }

    #[test]
    fn encrypted_ids_round_trip(id in ids(), key: [u8; 32], length in prop_oneof![Just(16), Just(32)]) {
        let text = cipher::encrypt(id, &key[..length]).unwrap();
        prop_assert_eq!(text.len(), 11);
        prop_assert_eq!(cipher::decrypt(text.as_bytes(), &key[..length]), Ok(id));
    }
}
