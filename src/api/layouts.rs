use std::ffi::{CStr, CString};

use pgrx::iter::{SetOfIterator, TableIterator};
use pgrx::{name, pg_extern};

use crate::logic::layout::{Layout, PRESETS};
use crate::logic::text;
use crate::server::call::Received;
use crate::server::report::or_raise;

#[pg_extern(sql = false)]
fn id_layout_in(typed: &CStr) -> Layout {
    or_raise(|| text::layout::parse(typed.to_bytes()))
}

#[pg_extern(sql = false)]
fn id_layout_out(layout: Layout) -> CString {
    CString::new(layout.to_string()).unwrap_or_default()
}

// The binary form is the text, as for an enum, so a driver's strings work in either mode.
#[pg_extern(sql = false)]
fn id_layout_recv(message: Received) -> Layout {
    or_raise(|| text::layout::parse(&message.0))
}

#[pg_extern(sql = false)]
fn id_layout_send(layout: Layout) -> Vec<u8> {
    layout.to_string().into_bytes()
}

#[pg_extern(sql = false)]
fn preset_names() -> SetOfIterator<'static, &'static str> {
    SetOfIterator::new(PRESETS.map(|(name, _)| name))
}

#[pg_extern(sql = false)]
fn layout_widths(
    layout: Layout,
) -> TableIterator<
    'static,
    (name!(time_bits, i32), name!(shard_bits, i32), name!(sequence_bits, i32), name!(max_id, i64)),
> {
    let [time, shard, sequence] =
        [layout.time_bits(), layout.shard_bits(), layout.sequence_bits()].map(u32::cast_signed);
    TableIterator::once((time, shard, sequence, layout.max_id()))
}
