//! Whether a statement is worth a closer look. Every statement of the connection pays for this, so it
//! does without pgrx's guards. It never panics, and an error may jump over it: it has nothing to drop.

use std::ffi::c_void;
use std::ptr::null_mut;

use pgrx::pg_sys::{self, NodeTag, Oid};

use super::function::is_built_in;
use super::query::Query;
use super::tree::Node;

type Step = unsafe extern "C-unwind" fn(*mut pg_sys::Node, *mut c_void) -> bool;

unsafe extern "C-unwind" {
    #[cfg_attr(
        not(any(feature = "pg13", feature = "pg14", feature = "pg15")),
        link_name = "expression_tree_walker_impl"
    )]
    fn expression_tree_walker(node: *mut pg_sys::Node, step: Step, context: *mut c_void) -> bool;
    fn get_func_support(function: Oid) -> Oid;
}

/// Whether it calls an extension's function that has a support function, as the decoders and floors
/// have. A call that this passes over is still checked by that function, unless it is folded first.
#[inline(always)]
pub fn may_concern_us(query: Query) -> bool {
    !query.searches_no_table() && in_query(query)
}

#[inline(never)]
fn in_subquery(query: Query) -> bool {
    in_query(query)
}

#[inline(always)]
fn in_query(query: Query) -> bool {
    let mut found = false;
    query.for_each_part(|part, _| {
        found |= match part.tag() {
            NodeTag::T_List => part.items().any(|item| in_node(item.target().unwrap_or(item))),
            _ => in_node(part),
        }
    });
    found
}

#[inline(always)]
fn in_node(node: Node) -> bool {
    node != Node::NULL && !matches!(node.tag(), NodeTag::T_Var | NodeTag::T_Const) && under(node)
}

/// The commonest nodes are read here, since PostgreSQL's walker takes three times as long.
fn under(node: Node) -> bool {
    macro_rules! child {
        ($kind:ident.$field:ident) => {
            Node::new((*node.as_ptr::<pg_sys::$kind>()).$field)
        };
    }
    // SAFETY: each arm reads the struct that the tag names, and the walker takes any expression or
    // join tree. The lookup is within a transaction.
    unsafe {
        let children = match node.tag() {
            NodeTag::T_OpExpr => child!(OpExpr.args),
            NodeTag::T_BoolExpr => child!(BoolExpr.args),
            NodeTag::T_CoalesceExpr => child!(CoalesceExpr.args),
            NodeTag::T_FuncExpr => {
                let function = (*node.as_ptr::<pg_sys::FuncExpr>()).funcid;
                if !is_built_in(function) && get_func_support(function) != Oid::INVALID {
                    return true;
                }
                child!(FuncExpr.args)
            }
            NodeTag::T_CaseExpr => {
                if in_node(child!(CaseExpr.arg)) || in_node(child!(CaseExpr.defresult)) {
                    return true;
                }
                child!(CaseExpr.args)
            }
            NodeTag::T_CaseWhen => {
                return in_node(child!(CaseWhen.expr)) || in_node(child!(CaseWhen.result));
            }
            // The values of an IN list hold no comparison, and may be thousands.
            NodeTag::T_ScalarArrayOpExpr => {
                let operands = child!(ScalarArrayOpExpr.args);
                let (left, values) = (operands.item(0), operands.item(1));
                return in_node(left) || values.tag() != NodeTag::T_ArrayExpr && in_node(values);
            }
            NodeTag::T_RelabelType => return in_node(child!(RelabelType.arg)),
            NodeTag::T_NullTest => return in_node(child!(NullTest.arg)),
            NodeTag::T_Query => return Query::of(node).is_some_and(in_subquery),
            _ => return expression_tree_walker(node.as_ptr(), step, null_mut()),
        };
        children.items().any(in_node)
    }
}

unsafe extern "C-unwind" fn step(child: *mut pg_sys::Node, _: *mut c_void) -> bool {
    // SAFETY: the walker passes on a node's child.
    in_node(unsafe { Node::new(child) })
}
