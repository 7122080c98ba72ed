//! Creating a counter's sequence in the caller's transaction.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

use pgrx::pg_sys::ffi::pg_guard_ffi_boundary;
use pgrx::pg_sys::{self, NodeTag};

use super::catalog::{Installation, SCHEMA, relation_oid};

unsafe extern "C-unwind" {
    fn DefineSequence(
        state: *mut pg_sys::ParseState,
        statement: *mut pg_sys::CreateSeqStmt,
    ) -> pg_sys::ObjectAddress;
}

/// The caller holds `lock::sequence_name`.
pub fn create_if_absent(installation: Installation, name: &CStr) {
    // SAFETY: within a transaction. The nodes outlive the calls, which keep no pointer to them.
    // After an error, the abort restores the user and the setting.
    unsafe {
        // The lock's last holder may have committed the sequence just now.
        pg_sys::AcceptInvalidationMessages();
        if relation_oid(installation.schema, name).is_some() {
            return;
        }

        // As the schema's owner, and below ProcessUtility, so no event trigger or user code runs.
        let (mut user, mut context) = (pg_sys::Oid::INVALID, 0);
        pg_sys::GetUserIdAndSecContext(&raw mut user, &raw mut context);
        let restricted =
            pg_sys::SECURITY_LOCAL_USERID_CHANGE | pg_sys::SECURITY_RESTRICTED_OPERATION;
        pg_sys::SetUserIdAndSecContext(
            installation.schema_owner(),
            context | restricted.cast_signed(),
        );
        let nest_level = pg_sys::NewGUCNestLevel();
        pg_sys::set_config_option(
            c"default_tablespace".as_ptr(),
            c"".as_ptr(),
            pg_sys::GucContext::PGC_USERSET,
            pg_sys::GucSource::PGC_S_SESSION,
            pg_sys::GucAction::GUC_ACTION_SAVE,
            true,
            0,
            false,
        );

        let sequence = pg_sys::makeRangeVar(
            pg_sys::pstrdup(SCHEMA.as_ptr()),
            pg_sys::pstrdup(name.as_ptr()),
            -1,
        );
        let mut definition = pg_sys::CreateSeqStmt {
            type_: NodeTag::T_CreateSeqStmt,
            sequence,
            ..Default::default()
        };
        let state = pg_sys::make_parsestate(null_mut());
        pg_guard_ffi_boundary(|| DefineSequence(state, &raw mut definition));
        pg_sys::CommandCounterIncrement();
        grant_select_to_public(sequence);
        pg_sys::CommandCounterIncrement();

        pg_sys::AtEOXact_GUC(true, nest_level);
        pg_sys::SetUserIdAndSecContext(user, context);
    }
}

/// So that whoever may dump the tables may dump the counters.
///
/// # Safety
/// `sequence` names a sequence of the current user's.
unsafe fn grant_select_to_public(sequence: *mut pg_sys::RangeVar) {
    // SAFETY: the statement and its lists live until ExecuteGrantStmt returns.
    unsafe {
        let list_of = |node: *mut c_void| pg_sys::lappend(null_mut(), node);
        let priv_name = pg_sys::pstrdup(c"select".as_ptr());
        let mut select =
            pg_sys::AccessPriv { type_: NodeTag::T_AccessPriv, priv_name, cols: null_mut() };
        let roletype = pg_sys::RoleSpecType::ROLESPEC_PUBLIC;
        let mut public = pg_sys::RoleSpec {
            type_: NodeTag::T_RoleSpec,
            roletype,
            rolename: null_mut(),
            location: -1,
        };
        let mut grant = pg_sys::GrantStmt {
            type_: NodeTag::T_GrantStmt,
            is_grant: true,
            targtype: pg_sys::GrantTargetType::ACL_TARGET_OBJECT,
            objtype: pg_sys::ObjectType::OBJECT_SEQUENCE,
            objects: list_of(sequence.cast()),
            privileges: list_of((&raw mut select).cast()),
            grantees: list_of((&raw mut public).cast()),
            ..Default::default()
        };
        pg_sys::ExecuteGrantStmt(&raw mut grant);
    }
}
