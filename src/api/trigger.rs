//! The two triggers that fill a row's ID, for a shard that another column gives.

use std::ffi::CStr;

use pgrx::pg_extern;
use shardid::internal::{out_of_range, parse_layout, quote, trim, whole_number};
use shardid::{Error, Kind, Layout, Result};

use crate::counter::generate;
use crate::pg::report::or_raise;
use crate::pg::trigger::{Outcome, TriggerCall};

#[pg_extern(sql = false)]
fn next_id_trigger<'fcx>(call: TriggerCall<'fcx>) -> Outcome {
    or_raise(|| BY_REMAINDER.fill_id(call))
}

#[pg_extern(sql = false)]
fn next_id_parent_trigger<'fcx>(call: TriggerCall<'fcx>) -> Outcome {
    or_raise(|| BY_PARENT.fill_id(call))
}

/// How a trigger finds the shard from its second column and its third argument, a number.
struct Rule {
    trigger: &'static str,
    column: &'static str,
    number: &'static str,
    lowest_number: i64,
    shard: fn(Option<i64>, i64, Layout) -> Result<Option<i64>>,
}

const BY_REMAINDER: Rule = Rule {
    trigger: "next_id_trigger",
    column: "source_column",
    number: "shard_count",
    lowest_number: 1,
    // Unlike %, this gives a shard for a negative number too, such as a hash.
    shard: |source, count, _| Ok(source.map(|source| source.rem_euclid(count))),
};

const BY_PARENT: Rule = Rule {
    trigger: "next_id_parent_trigger",
    column: "parent_column",
    number: "default_shard",
    lowest_number: 0,
    shard: |parent, default, layout| match parent.filter(|parent| *parent >= layout.first_id()) {
        Some(parent) => Ok(Some(layout.decode(parent)?.shard.into())),
        None => Ok(Some(default)),
    },
};

impl Rule {
    fn fill_id(&self, call: TriggerCall<'_>) -> Result<Outcome> {
        let row = call.0.ok_or_else(|| {
            let message = format!("{} must fire before each inserted row", self.trigger);
            Error::new(Kind::WrongTrigger, message).hint(self.usage())
        })?;
        let (id_name, source_name, number, layout) = match row.arguments()[..] {
            [id, source, number] => (id, source, number, Layout::INSTAGRAM),
            [id, source, number, layout] => (id, source, number, parse_layout(layout.to_bytes())?),
            ref other => {
                let message =
                    format!("{} needs 3 or 4 arguments and has {}", self.trigger, other.len());
                return Err(Error::new(Kind::InvalidParameter, message).hint(self.usage()));
            }
        };
        let number = self.read_number(number, layout)?;
        let (id, source) = (row.id_column(id_name)?, row.integer_column(source_name)?);
        let is_outside =
            |given, shard| given >= layout.first_id() && layout.shard_field(given) != shard;
        match (id.value, (self.shard)(source.value, number, layout)?) {
            (Some(given), Some(shard)) if is_outside(given, shard) && row.has_default(&id) => {
                Err(default_in_the_way(id_name, shard))
            }
            // A row that is being restored or moved keeps its ID.
            (Some(_), _) => Ok(row.unchanged()),
            (None, Some(shard)) => {
                Ok(row.with_id(id, generate::next_id(layout.shard(shard)?, layout)?))
            }
            (None, None) => Err(null_source(source_name)),
        }
    }

    /// Checked for every row, or a mistake would show only for some.
    fn read_number(&self, typed: &CStr, layout: Layout) -> Result<i64> {
        let typed = typed.to_string_lossy();
        let (low, high) = (self.lowest_number, layout.max_shard() + self.lowest_number);
        whole_number(trim(&typed)).filter(|number| (low..=high).contains(number)).ok_or_else(|| {
            let detail = format!("This layout allows a whole number from {low} to {high}.");
            out_of_range(self.number, quote(&typed), detail).hint(self.usage())
        })
    }

    fn usage(&self) -> String {
        let Self { trigger, column, number, .. } = self;
        format!(
            "Write BEFORE INSERT ... FOR EACH ROW EXECUTE FUNCTION {trigger}(id_column, {column}, {number} [, layout])."
        )
    }
}

fn default_in_the_way(column: &CStr, shard: i64) -> Error {
    let column = quote(&column.to_string_lossy());
    Error::new(
        Kind::WrongState,
        format!("the default of column {column} keeps a row from shard {shard}"),
    )
    .hint("The trigger fills only a null ID. Run ALTER TABLE ... ALTER COLUMN ... DROP DEFAULT.")
}

fn null_source(column: &CStr) -> Error {
    Error::new(Kind::NullArgument, format!("column {} is null", quote(&column.to_string_lossy())))
        .detail("The shard of the row's ID is taken from it.")
}
