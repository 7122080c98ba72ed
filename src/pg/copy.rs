//! Letting `COPY` insert in batches. It does so only if no default is volatile, `nextval` excepted,
//! since such a function might read the table. A generator does not.
//!
//! So while `COPY` prepares its defaults, a generator is replaced by a twin that is declared
//! `STABLE`, and which `COPY` still calls for each row. Anywhere else that would be wrong:
//! `ADD COLUMN` calls a stable default once for all rows.

use std::ffi::{CStr, CString};
use std::ptr::null_mut;
use std::slice::from_raw_parts;

use pgrx::pg_sys::{self, Datum, NodeTag, Oid};

use super::catalog::SCHEMA;

/// What to put in the place of a generator's call, if anything.
pub fn simplify(request: &pg_sys::SupportRequestSimplify) -> Option<*mut pg_sys::FuncExpr> {
    // SAFETY: the request holds the call.
    let call = unsafe { &*request.fcall };
    (request.root.is_null() && is_preparing_copy()).then(|| call_of_twin(call))?
}

/// `BeginCopyFrom` works in a memory context of that name. No statement runs in it, not even one of
/// a trigger or of a function that a default calls: each has a context of its own.
fn is_preparing_copy() -> bool {
    // SAFETY: there is always a current context, and it has a name.
    unsafe { CStr::from_ptr((*pg_sys::CurrentMemoryContext).name) == c"COPY" }
}

/// The twin is strict, and has one more argument, of type `internal`. So only a superuser can have
/// created it, and no statement can call it to get around a `REVOKE`.
fn call_of_twin(call: &pg_sys::FuncExpr) -> Option<*mut pg_sys::FuncExpr> {
    // SAFETY: catalog lookups of a function that is being planned, and new nodes in the planner's context.
    unsafe {
        // A null shard must stay an error.
        let is_known = |cell: &pg_sys::ListCell| {
            (*cell.ptr_value.cast::<pg_sys::Node>()).type_ == NodeTag::T_Const
                && !(*cell.ptr_value.cast::<pg_sys::Const>()).constisnull
        };
        let cells = |list: &pg_sys::List| from_raw_parts(list.elements, list.length as usize);
        if !call.args.as_ref().is_none_or(|list| cells(list).iter().all(is_known)) {
            return None;
        }
        let name = CStr::from_ptr(pg_sys::get_func_name(call.funcid)).to_bytes();
        let name = CString::new([b"_stable_", name].concat()).ok()?;
        let (mut types, mut count) = (null_mut(), 0);
        pg_sys::get_func_signature(call.funcid, &raw mut types, &raw mut count);
        let types = [from_raw_parts(types, count as usize), &[pg_sys::INTERNALOID]].concat();
        let twin = pg_sys::GetSysCacheOid(
            pg_sys::SysCacheIdentifier::PROCNAMEARGSNSP as i32,
            pg_sys::Anum_pg_proc_oid as i16,
            name.as_ptr().into(),
            pg_sys::buildoidvector(types.as_ptr(), count + 1).into(),
            pg_sys::get_namespace_oid(SCHEMA.as_ptr(), true).into(),
            Datum::null(),
        );
        (twin != Oid::INVALID && may_execute(call.funcid) && may_execute(twin)).then(|| {
            let unused = pg_sys::makeNullConst(pg_sys::INTERNALOID, -1, Oid::INVALID);
            (*unused).constisnull = false;
            let arguments = pg_sys::lappend(pg_sys::list_copy(call.args), unused.cast());
            let (result, form) = (call.funcresulttype, call.funcformat);
            pg_sys::makeFuncExpr(twin, result, arguments, Oid::INVALID, Oid::INVALID, form)
        })
    }
}

fn may_execute(function: Oid) -> bool {
    // SAFETY: a catalog lookup, within a transaction.
    unsafe {
        let (user, execute) = (pg_sys::GetUserId(), pg_sys::ACL_EXECUTE as pg_sys::AclMode);
        #[cfg(any(feature = "pg13", feature = "pg14", feature = "pg15"))]
        let result = pg_sys::pg_proc_aclcheck(function, user, execute);
        #[cfg(any(feature = "pg16", feature = "pg17", feature = "pg18"))]
        let result = pg_sys::object_aclcheck(pg_sys::ProcedureRelationId, function, user, execute);
        result == pg_sys::AclResult::ACLCHECK_OK
    }
}
