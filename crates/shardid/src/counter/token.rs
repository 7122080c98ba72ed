//! The token that carries a shard to its next server: `shardid1.<shard>.<generation>.<ceiling>.<crc32>`.

use std::fmt;

use super::tick::Tick;
use crate::error::Result;
use crate::shard::Shard;
use crate::text::input::{Input, whole_number};

const FORMAT: &str = "shardid1";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub shard: Shard,
    /// Grows with each hand-off of the shard.
    pub generation: i64,
    /// Above every tick that the shard has issued.
    pub ceiling_ms: i64,
}

fn checksum(body: &str) -> String {
    format!("{:08x}", crc32fast::hash(body.as_bytes()))
}

impl Token {
    pub fn parse(text: &[u8]) -> Result<Self> {
        let input = Input::new("hand-off token", text)?;
        Self::read(&input.text().to_ascii_lowercase()).map_err(|cause| {
            input
                .invalid(cause)
                .hint("Call shardid.release again on the old server: it returns the same token.")
        })
    }

    fn read(text: &str) -> std::result::Result<Self, String> {
        if text.split('.').next() != Some(FORMAT) {
            return Err(format!(
                "It does not begin with \"{FORMAT}.\": it is no token, or one from a later release."
            ));
        }
        let body = text
            .rsplit_once('.')
            .filter(|(body, sum)| checksum(body) == *sum)
            .map(|(body, _)| body);
        let body = body.ok_or("It is damaged: its checksum does not match.")?;
        let fields: Option<Vec<i64>> = body.split('.').skip(1).map(whole_number).collect();
        match fields.as_deref() {
            Some(&[shard, generation @ 1..=i64::MAX, ceiling_ms @ 0..=Tick::END_MS]) => {
                Shard::new(shard).map(|shard| Self { shard, generation, ceiling_ms })
            }
            _ => None,
        }
        .ok_or_else(|| "Its fields are not a shard, a generation and a time.".into())
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let body = format!("{FORMAT}.{}.{}.{}", self.shard, self.generation, self.ceiling_ms);
        write!(f, "{body}.{}", checksum(&body))
    }
}
