//! Making the expressions that go into a query.

use std::ffi::CStr;
use std::ptr::null_mut;

use pgrx::pg_sys::{self, Datum, Oid};

use super::tree::{Node, Shape};

pub fn list(items: impl IntoIterator<Item = Node>) -> Node {
    // SAFETY: it appends nodes to a list of its own.
    unsafe {
        Node::new(
            items.into_iter().fold(null_mut(), |list, item| pg_sys::lappend(list, item.as_ptr())),
        )
    }
}

pub fn and(conditions: Vec<Node>) -> Node {
    // SAFETY: it takes any list of conditions.
    unsafe { Node::new(pg_sys::make_ands_explicit(list(conditions).as_ptr())) }
}

pub fn or(conditions: impl IntoIterator<Item = Node>) -> Node {
    // SAFETY: it takes any list of conditions.
    unsafe { Node::new(pg_sys::make_orclause(list(conditions).as_ptr())) }
}

pub fn is_true(condition: Node) -> Node {
    // SAFETY: the node is allocated zeroed, and then tagged and filled in.
    unsafe {
        let test = pg_sys::palloc0(size_of::<pg_sys::BooleanTest>()).cast::<pg_sys::BooleanTest>();
        (*test).xpr.type_ = pg_sys::NodeTag::T_BooleanTest;
        (*test).arg = condition.as_ptr();
        (*test).booltesttype = pg_sys::BoolTestType::IS_TRUE;
        (*test).location = -1;
        Node::new(test)
    }
}

pub fn always() -> Node {
    // SAFETY: it only allocates.
    unsafe { Node::new(pg_sys::makeBoolConst(true, false)) }
}

/// A constant of a type of 8 bytes that is passed by value.
pub fn word(type_id: Oid, value: Datum) -> Node {
    // SAFETY: it only allocates.
    unsafe { Node::new(pg_sys::makeConst(type_id, -1, Oid::INVALID, 8, value, false, true)) }
}

/// Of a `date`, a `timestamp` or a `timestamptz`.
pub fn infinity(type_id: Oid, is_past: bool) -> Node {
    let (length, [future, past]) = match type_id {
        pg_sys::DATEOID => (4, [i32::MAX, i32::MIN].map(Datum::from)),
        _ => (8, [i64::MAX, i64::MIN].map(Datum::from)),
    };
    let value = if is_past { past } else { future };
    // SAFETY: it only allocates.
    unsafe { Node::new(pg_sys::makeConst(type_id, -1, Oid::INVALID, length, value, false, true)) }
}

pub fn text(value: &CStr) -> Node {
    // SAFETY: the text is copied into the planner's memory.
    unsafe {
        let (value, collation) =
            (pg_sys::cstring_to_text(value.as_ptr()), pg_sys::DEFAULT_COLLATION_OID);
        Node::new(pg_sys::makeConst(pg_sys::TEXTOID, -1, collation, -1, value.into(), false, false))
    }
}

/// The call, or its value where the function is immutable and the arguments are constants.
///
/// # Safety
/// The function takes these arguments and returns that type.
pub unsafe fn call(function: Oid, result: Oid, arguments: &[Node]) -> Node {
    let is_constant = arguments.iter().all(|argument| matches!(argument.shape(), Shape::Const(_)));
    let arguments = list(arguments.iter().map(|argument| argument.copy())).as_ptr();
    let (no_collation, form) = (Oid::INVALID, pg_sys::CoercionForm::COERCE_EXPLICIT_CALL);
    // SAFETY: the caller vouches for the types, and folding constants needs no root.
    unsafe {
        let call =
            pg_sys::makeFuncExpr(function, result, arguments, no_collation, no_collation, form);
        Node::new(if is_constant {
            pg_sys::eval_const_expressions(null_mut(), call.cast())
        } else {
            call.cast()
        })
    }
}

/// # Safety
/// The operator compares the types of these operands, which have no collation.
pub unsafe fn comparison(operator: Oid, left: Node, right: Node) -> Node {
    let (left, right, none) = (left.copy().as_ptr(), right.copy().as_ptr(), Oid::INVALID);
    // SAFETY: the caller vouches for the types.
    unsafe {
        let clause =
            pg_sys::make_opclause(operator, pg_sys::BOOLOID, false, left, right, none, none);
        pg_sys::set_opfuncid(clause.cast());
        Node::new(clause)
    }
}
