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
fn layout_widths(
    layout: IdLayout,
) -> TableIterator<
    'static,
    (name!(time_bits, i32), name!(shard_bits, i32), name!(sequence_bits, i32), name!(max_id, i64)),
> {
    let [time, shard, sequence] =
        [layout.0.time_bits(), layout.0.shard_bits(), layout.0.sequence_bits()]
            .map(u32::cast_signed);
    TableIterator::once((time, shard, sequence, layout.0.max_id()))
}

#[pg_extern(sql = false)]
fn layout_times(
    layout: IdLayout,
) -> TableIterator<'static, (name!(epoch, Time), name!(last_time, Time))> {
    let [epoch, last] = [layout.0.epoch_ms(), layout.0.last_ms()].map(|unix_ms| Time { unix_ms });
    TableIterator::once((epoch, last))
}
