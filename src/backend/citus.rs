//! On Citus any node may fill a column's default, so each makes IDs in the shard of its own number.
//!
//! That is its group's: 0 for the coordinator, never given to a second worker, and shared only with
//! the node's standbys, which have its counters too.

use std::cell::Cell;
use std::ffi::c_int;

use pgrx::pg_guard;
use pgrx::pg_sys::{self, Datum, SysCacheIdentifier};
use shardid::internal::Shard;
use shardid::{Error, Kind, Result};

use super::cache;
use crate::pg::citus::{self, COORDINATOR};
use crate::pg::local::BackendLocal;

#[derive(Clone, Copy)]
enum Node {
    WithoutCitus,
    /// A coordinator that has no workers.
    Alone,
    Numbered(i32),
    /// A worker that is sent no metadata. Its catalogs take it for a coordinator.
    Unnumbered,
}

/// With the cache's `era` in which it was read.
static NODE: BackendLocal<Cell<Option<(u64, Node)>>> = BackendLocal::new(Cell::new(None));

/// `CREATE EXTENSION citus` changes no table that a backend could be watching, but it makes a schema.
pub fn register() {
    #[pg_guard]
    extern "C-unwind" fn on_schema_change(_argument: Datum, _cache: c_int, _hash: u32) {
        if let Some((_, Node::WithoutCitus)) = NODE.get() {
            cache::forget_checks();
        }
    }

    if citus::is_loaded() {
        let schemas = SysCacheIdentifier::NAMESPACEOID as c_int;
        // SAFETY: the callback lives as long as the library, which is never unloaded.
        unsafe {
            pg_sys::CacheRegisterSyscacheCallback(schemas, Some(on_schema_change), Datum::null())
        };
    }
}

fn node() -> Node {
    let era = cache::era();
    match NODE.get() {
        Some((read_in, node)) if read_in == era => node,
        _ => {
            let node = read_node().unwrap_or(Node::WithoutCitus);
            NODE.set(Some((era, node)));
            node
        }
    }
}

#[cold]
fn read_node() -> Option<Node> {
    let own = *citus::numbers(c"pg_dist_local_group", c"groupid", cache::watch)?.first()?;
    let all = citus::numbers(c"pg_dist_node", c"groupid", cache::watch)?;
    Some(if own != COORDINATOR || all.iter().any(|group| *group != COORDINATOR) {
        Node::Numbered(own)
    } else if all.is_empty() && citus::serves_a_node() {
        Node::Unnumbered
    } else {
        Node::Alone
    })
}

pub fn own_shard() -> Option<i64> {
    match node() {
        Node::Alone => Some(COORDINATOR.into()),
        Node::Numbered(number) => Some(number.into()),
        Node::WithoutCitus | Node::Unnumbered => None,
    }
}

/// Refuses a shard that another node may use.
pub fn require_own(shard: Shard) -> Result<()> {
    let (detail, hint) = match node() {
        Node::WithoutCitus | Node::Alone => return Ok(()),
        Node::Numbered(number) if number == shard.number() => return Ok(()),
        Node::Numbered(number) => (
            format!("This node's own shard is {number}."),
            "Write next_id(), or next_id(shardid.current_shard(), layout), and leave shardid.shard_id unset.",
        ),
        Node::Unnumbered => (
            "This worker has no metadata, and so no number.".into(),
            "Run SELECT start_metadata_sync_to_all_nodes() on the coordinator.",
        ),
    };
    let message = format!("another Citus node may make IDs for shard {shard}");
    Err(Error::new(Kind::WrongState, message).detail(detail).hint(hint))
}
