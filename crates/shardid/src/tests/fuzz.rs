//! Mutated text for every parser: none panics, what is read prints and reads back the same, and
//! each refusal is short ASCII that any database encoding can carry.

use std::fmt::Debug;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use crate::counter::shard_list::ShardList;
use crate::counter::token::Token;
use crate::error::{Error, Kind, Result};
use crate::layout::Layout;
use crate::text::{base32, cipher, layout, shortcode};

const PIECES: &str = "0|1|9|60|-|+|/|@|:|.|,| |\t|\0|T|z|UTC|_|%|\u{a0}|\u{feff}|\u{2013}|\u{2212}|\u{130}|\u{10ffff}|\
                      2147483648|4294967296|9223372036854775807|99999999999999999999";

fn mutate(text: &mut Vec<u8>, pieces: &[&str], random: &mut SmallRng) {
    let from = random.random_range(0..=text.len());
    let to = (from + random.random_range(0..3)).min(text.len());
    let with = match random.random_range(0..8) {
        0 => Vec::new(),
        1 => vec![random.random()],
        2 => text[random.random_range(0..=from)..to].repeat(random.random_range(1..12)),
        _ => pieces[random.random_range(0..pieces.len())].into(),
    };
    text.splice(from..to, with);
}

fn fuzz<T>(samples: &[&str], parse: impl Fn(&[u8]) -> Result<T>, check: impl Fn(T)) {
    let (mut random, mut accepted) = (SmallRng::seed_from_u64(1), 0);
    let pieces: Vec<&str> = PIECES.split('|').collect();
    for sample in samples.iter().cycle().take(20_000) {
        let mut text = sample.as_bytes().to_vec();
        (0..random.random_range(1..4)).for_each(|_| mutate(&mut text, &pieces, &mut random));
        match parse(&text) {
            Ok(value) => {
                accepted += 1;
                check(value);
            }
            Err(Error(report)) => {
                let words = report.message + &report.detail.unwrap();
                assert!(
                    words.len() < 1500 && words.bytes().all(|byte| matches!(byte, b' '..=b'~')),
                    "{words:?}"
                );
            }
        }
    }
    assert!(accepted > 20, "only {accepted} mutations were read");
}

fn fuzz_round_trip<T: Copy + Debug + PartialEq>(
    samples: &[&str],
    parse: fn(&[u8]) -> Result<T>,
    print: fn(T) -> String,
) {
    fuzz(samples, parse, |value| assert_eq!(parse(print(value).as_bytes()), Ok(value)));
}

#[test]
fn layouts() {
    let samples = [
        "js53",
        "41/13/10@2026-01-01",
        "48/0/16@1767225600000",
        "1/31/31@9999-12-31 23:59:59.999 +01:00",
    ];
    fuzz_round_trip(&samples, layout::parse, |layout: Layout| layout.to_string());
}

#[test]
fn tokens() {
    fuzz_round_trip(&[super::tokens::PINNED], Token::parse, |token| token.to_string());
}

#[test]
fn tokens_whose_checksum_is_right() {
    let parse = |body: &[u8]| {
        Token::parse(&[body, format!(".{:08x}", crc32fast::hash(body)).as_bytes()].concat())
    };
    fuzz(&["shardid1.5.1.1700000000000", "shardid1.0.1.0"], parse, |token| {
        assert_eq!(Token::parse(token.to_string().as_bytes()), Ok(token));
    });
}

#[test]
fn text_forms() {
    const KEY: &[u8] = &[7; 16];
    fuzz_round_trip(
        &["0C04Q2BR40003", "7zzz-zzzz-zzzzz"],
        |text| base32::decode(text),
        |id| base32::encode(id).unwrap(),
    );
    fuzz_round_trip(
        &["B3mr1-OlWMG", "H__________", "A"],
        |text| shortcode::decode(text),
        |id| shortcode::encode(id).unwrap(),
    );
    fuzz_round_trip(
        &["B3mr1-OlWMG"],
        |text| cipher::decrypt(text, KEY),
        |id| cipher::encrypt(id, KEY).unwrap(),
    );
}

#[test]
fn shard_lists() {
    let parse = |text: &[u8]| {
        let text = String::from_utf8_lossy(text).into_owned();
        let list = ShardList::parse(&text)
            .map_err(|cause| Error::new(Kind::InvalidText, "").detail(cause))?;
        Ok((text, list))
    };
    fuzz(&["0-1023, 4000", "5,3,1-2,", "all"], parse, |(text, list)| {
        for number in text.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty())
        {
            assert!(
                list.contains(crate::shard::Shard::new(number.parse().unwrap()).unwrap()),
                "{text}"
            );
        }
    });
}
