//! `clients/vectors.jsonl` in the crate.

#[path = "../../../../clients/vectors.rs"]
mod file;

use crate::{Kind, Layout, base32, cipher, otid, prefixed, public, shortcode};

#[test]
fn the_crate_agrees() {
    file::assert_agrees(|call, arguments| {
        // In Rust an ID is a number already, so the standard library has the say on its digits.
        let takes_text = call.contains("_from_") || call == "id_decrypt";
        let number = match arguments[0].trim().parse::<i64>() {
            Ok(number) => number,
            Err(_) if takes_text => 0,
            Err(_) if arguments[0].parse::<i128>().is_ok() => return Err("22003".into()),
            Err(_) => return Err("22P02".into()),
        };
        in_the_crate(call, number, arguments).map_err(|error| match error.0.kind {
            Kind::InvalidText => "22P02".into(),
            Kind::NumberOutOfRange => "22003".into(),
            Kind::InvalidParameter => "22023".into(),
            other => format!("{other:?}"),
        })
    });
}

fn in_the_crate(call: &str, number: i64, arguments: &[&str]) -> crate::Result<String> {
    let (code, last) = (arguments[0], arguments[arguments.len() - 1]);
    let byte = |at| u8::from_str_radix(&last[at..at + 2], 16).unwrap();
    let key = || (0..last.len()).step_by(2).map(byte).collect::<Vec<_>>();
    let layout = || arguments.get(1).map_or(Ok(Layout::INSTAGRAM), |text| text.parse());
    Ok(match call {
        "id_decode" => {
            let (parts, time) = (layout()?.decode(number)?, layout()?.unix_ms(number)?);
            format!("[{}, {}, {}]", serde_json::json!(time), parts.shard, parts.sequence)
        }
        "id_floor" => layout()?.floor(number).to_string(),
        "otid_time" => otid::unix_ms(number)?.to_string(),
        "id_to_base32" => base32::encode(number)?,
        "id_from_base32" => base32::decode(code)?.to_string(),
        "id_to_prefixed" => prefixed::encode(number, last)?,
        "id_from_prefixed" => prefixed::decode(code, last)?.to_string(),
        "id_to_shortcode" => shortcode::encode(number)?,
        "id_from_shortcode" => shortcode::decode(code)?.to_string(),
        "id_encrypt" => cipher::encrypt(number, &key())?,
        "id_decrypt" => cipher::decrypt(code, &key())?.to_string(),
        "id_to_public" => public::encode(number, arguments[1], &key())?,
        "id_from_public" => public::decode(code, arguments[1], &key())?.to_string(),
        _ => panic!("no such function: {call}"),
    })
}
