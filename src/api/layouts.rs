use std::ffi::{CStr, CString};

use pgrx::iter::{SetOfIterator, TableIterator};
use pgrx::{name, pg_extern};
use shardid::PRESETS;
use shardid::internal::parse_layout;

use crate::backend::layouts;
use crate::pg::call::{IdLayout, Received, Time};
use crate::pg::report::or_raise;

#[pg_extern(sql = false)]
fn id_layout_in(typed: &CStr) -> IdLayout {
    IdLayout(or_raise(|| parse_layout(typed.to_bytes())))
}

#[pg_extern(sql = false)]
fn id_layout_out(layout: IdLayout) -> CString {
    CString::new(layout.0.to_string()).unwrap_or_default()
}

// The binary form is the text, as for an enum, so a driver's strings work in either mode.
#[pg_extern(sql = false)]
fn id_layout_recv(message: Received) -> IdLayout {
    IdLayout(or_raise(|| parse_layout(&message.0)))
}

#[pg_extern(sql = false)]
fn id_layout_send(layout: IdLayout) -> Vec<u8> {
    layout.0.to_string().into_bytes()
}

#[pg_extern(sql = false)]
fn database_layout() -> IdLayout {
    IdLayout(or_raise(layouts::of_database))
}

#[pg_extern(sql = false)]
fn preset_names() -> SetOfIterator<'static, &'static str> {
    SetOfIterator::new(PRESETS.map(|(name, _)| name))
}

#[pg_extern(sql = false)]
#[allow(clippy::type_complexity, reason = "pgrx reads the columns from the signature")]
fn layout_fields(
    layout: IdLayout,
) -> TableIterator<
    'static,
    (
        name!(time_bits, i32),
        name!(shard_bits, i32),
        name!(sequence_bits, i32),
        name!(max_id, i64),
        name!(epoch, Time),
        name!(last_time, Time),
    ),
> {
    let layout = layout.0;
    let [time, shard, sequence] =
        [layout.time_bits(), layout.shard_bits(), layout.sequence_bits()].map(u32::cast_signed);
    let [epoch, last_time] = [layout.epoch_ms(), layout.last_ms()].map(|unix_ms| Time { unix_ms });
    TableIterator::once((time, shard, sequence, layout.max_id(), epoch, last_time))
}
