//! IDs for rows that already exist, from their timestamps.

use crate::counter::tick::Tick;
use crate::error::{Result, out_of_range};
use crate::layout::Layout;
use crate::time::iso;

/// The ID for a row of `unix_ms` that follows the row with ID `previous`. It counts as the live
/// generator does, with the row's time for a clock, so crowded milliseconds spill into the next.
pub fn next(previous: Option<i64>, unix_ms: i64, shard: i64, layout: Layout) -> Result<i64> {
    let first = layout.make(unix_ms, shard, 0)?;
    if unix_ms < layout.first_ms() {
        let allowed = format!("Numbers of before {} are old keys.", iso(layout.first_ms()));
        let error = out_of_range("created_at", iso(unix_ms), allowed);
        return Err(error.hint("Use a layout with an earlier epoch."));
    }
    let Some(previous) = previous else { return Ok(first) };
    let last = layout.decode(previous)?;
    let max_sequence = layout.max_sequence().min(Tick::MAX_NUMBER);
    let sequence = (i64::from(last.sequence) + 1) % (i64::from(max_sequence) + 1);
    let unix_ms = unix_ms.max(last.unix_ms);
    match layout.make(unix_ms, shard, sequence)? {
        id if id > previous => Ok(id),
        _ => layout.make(unix_ms + 1, shard, sequence),
    }
}
