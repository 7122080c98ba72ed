//! Prints the time, shard and sequence number of an ID: `cargo run 11637205501278089 instagram`.

use shardid::{Layout, Parts};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [id, layout] = arguments.as_slice() else { return Err("usage: decode ID LAYOUT".into()) };

    let layout: Layout = layout.parse()?;
    let Parts { unix_ms, shard, sequence } = layout.decode(id.parse()?)?;
    println!("{unix_ms} {shard} {sequence}");
    Ok(())
}
