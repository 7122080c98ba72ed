//! Finds where a query plainly reads the times of a column in another layout than the column's own.

use pgrx::pg_sys;
use shardid::{Error, Kind, Layout, otid};

use super::column::Column;
use super::function::{Call, LayoutArgument, Role};
use super::planning::{Planning, Source, StatementFlag};
use super::tree::{Node, Shape};
use crate::pg::report::{raise, warn};

/// A planning may come upon one call several times.
static WARNED: StatementFlag = StatementFlag::new();

pub fn layouts(planning: Planning) {
    // SAFETY: the planner owns the query until it ends.
    let query = unsafe { Node::new(planning.root.parse) };
    report(planning, query.descendants().find_map(|node| mistake(planning, node)));
}

/// The planner is about to inline this call, which leaves only numbers.
pub fn during(planning: Planning, call: Call) {
    report(planning, misread(planning, call.id(), call));
}

/// A query that only reads is never refused, since a restore runs those of materialized views.
fn report(planning: Planning, mistake: Option<Error>) {
    let Some(error) = mistake else { return };
    if planning.changes_rows() {
        raise(error.detail("The statement would change the wrong rows, or store wrong times."));
    } else if !WARNED.is_raised() {
        WARNED.raise();
        warn(error);
    }
}

/// In `id_time(column)`, or in a comparison of a column with `id_floor(…)`.
fn mistake(planning: Planning, node: Node) -> Option<Error> {
    match node.shape() {
        Shape::Call(..) => {
            Call::of(node, Role::Time).and_then(|call| misread(planning, call.id(), call))
        }
        // SAFETY: an operator's call is an expression.
        Shape::Operator(_, left, right)
            if unsafe { pg_sys::exprType(node.as_ptr()) } == pg_sys::BOOLOID =>
        {
            [(left, right), (right, left)]
                .into_iter()
                .find_map(|(id, floor)| misread(planning, id, Call::of(floor, Role::Floor)?))
        }
        _ => None,
    }
}

fn misread(planning: Planning, id: Node, call: Call) -> Option<Error> {
    let var = id.var()?;
    let Source::Table { oid, .. } = planning.source(var)? else { return None };
    let LayoutArgument::Known(used) = call.layout() else { return None };
    let column = Column::open(oid, var.column)?;
    let times = |layout: Layout| (layout.shard_bits() + layout.sequence_bits(), layout.epoch_ms());
    let own = column.layout(call.function).filter(|own| times(*own) != times(used))?;

    let name = call.function.name;
    let field = name.trim_start_matches("ot");
    let cure = if own == otid::LAYOUT && name != "id_during" {
        format!("ot{field}(...)")
    } else {
        format!("{field}(..., '{own}')")
    };
    let message = format!("{} has layout {own}, and {name} takes it for {used}", column.describe());
    Some(Error::new(Kind::InvalidParameter, message).hint(format!(
        "Write {cure}. If the column holds both layouts, set shardid.check_layouts to off."
    )))
}
