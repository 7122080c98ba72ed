//! Whether a statement is worth a closer look. Every statement of the connection pays for this, so it
//! does without pgrx's guards. It never panics, and an error may jump over it: it has nothing to drop.

use std::ffi::c_void;
use std::ptr::null_mut;

use pgrx::pg_sys::{self, NodeTag, Oid};

use super::function::is_built_in;
use super::query::Query;
use super::tree::{Node, Shape};

type Step = unsafe extern "C-unwind" fn(*mut pg_sys::Node, *mut c_void) -> bool;

unsafe extern "C-unwind" {
    #[cfg_attr(
        not(any(feature = "pg13", feature = "pg14", feature = "pg15")),
        link_name = "expression_tree_walker_impl"
    )]
    fn expression_tree_walker(node: *mut pg_sys::Node, step: Step, context: *mut c_void) -> bool;
    fn get_func_support(function: Oid) -> Oid;
}

/// Whether it calls an extension's function that has a support function, as the decoders and floors have.
#[inline]
pub fn may_concern_us(query: Query) -> bool {
    !query.reads_no_column() && in_query(query)
}

fn in_query(query: Query) -> bool {
    let mut found = false;
    query.for_each_part(|part, _| found = found || in_node(part));
    found
}

#[inline(always)]
fn in_node(node: Node) -> bool {
    let node = node.target().unwrap_or(node);
    !matches!(node.tag(), NodeTag::T_Var | NodeTag::T_Const | NodeTag::T_Invalid) && under(node)
}

fn under(node: Node) -> bool {
    match node.shape() {
        Shape::List => node.items().any(in_node),
        Shape::Operator(_, left, right) => in_node(left) || in_node(right),
        // SAFETY: a catalog lookup, within a transaction.
        Shape::Call(function, _)
            if !is_built_in(function) && unsafe { get_func_support(function) } != Oid::INVALID =>
        {
            true
        }
        _ => match Query::of(node) {
            Some(query) => in_query(query),
            // SAFETY: the walker takes any expression or join tree.
            None => unsafe { expression_tree_walker(node.as_ptr(), step, null_mut()) },
        },
    }
}

unsafe extern "C-unwind" fn step(child: *mut pg_sys::Node, _: *mut c_void) -> bool {
    // SAFETY: the walker passes on a node's child.
    in_node(unsafe { Node::new(child) })
}
