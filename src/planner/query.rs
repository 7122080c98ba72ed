//! The parts of a query, and the table's column behind a `Var`.

use pgrx::pg_sys::{self, CmdType, NodeTag, Oid, RTEKind};

use super::tree::{Node, Shape, Var};

/// Like a `Node`, it lives until the planning ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Query(*mut pg_sys::Query);

/// An entry of a range table.
#[derive(Clone, Copy)]
pub enum Source {
    Table {
        oid: Oid,
        has_children: bool,
    },
    /// `union_all` is for one that the planner has turned into the parent of its arms.
    Subquery {
        query: Query,
        barrier: bool,
        union_all: bool,
    },
    /// A query of the `WITH` list that many levels up.
    With {
        query: Query,
        levels_up: usize,
    },
    /// A join or a grouping, with the expression that each of its columns stands for.
    Aliases(Node),
    /// A call in `FROM`.
    Function(Node),
    Other,
}

/// What a part of a query is for.
#[derive(Clone, Copy)]
pub enum Part {
    Condition,
    From,
    With,
    Output,
}

impl Query {
    #[inline]
    pub fn of(node: Node) -> Option<Self> {
        (node.tag() == NodeTag::T_Query).then(|| Self(node.as_ptr()))
    }

    #[inline]
    fn fields(&self) -> &pg_sys::Query {
        // SAFETY: `of` checked the tag.
        unsafe { &*self.0 }
    }

    /// Whether it is an `UPDATE`, a `DELETE` or a `MERGE`.
    #[inline]
    pub fn changes_rows(self) -> bool {
        !matches!(self.fields().commandType, CmdType::CMD_SELECT | CmdType::CMD_INSERT)
    }

    /// True of a query without tables, and of a plain `INSERT` of one row.
    #[inline]
    pub fn searches_no_table(self) -> bool {
        let query = self.fields();
        if query.hasSubLinks || !query.cteList.is_null() {
            return false;
        }
        // SAFETY: an INSERT has a join tree, and a range table holds such entries.
        unsafe {
            if query.commandType == CmdType::CMD_INSERT {
                return (*query.jointree).fromlist.is_null() && query.onConflict.is_null();
            }
            !Node::new(query.rtable).items().any(|entry| {
                let kind = (*entry.as_ptr::<pg_sys::RangeTblEntry>()).rtekind;
                matches!(kind, RTEKind::RTE_RELATION | RTEKind::RTE_SUBQUERY)
            })
        }
    }

    /// A `UNION`, `INTERSECT` or `EXCEPT`. Its columns refer only to those of its first arm.
    pub fn has_arms(self) -> bool {
        !self.fields().setOperations.is_null()
    }

    pub fn with_list_changes_rows(self) -> bool {
        self.fields().hasModifyingCTE && self.with_list().any(|(_, query)| query.changes_rows())
    }

