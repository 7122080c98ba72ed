//! `shardid._implied(key, condition)`: a condition that follows from those beside it. An index on
//! `key` can serve it, and the estimate of rows does not count it again.

use pgrx::pg_sys::{self, Oid};

use super::build;
use super::function::{Call, Function, Role};
use super::indexes::{TimeUse, time_use};
use super::planning::{Planning, Source};
use super::tree::{Node, Shape};

pub fn find(ours: Function) -> Option<Function> {
    ours.helper(c"_implied", &[pg_sys::ANYELEMENTOID, pg_sys::BOOLOID])
}

/// `condition` is an operator's, with the key on the left.
pub fn wrap(implied: Function, condition: Node) -> Node {
    let Shape::Operator(_, key, _) = condition.shape() else { return condition };
    // SAFETY: those are the types that it was found by.
    unsafe { build::call(implied.oid, pg_sys::BOOLOID, &[key, condition]) }
}

/// The planner simplifies a parent's conditions anew for each child. Only then is it known whether
/// a condition on the time is of any use.
pub fn simplify(planning: Planning, arguments: Node) -> Option<Node> {
    let call = Call::of(arguments.item(0), Role::Time)?;
    let var = call.id().var()?;
    let Source::Table { oid, has_children } = planning.source(var)? else { return None };
    match time_use(oid, has_children, call.function.oid, var.column) {
        TimeUse::None if !has_children => Some(build::always()),
        TimeUse::Proof => Some(arguments.item(1)),
        _ => None,
    }
}

/// The condition, if an index of that operator family on the key of that source can serve it.
pub fn index_condition(arguments: Node, family: Oid, source: usize) -> Option<Node> {
    let condition = arguments.item(1);
    let Shape::Operator(operator, key, bound) = condition.shape() else { return None };
    // SAFETY: a catalog lookup, within a transaction.
    let is_served = unsafe { pg_sys::op_in_opfamily(operator, family) };
    (is_served && key.equals(arguments.item(0)) && bound.is_fixed_for(source)).then_some(condition)
}
