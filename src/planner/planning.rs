//! The planner's state for one level of a query.

use std::cell::Cell;

use pgrx::pg_sys::{self, CmdType, NodeTag, Oid, RTEKind};

use super::tree::{Node, Var};
use crate::pg::local::BackendLocal;

/// A flag that falls when the client's statement ends, however it ends. Plannings nest, so no one
/// planning could lower it.
pub struct StatementFlag(BackendLocal<Cell<Option<pg_sys::TimestampTz>>>);

impl StatementFlag {
    pub const fn new() -> Self {
        Self(BackendLocal::new(Cell::new(None)))
    }

    fn statement() -> pg_sys::TimestampTz {
        // SAFETY: it only reads a variable.
        unsafe { pg_sys::GetCurrentStatementStartTimestamp() }
    }

    pub fn raise(&self) {
        self.0.set(Some(Self::statement()));
    }

    pub fn is_raised(&self) -> bool {
        self.0.get().is_some_and(|raised_in| raised_in == Self::statement())
    }
}

/// An entry of a range table.
pub enum Source {
    Table { oid: Oid, has_children: bool },
    UnionAll,
}

/// Like a `Node`, it lives until the planning ends.
#[derive(Clone, Copy)]
pub struct Planning<'a> {
    pub root: &'a pg_sys::PlannerInfo,
    query: &'a pg_sys::Query,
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
            Some(Self { root, query: root.parse.as_ref()? })
        }
    }

    /// Whether this level, or one around it, is an `UPDATE`, a `DELETE` or a `MERGE`.
    pub fn changes_rows(self) -> bool {
        // SAFETY: an outer level outlives this one.
        std::iter::successors(Some(self), |level| unsafe { Self::of(level.root.parent_root) }).any(
            |level| !matches!(level.query.commandType, CmdType::CMD_SELECT | CmdType::CMD_INSERT),
        )
    }

    /// What a column of this level comes from.
    pub fn source(self, var: Var) -> Option<Source> {
        let place = var.source.checked_sub(1).filter(|_| var.levels_up == 0)?;
        // SAFETY: the range table holds such entries.
        let entry = unsafe {
            Node::new(self.query.rtable).item(place).as_ptr::<pg_sys::RangeTblEntry>().as_ref()?
        };
        match entry.rtekind {
            RTEKind::RTE_RELATION => {
                Some(Source::Table { oid: entry.relid, has_children: entry.inh })
            }
            RTEKind::RTE_SUBQUERY if entry.inh => Some(Source::UnionAll),
            _ => None,
        }
    }

    /// Replaces each list of conditions: of a `WHERE`, an `ON` or a policy.
    pub fn replace_conditions(self, replace: impl Fn(Node) -> Node) {
        // SAFETY: the planner owns this query, each list holds what it is read as, and each arm reads
        // the struct that the tag names.
        unsafe {
            let replace = |list: *mut *mut pg_sys::Node| *list = replace(Node::new(*list)).as_ptr();
            let mut joins = vec![Node::new(self.query.jointree)];
            while let Some(node) = joins.pop() {
                if node.tag() == NodeTag::T_FromExpr {
                    let from = node.as_ptr::<pg_sys::FromExpr>();
                    joins.extend(Node::new((*from).fromlist).items());
                    replace(&raw mut (*from).quals);
                } else if node.tag() == NodeTag::T_JoinExpr {
                    let join = node.as_ptr::<pg_sys::JoinExpr>();
                    joins.extend([Node::new((*join).larg), Node::new((*join).rarg)]);
                    // A full join reads every row anyway, and fails on conditions that it cannot merge.
                    if (*join).jointype != pg_sys::JoinType::JOIN_FULL {
                        replace(&raw mut (*join).quals);
                    }
                }
            }
            for entry in Node::new(self.query.rtable).items() {
                let policies = (*entry.as_ptr::<pg_sys::RangeTblEntry>()).securityQuals;
                for level in 0..Node::new(policies).items().count() {
                    replace((*policies).elements.add(level).cast());
                }
            }
        }
    }

    /// Whether the planner has yet to finish with its first table at this level.
    pub fn is_at_first_table(self) -> bool {
        // SAFETY: the array has that many places, each null until its relation is built.
        unsafe {
            (0..self.root.simple_rel_array_size as usize)
                .filter_map(|place| (*self.root.simple_rel_array.add(place)).as_ref())
                .all(|built| built.rtekind != RTEKind::RTE_RELATION)
        }
    }

    /// The `UNION ALL` that this place of the range table is an arm of.
    pub fn union_above(self, place: usize) -> Option<*mut pg_sys::RelOptInfo> {
        // SAFETY: the arrays have a place for each entry, and a parent is built before its children.
        unsafe {
            let links = self.root.append_rel_array;
            let link = (!links.is_null()).then(|| (*links.add(place)).as_ref())??;
            let parent = *self.root.simple_rel_array.add(link.parent_relid as usize);
            (parent.as_ref()?.rtekind == RTEKind::RTE_SUBQUERY).then_some(parent)
        }
    }
}
