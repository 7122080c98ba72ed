//! `get_relation_info_hook`, which does its work only in a statement that asked the support function.

use std::cell::Cell;

use pgrx::pg_guard;
use pgrx::pg_sys::{self, Oid, PlannerInfo, RelOptInfo};

use super::planning::{Planning, StatementFlag};
use super::tree::Node;
use super::{bounds, build, check, settings};
use crate::pg::local::BackendLocal;

static NEXT: BackendLocal<Cell<pg_sys::get_relation_info_hook_type>> =
    BackendLocal::new(Cell::new(None));

/// Raised once the planner has met a call that reads or builds a time.
pub(super) static WANTED: StatementFlag = StatementFlag::new();

pub fn register() {
    // SAFETY: only this backend's one thread uses the hook.
    unsafe {
        NEXT.set(pg_sys::get_relation_info_hook);
        pg_sys::get_relation_info_hook = Some(relation_info);
    }
}

/// It has no guard, which would catch and rethrow each error of the hook that was there before.
unsafe extern "C-unwind" fn relation_info(
    root: *mut PlannerInfo,
    table: Oid,
    has_children: bool,
    relation: *mut RelOptInfo,
) {
    // SAFETY: the arguments are passed on. An error may jump over this frame, which has nothing to drop.
    unsafe {
        if let Some(next) = NEXT.get() {
            next(root, table, has_children, relation);
        }
        if WANTED.is_raised() {
            before_conditions_are_placed(root, relation);
        }
    }
}

/// The planner has pulled up the views and simplified the conditions. It hands those to the
/// relations once it has built all of them, and to a parent's children as it builds each.
#[pg_guard]
unsafe extern "C-unwind" fn before_conditions_are_placed(
    root: *mut PlannerInfo,
    relation: *mut RelOptInfo,
) {
    // SAFETY: the planner passed both, and builds the relation at this moment.
    let (Some(planning), relation) = (unsafe { (Planning::of(root), &*relation) }) else { return };
    if relation.reloptkind == pg_sys::RelOptKind::RELOPT_BASEREL && planning.is_at_first_table() {
        if settings::check_layouts() {
            check::layouts(planning);
        }
        if settings::time_bounds() {
            planning.replace_conditions(|all| build::list(bounds::rewrite(planning, all)));
        }
    } else if let Some(union) = planning.union_above(relation.relid as usize)
        && settings::time_bounds()
    {
        // SAFETY: the planner owns it, and has not yet copied its conditions for this arm.
        rewrite_for_arms(planning, unsafe { &mut *union });
    }
}

/// A `UNION ALL` is no table, so with no table beside it, its arms are the first that the hook hears of.
fn rewrite_for_arms(planning: Planning, union: &mut RelOptInfo) {
    // SAFETY: the list holds such nodes. Of each, the arms take only the clause and the flags, so a
    // copy with another clause will do. Others may hold the original.
    unsafe {
        let restrictions = Node::new(union.baserestrictinfo).items().map(|restriction| {
            let copy = restriction.copy();
            let clause = &raw mut (*copy.as_ptr::<pg_sys::RestrictInfo>()).clause;
            *clause = build::and(bounds::rewrite(planning, Node::new(*clause))).as_ptr();
            copy
        });
        union.baserestrictinfo = build::list(restrictions).as_ptr();
    }
}
