use std::ffi::CStr;

use pgrx::pg_extern;
use shardid::internal::{out_of_range, parse_layout, quote, trim, whole_number};
use shardid::{Error, Kind, Layout, Result};

use crate::counter::generate;
use crate::pg::report::or_raise;
use crate::pg::trigger::{Outcome, TriggerCall};

const USAGE: &str = "Write BEFORE INSERT ... FOR EACH ROW EXECUTE FUNCTION \
    next_id_trigger(id_column, source_column, shard_count [, layout]).";

/// Checked against the layout up front, or too high a count would fail only for some rows.
fn shard_count(typed: &CStr, layout: Layout) -> Result<i64> {
    let (typed, shards) = (typed.to_string_lossy(), layout.max_shard() + 1);
    whole_number(trim(&typed)).filter(|count| (1..=shards).contains(count)).ok_or_else(|| {
        out_of_range(
            "shard_count",
            quote(&typed),
            format!("This layout allows a whole number from 1 to {shards}."),
        )
        .hint(USAGE)
    })
}

#[pg_extern(sql = false)]
fn next_id_trigger<'fcx>(call: TriggerCall<'fcx>) -> Outcome {
    or_raise(|| {
        let row = call.0.ok_or_else(|| {
            Error::new(Kind::WrongTrigger, "next_id_trigger must fire before each inserted row")
                .hint(USAGE)
        })?;
        let (id_name, source_name, count, layout) = match row.arguments()[..] {
            [id, source, count] => (id, source, count, Layout::INSTAGRAM),
            [id, source, count, layout] => (id, source, count, parse_layout(layout.to_bytes())?),
            ref other => {
                let message =
                    format!("next_id_trigger needs 3 or 4 arguments and has {}", other.len());
                return Err(Error::new(Kind::InvalidParameter, message).hint(USAGE));
            }
        };
        let count = shard_count(count, layout)?;
        let (id, source) = (row.id_column(id_name)?, row.integer_column(source_name)?);
        // A row that is being restored or moved keeps its ID.
        if id.value.is_some() {
            return Ok(row.unchanged());
        }
        let source = source.value.ok_or_else(|| {
            Error::new(
                Kind::NullArgument,
                format!("column {} is null", quote(&source_name.to_string_lossy())),
            )
            .detail("The shard of the row's ID is taken from it.")
        })?;
        // Unlike %, this gives a shard for a negative number too, such as a hash.
        let shard = layout.shard(source.rem_euclid(count))?;
        Ok(row.with_id(id, generate::next_id(shard, layout)?))
    })
}
