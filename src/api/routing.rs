use pgrx::pg_extern;
use shardid::Layout;

use crate::pg::call::hash_bigint;

/// The seed that hash partitioning passes, from `catalog/partition.h`.
const HASH_PARTITION_SEED: i64 = 0x7A5B_2236_7996_DCFD;
/// What `hash_combine64` adds to the hash of a one-column key.
const HASH_COMBINE_OFFSET: i64 = 0x49A0_F4DD_15E5_A8E3;

/// For partitioning, the hash that comes out of `hash_combine64` as the shard itself. Both
/// constants decide where stored rows lie, so PostgreSQL cannot change them either.
#[pg_extern(sql = false)]
fn shard_hash(id: i64, seed: i64) -> i64 {
    if seed == HASH_PARTITION_SEED {
        Layout::INSTAGRAM.shard_field(id) - HASH_COMBINE_OFFSET
    } else {
        hash_bigint(id, seed)
    }
}

#[pg_extern(sql = false)]
fn shard_hash_integer(id: i32, seed: i64) -> i64 {
    shard_hash(id.into(), seed)
}

#[pg_extern(sql = false)]
fn shard_hash_smallint(id: i16, seed: i64) -> i64 {
    shard_hash(id.into(), seed)
}
