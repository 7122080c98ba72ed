//! The two hooks. Each calls the hook that was there before it.

use std::cell::Cell;
use std::ffi::{c_char, c_int};

use pgrx::pg_guard;
use pgrx::pg_sys::{self, Oid, ParamListInfo, PlannedStmt, PlannerInfo, RelOptInfo};

use super::bounds::{Rewrite, Stage};
use super::planning::Planning;
use super::query::{Query, Scope};
use super::tree::Node;
use super::{build, check, screen, settings};
use crate::pg::local::BackendLocal;

static NEXT_PLANNER: BackendLocal<Cell<pg_sys::planner_hook_type>> =
    BackendLocal::new(Cell::new(None));
static NEXT_RELATION_INFO: BackendLocal<Cell<pg_sys::get_relation_info_hook_type>> =
    BackendLocal::new(Cell::new(None));

unsafe extern "C-unwind" {
    /// Without pgrx's guard, which would catch and rethrow every error of every planning.
    fn standard_planner(
        query: *mut pg_sys::Query,
        text: *const c_char,
        options: c_int,
        parameters: ParamListInfo,
    ) -> *mut PlannedStmt;
}

pub fn register() {
    // SAFETY: only this backend's one thread uses the hooks.
    unsafe {
        NEXT_PLANNER.set(pg_sys::planner_hook);
        pg_sys::planner_hook = Some(planner);
        NEXT_RELATION_INFO.set(pg_sys::get_relation_info_hook);
        pg_sys::get_relation_info_hook = Some(relation_info);
    }
}

unsafe extern "C-unwind" fn planner(
    query: *mut pg_sys::Query,
    text: *const c_char,
    options: c_int,
    parameters: ParamListInfo,
) -> *mut PlannedStmt {
    // SAFETY: the arguments are passed on. An error may jump over this frame, which has nothing to drop.
    unsafe {
        check::begin_planning();
        if Query::of(Node::new(query)).is_some_and(screen::may_concern_us) {
            before_planning(query, parameters);
        }
        NEXT_PLANNER.get().unwrap_or(standard_planner)(query, text, options, parameters)
    }
}

/// Runs before `id_floor` of a constant is folded, and with that lost.
#[inline(never)]
#[pg_guard]
unsafe extern "C-unwind" fn before_planning(query: *mut pg_sys::Query, parameters: ParamListInfo) {
    // SAFETY: the planner owns the query until it ends.
    let Some(query) = Query::of(unsafe { Node::new(query) }) else { return };
    for query in check::statement(query, parameters) {
        if settings::time_bounds() {
            Rewrite { scope: Scope::top(query), stage: Stage::Parsed }.query();
        }
    }
}

unsafe extern "C-unwind" fn relation_info(
    root: *mut PlannerInfo,
    table: Oid,
    has_children: bool,
    relation: *mut RelOptInfo,
) {
    // SAFETY: as in `planner`.
    unsafe {
        if let Some(next) = NEXT_RELATION_INFO.get() {
            next(root, table, has_children, relation);
        }
        // The mark is a dependency, and few plans have any.
        if (*root).glob.as_ref().is_some_and(|global| !global.invalItems.is_null()) {
            before_conditions_are_placed(root, relation);
        }
    }
}

/// The planner has pulled up the views and simplified the conditions. It hands those to the
/// relations once it has built all of them, and to a parent's children as it builds each.
#[inline(never)]
#[pg_guard]
unsafe extern "C-unwind" fn before_conditions_are_placed(
    root: *mut PlannerInfo,
    relation: *mut RelOptInfo,
) {
    // SAFETY: the planner passed both, and builds the relation at this moment.
    let (Some(planning), relation) = (unsafe { (Planning::of(root), &*relation) }) else { return };
    if !planning.is_marked() {
        return;
    }
    let rewrite =
        Rewrite { scope: Scope::top(planning.query), stage: Stage::Simplified(planning.root.glob) };
    if relation.reloptkind == pg_sys::RelOptKind::RELOPT_BASEREL && planning.is_at_first_table() {
        if planning.may_have_inlined() {
            check::layouts(planning.query, planning.parameters());
        }
        if settings::time_bounds() {
            rewrite.query();
        }
    } else if let Some(union) = planning.union_above(relation.relid as usize)
        && settings::time_bounds()
    {
        // SAFETY: the planner owns it, and has not yet copied its conditions for this arm.
        rewrite_for_arms(&rewrite, unsafe { &mut *union });
    }
}

/// A `UNION ALL` is no table, so with no table beside it, its arms are the first that the hook hears of.
fn rewrite_for_arms(rewrite: &Rewrite, union: &mut RelOptInfo) {
    // SAFETY: the list holds such nodes. Of each, the arms take only the clause and the flags, so a
    // copy with another clause will do. Others may hold the original.
    unsafe {
        let restrictions = Node::new(union.baserestrictinfo).items().map(|restriction| {
            let copy = restriction.copy();
            let clause = &raw mut (*copy.as_ptr::<pg_sys::RestrictInfo>()).clause;
            *clause = build::and(rewrite.conjunction(Node::new(*clause))).as_ptr();
            copy
        });
        union.baserestrictinfo = build::list(restrictions).as_ptr();
    }
}
