//! The trigger that keeps a row in its parent's shard.

use std::ffi::CStr;

use pgrx::pg_extern;
use shardid::internal::{Shard, out_of_range, parse_layout, quote, trim, whole_number};
use shardid::{Error, Kind, Layout, Result};

use crate::counter::generate;
use crate::pg::report::or_raise;
use crate::pg::trigger::{Outcome, TriggerCall};

const USAGE: &str = "Write BEFORE INSERT ... FOR EACH ROW EXECUTE FUNCTION \
    next_id_parent_trigger(id_column, parent_column, default_shard [, layout]).";

/// Checked for every row, or a mistake would show only with the first old parent.
fn default_shard(typed: &CStr, layout: Layout) -> Result<Shard> {
    let typed = typed.to_string_lossy();
    whole_number(trim(&typed)).and_then(|number| layout.shard(number).ok()).ok_or_else(|| {
        let detail = format!("This layout allows a whole number from 0 to {}.", layout.max_shard());
        out_of_range("default_shard", quote(&typed), detail).hint(USAGE)
    })
}

fn in_the_way(column: &CStr) -> Error {
    let column = quote(&column.to_string_lossy());
    Error::new(
        Kind::WrongState,
        format!("the default of column {column} keeps a row from its parent's shard"),
    )
    .hint("The trigger fills only a null ID. Run ALTER TABLE ... ALTER COLUMN ... DROP DEFAULT.")
}

#[pg_extern(sql = false)]
fn next_id_parent_trigger<'fcx>(call: TriggerCall<'fcx>) -> Outcome {
    or_raise(|| {
        let row = call.0.ok_or_else(|| {
            let message = "next_id_parent_trigger must fire before each inserted row";
            Error::new(Kind::WrongTrigger, message).hint(USAGE)
        })?;
        let (id_name, parent_name, default, layout) = match row.arguments()[..] {
            [id, parent, default] => (id, parent, default, Layout::INSTAGRAM),
            [id, parent, default, layout] => {
                (id, parent, default, parse_layout(layout.to_bytes())?)
            }
            ref other => {
                let message = format!(
                    "next_id_parent_trigger needs 3 or 4 arguments and has {}",
                    other.len()
                );
                return Err(Error::new(Kind::InvalidParameter, message).hint(USAGE));
            }
        };
        let default = default_shard(default, layout)?;
        let (id, parent) = (row.id_column(id_name)?, row.integer_column(parent_name)?);
        let shard = match parent.value.filter(|parent| *parent >= layout.first_id()) {
            Some(parent) => layout.shard(layout.decode(parent)?.shard.into())?,
            None => default,
        };
        // A row that is being restored or moved keeps its ID. One from a default would lie apart from its parent.
        let is_apart = |given| {
            given >= layout.first_id() && layout.shard_field(given) != i64::from(shard.number())
        };
        match id.value {
            Some(given) if is_apart(given) && row.has_default(&id) => Err(in_the_way(id_name)),
            Some(_) => Ok(row.unchanged()),
            None => Ok(row.with_id(id, generate::next_id(shard, layout)?)),
        }
    })
}
