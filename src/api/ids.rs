use pgrx::{JsonB, pg_extern};
use serde::Serialize;

use crate::logic::backfill;
use crate::logic::error::{Error, Kind, Result, not_null};
use crate::logic::layout::{Layout, Parts};
use crate::logic::time::iso;
use crate::server::call::{Previous, Time, WindowRow};
use crate::server::hot_call::{Gate, hot_function};
use crate::server::report::or_raise;
use crate::server::{generator, settings};

#[inline(always)]
fn generate(shard_id: Option<i64>, layout: Layout) -> Result<i64> {
    generator::next_id(layout.shard(not_null("shard_id", shard_id)?)?, layout)
}

hot_function!(next_id_wrapper, pg_finfo_next_id_wrapper, Gate::Issuing, |arguments| {
    generate(arguments.bigint(0), Layout::INSTAGRAM)
});

hot_function!(
    next_id_in_layout_wrapper,
    pg_finfo_next_id_in_layout_wrapper,
    Gate::Issuing,
    |arguments| generate(arguments.bigint(0), not_null("layout", arguments.layout(1))?)
);

hot_function!(
    next_id_of_setting_wrapper,
    pg_finfo_next_id_of_setting_wrapper,
    Gate::Issuing,
    |_| generate(Some(settings::shard_id()?), Layout::INSTAGRAM)
);

#[inline(always)]
fn time_of(id: Option<i64>, layout: Layout) -> Result<i64> {
    Ok(Time { unix_ms: layout.decode(not_null("id", id)?)?.unix_ms }.to_postgres())
}

hot_function!(id_time_wrapper, pg_finfo_id_time_wrapper, Gate::None, |arguments| {
    time_of(arguments.bigint(0), Layout::INSTAGRAM)
});

hot_function!(
    id_time_in_layout_wrapper,
    pg_finfo_id_time_in_layout_wrapper,
    Gate::None,
    |arguments| time_of(arguments.bigint(0), not_null("layout", arguments.layout(1))?)
);

#[pg_extern(sql = false)]
fn current_shard() -> i64 {
    or_raise(settings::shard_id)
}

#[pg_extern(sql = false)]
fn id_decode(id: i64, layout: Layout) -> Parts {
    or_raise(|| layout.decode(id))
}

#[pg_extern(sql = false)]
fn id_shard(id: i64, layout: Layout) -> i32 {
    or_raise(|| layout.decode(id)).shard
}

#[pg_extern(sql = false)]
fn id_sequence(id: i64, layout: Layout) -> i32 {
    or_raise(|| layout.decode(id)).sequence
}

#[pg_extern(sql = false)]
fn id_make(created_at: Time, shard_id: i64, sequence: i64, layout: Layout) -> i64 {
    or_raise(|| layout.make(created_at.unix_ms, shard_id, sequence))
}

#[pg_extern(sql = false)]
fn id_floor(created_at: Time, layout: Layout) -> i64 {
    layout.floor(created_at.unix_ms)
}

#[derive(Serialize)]
struct Decoded {
    /// A string, because JavaScript rounds numbers above 2^53.
    id: String,
    created_at: String,
    shard_id: i32,
    sequence: i32,
}

#[pg_extern(sql = false)]
fn id_json(id: i64, layout: Layout) -> JsonB {
    or_raise(|| {
        let Parts { unix_ms, shard, sequence } = layout.decode(id)?;
        let decoded =
            Decoded { id: id.to_string(), created_at: iso(unix_ms), shard_id: shard, sequence };
        serde_json::to_value(decoded)
            .map(JsonB)
            .map_err(|cause| Error::new(Kind::InvalidParameter, cause.to_string()))
    })
}

#[pg_extern(sql = false)]
fn id_backfill<'fcx>(row: WindowRow<'fcx>) -> i64 {
    or_raise(|| {
        let id = backfill::next(
            row.previous.exists.then_some(row.previous.id),
            not_null("created_at", row.created_at)?.unix_ms,
            not_null("shard_id", row.shard_id)?,
            not_null("layout", row.layout)?,
        )?;
        *row.previous = Previous { exists: true, id };
        Ok(id)
    })
}
