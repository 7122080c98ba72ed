//! Creating a counter's sequence in the caller's transaction.

use std::ffi::CStr;
use std::ptr::null_mut;

use pgrx::pg_sys::ffi::pg_guard_ffi_boundary;
use pgrx::pg_sys::{self, Datum, NodeTag, Oid};

use super::catalog::{Installation, SCHEMA, relation_oid};
use super::guc;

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
        let owner = installation.schema_owner();
        pg_sys::SetUserIdAndSecContext(owner, context | restricted.cast_signed());
        let nest_level = pg_sys::NewGUCNestLevel();
        guc::set_locally(c"default_tablespace", c"");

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
        let created = pg_guard_ffi_boundary(|| DefineSequence(state, &raw mut definition)).objectId;
        pg_sys::CommandCounterIncrement();
        set_privileges(created, owner);
        attach(installation, created);
        pg_sys::CommandCounterIncrement();

        pg_sys::AtEOXact_GUC(true, nest_level);
        pg_sys::SetUserIdAndSecContext(user, context);
    }
}

/// Lets `DROP SCHEMA shardid` take the sequence with it, without `CASCADE`. `pg_restore --clean`
/// drops only the sequences that its dump has, and then the schema.
pub fn attach(installation: Installation, sequence: Oid) {
    let address =
        |class, object| pg_sys::ObjectAddress { classId: class, objectId: object, objectSubId: 0 };
    let dependent = address(pg_sys::RelationRelationId, sequence);
    let schema = address(pg_sys::NamespaceRelationId, installation.schema);
    // SAFETY: catalog calls, within a transaction. They keep no pointer to the addresses.
    unsafe {
        if pg_sys::get_rel_namespace(sequence) == installation.schema
            && pg_sys::get_rel_relkind(sequence) as u8 == pg_sys::RELKIND_SEQUENCE
        {
            let automatic = pg_sys::DependencyType::DEPENDENCY_AUTO;
            let kind = automatic as std::ffi::c_char;
            pg_sys::deleteDependencyRecordsForClass(
                dependent.classId,
                sequence,
                schema.classId,
                kind,
            );
            pg_sys::recordDependencyOn(&raw const dependent, &raw const schema, automatic);
        }
    }
}

/// Anyone may read the sequence, so as to dump it, and only its owner may move it. A `GRANT` would
/// leave the owner's default privileges in place, and would show to event triggers.
///
/// # Safety
/// This transaction has created `sequence` for `owner`, in an earlier command.
unsafe fn set_privileges(sequence: Oid, owner: Oid) {
    let (class, lock_mode) = (pg_sys::RelationRelationId, pg_sys::RowExclusiveLock.cast_signed());
    let reading = pg_sys::AclItem {
        ai_grantee: pg_sys::ACL_ID_PUBLIC.into(),
        ai_grantor: owner,
        ai_privs: pg_sys::ACL_SELECT as _,
    };
    // SAFETY: the row exists, and no other transaction can see it.
    unsafe {
        let mut acl = Datum::from(pg_sys::aclupdate(
            pg_sys::acldefault(pg_sys::ObjectType::OBJECT_SEQUENCE, owner),
            &raw const reading,
            pg_sys::ACL_MODECHG_ADD.cast_signed(),
            owner,
            pg_sys::DropBehavior::DROP_RESTRICT,
        ));
        let (mut column, mut is_null) = (pg_sys::Anum_pg_class_relacl.cast_signed(), false);
        let classes = pg_sys::relation_open(class, lock_mode);
        let old =
            pg_sys::SearchSysCache1(pg_sys::SysCacheIdentifier::RELOID as i32, sequence.into());
        let new = pg_sys::heap_modify_tuple_by_cols(
            old,
            (*classes).rd_att,
            1,
            &raw mut column,
            &raw mut acl,
            &raw mut is_null,
        );
        pg_sys::ReleaseSysCache(old);
        pg_sys::CatalogTupleUpdate(classes, &raw mut (*new).t_self, new);
        pg_sys::relation_close(classes, lock_mode);

        // The roles of the default privileges no longer depend on it.
        pg_sys::deleteSharedDependencyRecordsFor(class, sequence, 0);
        pg_sys::recordDependencyOnOwner(class, sequence, owner);
    }
}
