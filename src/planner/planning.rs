//! The planner's state for one level of a query.

use std::cell::Cell;

use pgrx::pg_sys::{self, Oid, SysCacheIdentifier};

use super::query::Query;
use super::tree::Node;
use crate::pg::local::BackendLocal;

/// How a plan's dependencies name our support function.
static MARK: BackendLocal<Cell<u32>> = BackendLocal::new(Cell::new(0));

/// Like a `Node`, it lives until the planning ends.
#[derive(Clone, Copy)]
pub struct Planning<'a> {
    pub root: &'a pg_sys::PlannerInfo,
    pub query: Query,
}

impl Planning<'_> {
    /// `None` where a lone expression is planned, such as a default.
    ///
    /// # Safety
    /// `root` is null, or what the planner passed to the running hook or support function.
    pub unsafe fn of(root: *mut pg_sys::PlannerInfo) -> Option<Self> {
        // SAFETY: the caller vouches for it.
        unsafe {
            let root = root.as_ref().filter(|root| !root.glob.is_null())?;
            Some(Self { root, query: Query::of(Node::new(root.parse))? })
        }
    }

    pub fn outermost(self) -> Self {
        // SAFETY: an outer level outlives this one.
        unsafe { Self::of(self.root.parent_root) }.map_or(self, Self::outermost)
    }

    pub fn parameters(self) -> pg_sys::ParamListInfo {
        // SAFETY: `of` checked the pointer.
        unsafe { (*self.root.glob).boundParams }
    }

    fn dependencies(self) -> impl Iterator<Item = u32> {
        // SAFETY: `of` checked the pointer, and that is what the list holds.
        unsafe { Node::new((*self.root.glob).invalItems) }
            .items()
            .map(|item| unsafe { (*item.as_ptr::<pg_sys::PlanInvalItem>()).hashValue })
    }

    /// Notes that the statement calls one of our functions. As a dependency of the plan, the note
    /// ends with the planning, whether that nests or fails.
    pub fn mark(self, function: Oid) {
        // SAFETY: catalog lookups, and the root is the planner's own.
        unsafe {
            let (support, none) = (pg_sys::get_func_support(function), pg_sys::Datum::from(0));
            let cache = SysCacheIdentifier::PROCOID as i32;
            MARK.set(pg_sys::GetSysCacheHashValue(cache, support.into(), none, none, none));
            if !self.is_marked() {
                let root = std::ptr::from_ref(self.root).cast_mut();
                pg_sys::record_plan_function_dependency(root, support);
            }
        }
    }

    pub fn is_marked(self) -> bool {
        self.dependencies().any(|dependency| dependency == MARK.get())
    }

    /// The planner notes each SQL function whose body it puts in place of a call.
    pub fn may_have_inlined(self) -> bool {
        self.dependencies().any(|dependency| dependency != MARK.get())
    }

    /// Whether the planner has yet to finish with its first table at this level.
    pub fn is_at_first_table(self) -> bool {
        // SAFETY: the array has that many places, each null until its relation is built.
        unsafe {
            (0..self.root.simple_rel_array_size as usize)
                .filter_map(|place| (*self.root.simple_rel_array.add(place)).as_ref())
                .all(|built| built.rtekind != pg_sys::RTEKind::RTE_RELATION)
        }
    }

    /// The `UNION ALL` that this place of the range table is an arm of.
    pub fn union_above(self, place: usize) -> Option<*mut pg_sys::RelOptInfo> {
        // SAFETY: the arrays have a place for each entry, and a parent is built before its children.
        unsafe {
            let links = self.root.append_rel_array;
            let link = (!links.is_null()).then(|| (*links.add(place)).as_ref())??;
            let parent = *self.root.simple_rel_array.add(link.parent_relid as usize);
            (parent.as_ref()?.rtekind == pg_sys::RTEKind::RTE_SUBQUERY).then_some(parent)
        }
    }
}
