//! Text comes in as bytes, which `text` and `bytea` store alike: it need not be UTF-8.

use pgrx::pg_extern;
use shardid::{base32, cipher, prefixed, public, shortcode};

use crate::pg::report::{or_raise, raise_in_private};

#[pg_extern(sql = false)]
fn id_to_public(id: i64, prefix: &[u8], key: &[u8]) -> String {
    public::encode(id, prefix, key).unwrap_or_else(|error| raise_in_private(error))
}

#[pg_extern(sql = false)]
fn id_from_public(text: &[u8], prefix: &[u8], key: &[u8]) -> i64 {
    public::decode(text, prefix, key).unwrap_or_else(|error| raise_in_private(error))
}

#[pg_extern(sql = false)]
fn id_to_base32(id: i64) -> String {
    or_raise(|| base32::encode(id))
}

#[pg_extern(sql = false)]
fn id_from_base32(text: &[u8]) -> i64 {
    or_raise(|| base32::decode(text))
}

#[pg_extern(sql = false)]
fn id_to_prefixed(id: i64, prefix: &[u8]) -> String {
    or_raise(|| prefixed::encode(id, prefix))
}

#[pg_extern(sql = false)]
fn id_from_prefixed(text: &[u8], prefix: &[u8]) -> i64 {
    or_raise(|| prefixed::decode(text, prefix))
}

#[pg_extern(sql = false)]
fn id_to_shortcode(id: i64) -> String {
    or_raise(|| shortcode::encode(id))
}

#[pg_extern(sql = false)]
fn id_from_shortcode(text: &[u8]) -> i64 {
    or_raise(|| shortcode::decode(text))
}

#[pg_extern(sql = false)]
fn id_encrypt(id: i64, key: &[u8]) -> String {
    cipher::encrypt(id, key).unwrap_or_else(|error| raise_in_private(error))
}

#[pg_extern(sql = false)]
fn id_decrypt(text: &[u8], key: &[u8]) -> i64 {
    cipher::decrypt(text, key).unwrap_or_else(|error| raise_in_private(error))
}