    fn with_list<'a>(self) -> impl Iterator<Item = (&'a pg_sys::CommonTableExpr, Self)> {
        // SAFETY: that is what the list holds.
        unsafe { Node::new(self.fields().cteList) }.items().filter_map(|entry| unsafe {
            let entry = &*entry.as_ptr::<pg_sys::CommonTableExpr>();
            Some((entry, Self::of(Node::new(entry.ctequery))?))
        })
    }

    /// Visits every part that users write expressions in. Each statement pays for this, so it goes
    /// straight to what `query_tree_walker` would take several times as long to reach.
    #[inline(always)]
    pub fn for_each_part(self, mut visit: impl FnMut(Node, Part)) {
        let query = self.fields();
        let mut part = |pointer: *mut pg_sys::Node, part| {
            if !pointer.is_null() {
                // SAFETY: each pointer below is a field of a node, and holds a node.
                visit(unsafe { Node::new(pointer) }, part);
            }
        };
        // SAFETY: each list holds what it is read as.
        unsafe {
            if let Some(from) = query.jointree.as_ref() {
                part(from.quals, Part::Condition);
                let joins = Node::new(from.fromlist).items();
                for join in joins.filter(|join| join.tag() != NodeTag::T_RangeTblRef) {
                    part(join.as_ptr(), Part::Condition);
                }
            }
            part(query.havingQual, Part::Condition);
            part(query.cteList.cast(), Part::With);
            for entry in Node::new(query.rtable).items() {
                let entry = &*entry.as_ptr::<pg_sys::RangeTblEntry>();
                part(entry.securityQuals.cast(), Part::Condition);
                if entry.rtekind == RTEKind::RTE_RELATION {
                    continue;
                }
                part(entry.subquery.cast(), Part::From);
                part(entry.functions.cast(), Part::From);
                #[cfg(feature = "pg18")]
                part(entry.groupexprs.cast(), Part::Output);
            }
            part(query.targetList.cast(), Part::Output);
            if query.commandType == CmdType::CMD_SELECT {
                return;
            }
            #[cfg(any(feature = "pg17", feature = "pg18"))]
            part(query.mergeJoinCondition, Part::Condition);
            #[cfg(not(any(feature = "pg13", feature = "pg14")))]
            for action in Node::new(query.mergeActionList).items() {
                let action = &*action.as_ptr::<pg_sys::MergeAction>();
                part(action.qual, Part::Condition);
                part(action.targetList.cast(), Part::Output);
            }
            part(query.returningList.cast(), Part::Output);
            part(query.onConflict.cast(), Part::Output);
        }
    }

    /// Replaces each `WHERE` and `ON` condition, and each list of a policy's conditions.
    pub fn replace_conditions(self, replace: &impl Fn(Node) -> Node) {
        let query = self.fields();
        // SAFETY: the planner owns this query, and each list holds what it is read as.
        unsafe {
            replace_in_join(Node::new(query.jointree), replace);
            for entry in Node::new(query.rtable).items() {
                let policies = (*entry.as_ptr::<pg_sys::RangeTblEntry>()).securityQuals;
                for level in 0..Node::new(policies).items().count() {
                    let conditions = &raw mut (*(*policies).elements.add(level)).ptr_value;
                    *conditions = replace(Node::new(*conditions)).as_ptr();
                }
            }
        }
    }

    pub fn output(self, column: i16) -> Option<Node> {
        let query = self.fields();
        let list =
            if query.returningList.is_null() { query.targetList } else { query.returningList };
        // SAFETY: it gives null or one of the list's entries.
        unsafe { Node::new(pg_sys::get_tle_by_resno(list, column)) }.target()
    }
}

/// # Safety
/// The node is part of a join tree that the planner owns.
unsafe fn replace_in_join(node: Node, replace: &impl Fn(Node) -> Node) {
    // SAFETY: each arm reads the struct that the tag names.
    unsafe {
        let conditions = match node.tag() {
            NodeTag::T_FromExpr => {
                let from = node.as_ptr::<pg_sys::FromExpr>();
                Node::new((*from).fromlist).items().for_each(|item| replace_in_join(item, replace));
                &raw mut (*from).quals
            }
            NodeTag::T_JoinExpr => {
                let join = node.as_ptr::<pg_sys::JoinExpr>();
                replace_in_join(Node::new((*join).larg), replace);
                replace_in_join(Node::new((*join).rarg), replace);
                // A full join reads every row anyway, and fails on conditions that it cannot merge.
                if (*join).jointype == pg_sys::JoinType::JOIN_FULL {
                    return;
                }
                &raw mut (*join).quals
            }
            _ => return,
        };
        *conditions = replace(Node::new(*conditions)).as_ptr();
    }
}

/// A query, and those around it that its `Var`s can refer to.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub query: Query,
    pub outer: Option<&'a Scope<'a>>,
}

/// A column of a table.
#[derive(Clone, Copy)]
pub struct Origin {
    pub table: Oid,
    pub column: i16,
    /// Whether the way to it leads through a `security_barrier` view.
    pub behind_barrier: bool,
}

