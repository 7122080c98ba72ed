//! What a fence allows.

use super::marks::reached;
use super::server::{Fence, Server};
use super::shared::Counter;
use crate::error::{Error, Kind, Result};
use crate::shard::Shard;

/// Refuses a fenced shard.
pub fn require_open<V: Server>(
    server: &V,
    shard: Shard,
    counter: &Counter<V::Word>,
) -> Result<Fence> {
    // A token is only given once the lease is revoked. Until then the shard may carry on, and so
    // does not queue behind a VACUUM FULL that is waiting for the table.
    let fence = match server.try_read_fence(shard)? {
        Some(fence) => fence,
        None if counter.lease().ceiling_ms > 0 => {
            reached("a shard carries on without reading its fence");
            Fence::default()
        }
        None => server.read_fence(shard)?,
    };
    if !fence.fenced {
        return Ok(fence);
    }
    reached("a fence refuses an ID");
    Err(Error::new(Kind::WrongState, format!("shard {shard} is fenced in this database"))
        .detail("It was given up with shardid.release.")
        .hint("Write to the server that adopted it, or take it back with shardid.adopt."))
}

/// Until the fence is committed, other backends renew their leases as before.
pub fn require_closed(server: &impl Server, shard: Shard) -> Result<()> {
    let fence = server.read_fence(shard)?;
    if fence.fenced && !fence.uncommitted {
        return Ok(());
    }
    Err(Error::new(Kind::WrongState, format!("shard {shard} has no committed fence"))
        .hint("Call shardid.release."))
}

/// For IDs that an adoption allowed. They are above its token, so another server that adopts the
/// token would repeat them, or has done so if the shard has come back since.
pub fn require_still_adopted(server: &impl Server, shard: Shard, generation: i64) -> Result<()> {
    let fence = server.read_fence(shard)?;
    if fence.fenced {
        reached("an adoption was undone");
    } else if fence.generation != generation {
        reached("an adoption was undone, and the shard has come back");
    } else {
        return Ok(());
    }
    Err(Error::new(Kind::WrongState, format!("the adoption of shard {shard} was undone"))
        .detail("This transaction took IDs of the shard while it was adopted.")
        .hint("Commit the shardid.adopt, and then take the IDs."))
}
