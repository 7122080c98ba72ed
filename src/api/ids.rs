use pgrx::{JsonB, pg_extern};
use serde::Serialize;
use shardid::internal::{iso, not_null};
use shardid::{Error, Kind, Layout, Parts, Result, backfill};

use crate::backend::{layouts, shard_id};
use crate::counter::generate;
use crate::pg::call::{IdLayout, IdParts, Previous, Time, WindowRow};
use crate::pg::report::or_raise;
use crate::pg::row_call::row_function;

#[inline(always)]
fn generate(shard_id: Option<i64>, layout: Layout) -> Result<i64> {
    generate::next_id(layout.shard(not_null("shard_id", shard_id)?)?, layout)
}

row_function!(next_id_wrapper, pg_finfo_next_id_wrapper, |arguments| {
    generate(arguments.bigint(0), Layout::INSTAGRAM)
});

row_function!(next_id_in_layout_wrapper, pg_finfo_next_id_in_layout_wrapper, |arguments| generate(
    arguments.bigint(0),
    not_null("layout", arguments.layout(1))?
));

row_function!(next_id_of_setting_wrapper, pg_finfo_next_id_of_setting_wrapper, |_| generate(
    Some(shard_id::get()?),
    Layout::INSTAGRAM
));

#[inline(always)]
fn time_of(id: Option<i64>, layout: Layout) -> Result<Option<i64>> {
    Ok(layouts::unix_ms(not_null("id", id)?, layout)?.map(|unix_ms| Time { unix_ms }.to_postgres()))
}

row_function!(id_time_wrapper, pg_finfo_id_time_wrapper, |arguments| {
    match layouts::of_database()? {
        Layout::INSTAGRAM => time_of(arguments.bigint(0), Layout::INSTAGRAM),
        layout => time_of(arguments.bigint(0), layout),
    }
});

row_function!(id_time_in_layout_wrapper, pg_finfo_id_time_in_layout_wrapper, |arguments| time_of(
    arguments.bigint(0),
    not_null("layout", arguments.layout(1))?
));

#[pg_extern(sql = false)]
fn current_shard() -> i64 {
    or_raise(shard_id::get)
}

#[pg_extern(sql = false)]
fn id_decode(id: i64, layout: IdLayout) -> IdParts {
    or_raise(|| Ok(IdParts(layouts::unix_ms(id, layout.0)?, layout.0.decode(id)?)))
}

#[pg_extern(sql = false)]
fn id_shard(id: i64, layout: IdLayout) -> i32 {
    or_raise(|| layout.0.decode(id)).shard
}

#[pg_extern(sql = false)]
fn id_sequence(id: i64, layout: IdLayout) -> i32 {
    or_raise(|| layout.0.decode(id)).sequence
}

#[pg_extern(sql = false)]
fn id_make(created_at: Time, shard_id: i64, sequence: i64, layout: IdLayout) -> i64 {
    or_raise(|| layout.0.make(created_at.unix_ms, shard_id, sequence))
}

#[pg_extern(sql = false)]
fn id_floor(created_at: Time, layout: IdLayout) -> i64 {
    layout.0.floor(created_at.unix_ms)
}

#[derive(Serialize)]
struct Decoded {
    /// A string, because JavaScript rounds numbers above 2^53.
    id: String,
    created_at: Option<String>,
    shard_id: i32,
    sequence: i32,
}

#[pg_extern(sql = false)]
fn id_json(id: i64, layout: IdLayout) -> JsonB {
    or_raise(|| {
        let Parts { shard, sequence, .. } = layout.0.decode(id)?;
        let created_at = layouts::unix_ms(id, layout.0)?.map(iso);
        let decoded = Decoded { id: id.to_string(), created_at, shard_id: shard, sequence };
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
