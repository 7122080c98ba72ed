//! What a table has that is defined on `id_time(column)`, and that bounds on the column cannot use.

use pgrx::PgRelation;
use pgrx::pg_sys::ffi::pg_guard_ffi_boundary;
use pgrx::pg_sys::{self, Oid};

use super::build;
use super::tree::{Node, Shape};

// pgrx has no binding for this.
unsafe extern "C-unwind" {
    fn has_superclass(table: Oid) -> bool;
}

/// Where there are several, the last of these counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TimeUse {
    None,
    /// It is a column of an index.
    IndexColumn,
    /// A partition key, an index's predicate or a child's check needs the condition as it was written.
    Proof,
    /// A B-tree over all rows begins with it, and so serves as well as any index on the column.
    FirstIndexColumn,
}

/// `decoder` is the function. Of a table with children, only the partition key is looked at.
pub fn time_use(table: Oid, has_children: bool, decoder: Oid, column: i16) -> TimeUse {
    let is_call = |node: Node| match node.shape() {
        Shape::Call(function, arguments) if function == decoder => {
            arguments.item(0).var().is_some_and(|var| var.column == column)
        }
        _ => false,
    };
    let proof_in =
        |node: Node| if node.descendants().any(is_call) { TimeUse::Proof } else { TimeUse::None };
    if has_children {
        return proof_in(partition_expressions(table));
    }
    // SAFETY: the planner has locked the table, and an open relation keeps what is read from it here.
    unsafe {
        let table = PgRelation::open(table);
        let indexes = Node::new(pg_sys::RelationGetIndexList(table.as_ptr())).oids().map(|index| {
            let index = PgRelation::with_lock(index, pg_sys::AccessShareLock as i32);
            let columns = Node::new(pg_sys::RelationGetIndexExpressions(index.as_ptr()));
            let predicate = Node::new(pg_sys::RelationGetIndexPredicate(index.as_ptr()));
            let row = &*index.rd_index;
            let leads = row.indkey.values.as_slice(1) == [0] && is_call(columns.item(0));
            let is_whole_btree = row.indisvalid
                && predicate == Node::NULL
                && (*index.rd_rel).relam == pg_sys::BTREE_AM_OID;
            match columns.items().any(is_call) {
                true if leads && is_whole_btree => TimeUse::FirstIndexColumn,
                true => TimeUse::IndexColumn.max(proof_in(predicate)),
                false => proof_in(predicate),
            }
        });
        indexes.fold(proof_in(checks_of_child(&table)), TimeUse::max)
    }
}

fn partition_expressions(table: Oid) -> Node {
    const CACHE: i32 = pg_sys::SysCacheIdentifier::PARTRELID as i32;
    /// The place of `partexprs` in `pg_partitioned_table`.
    const EXPRESSIONS: i16 = 8;
    // SAFETY: that column is the text of a list, and is copied before the tuple is released.
    unsafe {
        let tuple = pg_sys::SearchSysCache1(CACHE, table.into());
        if tuple.is_null() {
            return Node::NULL;
        }
        let mut is_null = false;
        let text = pg_sys::SysCacheGetAttr(CACHE, tuple, EXPRESSIONS, &raw mut is_null);
        let text = (!is_null).then(|| pg_sys::text_to_cstring(text.cast_mut_ptr()));
        pg_sys::ReleaseSysCache(tuple);
        text.map_or(Node::NULL, |text| Node::new(pg_sys::stringToNode(text)))
    }
}

/// The check constraints by which the planner leaves a child out of an inheritance tree.
fn checks_of_child(table: &PgRelation) -> Node {
    let oid = table.oid();
    // SAFETY: an open relation keeps its constraints, and reading their text looks nothing up.
    unsafe {
        if (*table.rd_rel).relchecks == 0 || !pg_guard_ffi_boundary(|| has_superclass(oid)) {
            return Node::NULL;
        }
        let Some(constraints) = (*table.rd_att).constr.as_ref() else { return Node::NULL };
        let checks = (0..constraints.num_check.into()).map(|index| *constraints.check.add(index));
        build::list(checks.map(|check| Node::new(pg_sys::stringToNode(check.ccbin))))
    }
}
