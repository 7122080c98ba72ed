//! The rows of `shardid.status`.

use pgrx::iter::TableIterator;
use pgrx::{name, pg_extern};
use shardid::counter::admin::Reading;
use shardid::counter::key::CounterKey;
use shardid::internal::Shard;

use crate::backend::{settings, shard_list};
use crate::counter::admin;
use crate::pg::report::or_raise;

/// The lead, whether the clock is behind, and whether the shard is listed.
fn judge(key: CounterKey, reading: &Reading) -> (i64, bool, bool) {
    (
        (reading.counter_ms - reading.now_ms).max(0),
        settings::policy().is_clock_behind(reading.counter_ms, reading.now_ms),
        key.shard().is_none_or(shard_list::is_listed),
    )
}

#[pg_extern(sql = false)]
#[allow(clippy::type_complexity, reason = "pgrx reads the columns from the signature")]
fn read_counters() -> TableIterator<
    'static,
    (
        name!(shard_id, Option<i32>),
        name!(counter_ms, i64),
        name!(ceiling_ms, i64),
        name!(lead_ms, i64),
        name!(clock_behind, bool),
        name!(listed, bool),
        name!(fenced, Option<bool>),
        name!(generation, Option<i64>),
    ),
> {
    TableIterator::new(or_raise(admin::read_all).into_iter().map(|(key, reading, fence)| {
        let (lead_ms, clock_behind, listed) = judge(key, &reading);
        let (fenced, generation) = fence.map(|fence| (fence.fenced, fence.generation)).unzip();
        let Reading { counter_ms, ceiling_ms, .. } = reading;
        let shard = key.shard().map(Shard::number);
        (shard, counter_ms, ceiling_ms, lead_ms, clock_behind, listed, fenced, generation)
    }))
}
