//! The planner support function of `id_time`, `id_floor`, their twins for OTIDs, `id_during` and `shardid._implied`.
//! The generators share it, since a connection that keeps an earlier library through an update has no other.

use pgrx::pg_sys::{self, NodeTag};
use pgrx::{Internal, pg_sys::Datum};

use super::function::{Call, Role};
use super::planning::Planning;
use super::tree::{Node, Shape};
use super::{build, check, hook, implied, settings};
use crate::pg::copy;

/// A null pointer declines the request.
pub fn answer(request: Internal) -> Internal {
    let request = request.unwrap().unwrap_or(Datum::null()).cast_mut_ptr::<pg_sys::Node>();
    // SAFETY: only the planner can pass an `internal`, and each arm reads the struct that the tag names.
    let answer = unsafe {
        let request = Node::new(request);
        match request.tag() {
            NodeTag::T_SupportRequestSimplify => {
                let request = &*request.as_ptr::<pg_sys::SupportRequestSimplify>();
                let call = &*request.fcall;
                if pg_sys::func_volatile(call.funcid) as u8 == pg_sys::PROVOLATILE_VOLATILE {
                    copy::simplify(request).map(|twin| Node::new(twin))
                } else {
                    Planning::of(request.root).and_then(|planning| simplify(planning, call))
                }
            }
            // The planner asks these two only about a condition, and so only about `_implied`.
            NodeTag::T_SupportRequestSelectivity => {
                (*request.as_ptr::<pg_sys::SupportRequestSelectivity>()).selectivity = 1.0;
                Some(request)
            }
            NodeTag::T_SupportRequestIndexCondition => index_conditions(&mut *request.as_ptr()),
            _ => None,
        }
    };
    Internal::from(Some(Datum::from(answer.unwrap_or(Node::NULL).as_ptr::<pg_sys::Node>())))
}

/// For a time or a floor, to be asked is all that counts: it has loaded the library, in time for the hook.
fn simplify(planning: Planning, call: &pg_sys::FuncExpr) -> Option<Node> {
    // SAFETY: the request's call is a node, and is only read while the request lasts.
    let node = unsafe { Node::new(std::ptr::from_ref(call).cast_mut()) };
    if call.funcresulttype == pg_sys::BOOLOID {
        if let Some(during) = Call::of(node, Role::During) {
            if settings::check_layouts() {
                check::during(planning, during);
            }
            return None;
        }
        // SAFETY: a call's arguments are a list of nodes.
        return implied::simplify(planning, unsafe { Node::new(call.args) });
    }
    hook::WANTED.raise();
    None
}

fn index_conditions(request: &mut pg_sys::SupportRequestIndexCondition) -> Option<Node> {
    // SAFETY: the request holds the call, and the index with its relation.
    let (call, source) = unsafe { (Node::new(request.node), (*(*request.index).rel).relid) };
    let (Shape::Call(_, arguments), 0) = (call.shape(), request.indexarg) else { return None };
    let condition = implied::index_condition(arguments, request.opfamily, source as usize)?;
    request.lossy = false;
    Some(build::list([condition]))
}