impl Scope<'_> {
    pub fn top(query: Query) -> Self {
        Self { query, outer: None }
    }

    fn up(&self, levels: usize) -> Option<&Self> {
        std::iter::successors(Some(self), |scope| scope.outer).nth(levels)
    }

    pub fn source(&self, place: usize) -> Source {
        self.find_source(place).unwrap_or(Source::Other)
    }

    fn find_source(&self, place: usize) -> Option<Source> {
        // SAFETY: the range table holds such entries, whose fields are null where they do not apply.
        unsafe {
            let entry = Node::new(self.query.fields().rtable).item(place.checked_sub(1)?);
            let entry = entry.as_ptr::<pg_sys::RangeTblEntry>().as_ref()?;
            Some(match entry.rtekind {
                RTEKind::RTE_RELATION => {
                    Source::Table { oid: entry.relid, has_children: entry.inh }
                }
                RTEKind::RTE_SUBQUERY => match Query::of(Node::new(entry.subquery)) {
                    Some(query) => Source::Subquery {
                        query,
                        barrier: entry.security_barrier,
                        union_all: entry.inh,
                    },
                    None => Source::Other,
                },
                RTEKind::RTE_CTE if !entry.self_reference => {
                    let levels_up = entry.ctelevelsup as usize;
                    let mut list = self.up(levels_up)?.query.with_list();
                    let (_, query) =
                        list.find(|(with, _)| libc::strcmp(with.ctename, entry.ctename) == 0)?;
                    Source::With { query, levels_up }
                }
                RTEKind::RTE_FUNCTION if Node::new(entry.functions).item(1) == Node::NULL => {
                    let only = Node::new(entry.functions).item(0);
                    let only = only.as_ptr::<pg_sys::RangeTblFunction>().as_ref()?;
                    Source::Function(Node::new(only.funcexpr))
                }
                RTEKind::RTE_JOIN => Source::Aliases(Node::new(entry.joinaliasvars)),
                #[cfg(feature = "pg18")]
                RTEKind::RTE_GROUP => Source::Aliases(Node::new(entry.groupexprs)),
                _ => Source::Other,
            })
        }
    }

    /// The expression that a column of a sub-select, a join or a call stands for, and where it is written.
    pub fn definition(&self, var: Var) -> Option<(Node, Scope<'_>)> {
        let scope = self.up(var.levels_up)?;
        let inside =
            |query: Query, outer| Some((query.output(var.column)?, Scope { query, outer }));
        match scope.source(var.source) {
            Source::Subquery { query, .. } => inside(query, Some(scope)),
            Source::With { query, levels_up } => inside(query, scope.up(levels_up)),
            Source::Aliases(expressions) => {
                Some((expressions.item(usize::try_from(var.column).ok()?.checked_sub(1)?), *scope))
            }
            Source::Function(call) => Some((call, *scope)),
            Source::Table { .. } | Source::Other => None,
        }
    }

    /// Whether it is a column of a call in `FROM`.
    pub fn is_of_call(&self, var: Var) -> bool {
        matches!(
            self.up(var.levels_up).map(|scope| scope.source(var.source)),
            Some(Source::Function(_))
        )
    }

    /// The column whose values an expression has, through views, joins, `min` and `max`.
    pub fn origin(&self, expression: Node) -> Option<Origin> {
        let expression = expression.uncast();
        let Shape::Var(var) = expression.shape() else {
            return self.origin(expression.under_extreme()?);
        };
        let source = self.up(var.levels_up)?.source(var.source);
        if let Source::Table { oid, .. } = source {
            return Some(Origin { table: oid, column: var.column, behind_barrier: false });
        }
        let (expression, scope) = self.definition(var)?;
        let mut origin = scope.origin(expression)?;
        origin.behind_barrier |= matches!(source, Source::Subquery { barrier: true, .. });
        Some(origin)
    }
}
