//! Finding the extension's relations, and who may operate on them.

use std::ffi::{CStr, CString};
use std::ptr::null_mut;

use pgrx::pg_sys::{self, Datum, Oid};
use shardid::{Error, Kind, Result};

pub const SCHEMA: &CStr = c"shardid";
pub const FLOOR: &CStr = c"all_shards";
pub const FLOOR_COPY: &CStr = c"all_shards_copy";
pub const FENCES: &CStr = c"fences";

/// The objects that `CREATE EXTENSION` made in this database.
#[derive(Clone, Copy)]
pub struct Installation {
    pub schema: Oid,
    pub floor: Oid,
}

impl Installation {
    pub fn find() -> Result<Self> {
        let schema = schema_oid();
        Ok(Self { schema, floor: relation_oid(schema, FLOOR).ok_or_else(|| missing(FLOOR))? })
    }

    pub fn schema_owner(self) -> Oid {
        schema_owner(self.schema)
    }

    /// The schema's owner counts too. It owns the sequences anyway, and a restore by a superuser
    /// keeps the schema's owner but not the extension's.
    pub fn require_owner(self) -> Result<()> {
        // SAFETY: catalog lookups, within a transaction.
        let allowed = unsafe {
            let user = pg_sys::GetUserId();
            pg_sys::has_privs_of_role(user, self.schema_owner()) || {
                let extension = pg_sys::get_extension_oid(c"pg_shardid".as_ptr(), false);
                #[cfg(any(feature = "pg13", feature = "pg14", feature = "pg15"))]
                let owns = pg_sys::pg_extension_ownercheck(extension, user);
                #[cfg(any(feature = "pg16", feature = "pg17", feature = "pg18"))]
                let owns = pg_sys::object_ownercheck(pg_sys::ExtensionRelationId, extension, user);
                owns
            }
        };
        if allowed {
            return Ok(());
        }
        Err(Error::new(Kind::NotOwner, "must be owner of extension pg_shardid")
            .detail("Only its owner may move a counter or hand a shard over."))
    }
}

/// A column of the row with that OID, or an invalid OID if there is no such row.
///
/// # Safety
/// The cache is keyed by one OID, and holds rows of type `Row`.
unsafe fn cached_oid<Row>(cache: i32, key: Oid, column: impl Fn(&Row) -> Oid) -> Oid {
    // SAFETY: the row is read before it is released.
    unsafe {
        let tuple = pg_sys::SearchSysCache1(cache, key.into());
        let Some(row) = pg_sys::heap_tuple_get_struct::<Row>(tuple).as_ref() else {
            return Oid::INVALID;
        };
        let found = column(row);
        pg_sys::ReleaseSysCache(tuple);
        found
    }
}

/// Invalid if there is no schema `shardid`.
pub fn schema_oid() -> Oid {
    // SAFETY: a catalog lookup, within a transaction.
    unsafe { pg_sys::get_namespace_oid(SCHEMA.as_ptr(), true) }
}

pub fn schema_owner(schema: Oid) -> Oid {
    let owner = |row: &pg_sys::FormData_pg_namespace| row.nspowner;
    // SAFETY: that is the cache's row.
    unsafe { cached_oid(pg_sys::SysCacheIdentifier::NAMESPACEOID as i32, schema, owner) }
}

pub fn type_schema(type_id: Oid) -> Oid {
    let schema = |row: &pg_sys::FormData_pg_type| row.typnamespace;
    // SAFETY: that is the cache's row.
    unsafe { cached_oid(pg_sys::SysCacheIdentifier::TYPEOID as i32, type_id, schema) }
}

pub fn database_owner() -> Oid {
    let owner = |row: &pg_sys::FormData_pg_database| row.datdba;
    // SAFETY: that is the cache's row, and only this backend's one thread uses the variable.
    unsafe {
        cached_oid(pg_sys::SysCacheIdentifier::DATABASEOID as i32, pg_sys::MyDatabaseId, owner)
    }
}

pub fn missing(name: &CStr) -> Error {
    Error::new(
        Kind::WrongState,
        format!("relation shardid.{} does not exist", name.to_string_lossy()),
    )
    .hint("It is part of pg_shardid. If it or its schema was renamed, rename it back.")
}

pub fn relation_oid(schema: Oid, name: &CStr) -> Option<Oid> {
    // SAFETY: a catalog lookup, within a transaction.
    Some(unsafe { pg_sys::get_relname_relid(name.as_ptr(), schema) })
        .filter(|oid| *oid != Oid::INVALID)
}

/// The condition that a column, counted from 1, compares to `value` as a B-tree strategy and its function say.
pub fn scan_key(column: u32, strategy: u32, function: u32, value: Datum) -> pg_sys::ScanKeyData {
    let mut key = pg_sys::ScanKeyData::default();
    // SAFETY: it only fills in the key.
    unsafe {
        pg_sys::ScanKeyInit(&raw mut key, column as i16, strategy as u16, function.into(), value)
    };
    key
}

/// The schema's sequences whose names sort from `first` to `last`. It uses the index on names, since
/// a commit may call this in a database of a million relations.
pub fn sequence_names(schema: Oid, first: &CStr, last: &CStr) -> Vec<CString> {
    let (mut names, lock_mode) = (Vec::new(), pg_sys::AccessShareLock.cast_signed());
    let (name, namespace) = (pg_sys::Anum_pg_class_relname, pg_sys::Anum_pg_class_relnamespace);
    let mut keys = [
        scan_key(
            name,
            pg_sys::BTGreaterEqualStrategyNumber,
            pg_sys::F_NAMEGE,
            first.as_ptr().into(),
        ),
        scan_key(name, pg_sys::BTLessEqualStrategyNumber, pg_sys::F_NAMELE, last.as_ptr().into()),
        scan_key(namespace, pg_sys::BTEqualStrategyNumber, pg_sys::F_OIDEQ, schema.into()),
    ];
    // SAFETY: a scan of pg_class, within a transaction. Each row is read before the next is fetched.
    unsafe {
        let classes = pg_sys::relation_open(pg_sys::RelationRelationId, lock_mode);
        let (index, count) = (pg_sys::ClassNameNspIndexId.into(), keys.len() as i32);
        let scan =
            pg_sys::systable_beginscan(classes, index, true, null_mut(), count, keys.as_mut_ptr());
        while let Some(class) = pg_sys::heap_tuple_get_struct::<pg_sys::FormData_pg_class>(
            pg_sys::systable_getnext(scan),
        )
        .as_ref()
        {
            if class.relkind as u8 == pg_sys::RELKIND_SEQUENCE {
                names.push(CStr::from_ptr(class.relname.data.as_ptr()).into());
            }
        }
        pg_sys::systable_endscan(scan);
        pg_sys::relation_close(classes, lock_mode);
    }
    names
}

pub fn database_exists(oid: Oid) -> bool {
    let none = Datum::null();
    // SAFETY: a catalog lookup, within a transaction, on caches that were just brought up to date.
    unsafe {
        pg_sys::AcceptInvalidationMessages();
        pg_sys::SearchSysCacheExists(
            pg_sys::SysCacheIdentifier::DATABASEOID as i32,
            oid.into(),
            none,
            none,
            none,
        )
    }
}

/// An open relation. Its lock goes with it, not at the end of the transaction, or one
/// transaction over thousands of shards would fill the lock table.
pub struct Relation {
    pub raw: pg_sys::Relation,
    lock_mode: pg_sys::LOCKMODE,
}

impl Relation {
    pub fn open(schema: Oid, name: &CStr, lock_mode: u32) -> Option<Self> {
        let lock_mode = lock_mode.cast_signed();
        loop {
            let oid = relation_oid(schema, name)?;
            // SAFETY: within a transaction. It gives null, and no lock, if the relation was dropped
            // while we waited; the wait has then refreshed the caches for another try.
            let raw = unsafe { pg_sys::try_relation_open(oid, lock_mode) };
            if !raw.is_null() {
                return Some(Self { raw, lock_mode });
            }
        }
    }

    pub fn data(&self) -> &pg_sys::RelationData {
        // SAFETY: an open relation's cache entry stays put.
        unsafe { &*self.raw }
    }

    pub fn class(&self) -> &pg_sys::FormData_pg_class {
        // SAFETY: every relation has one.
        unsafe { &*self.data().rd_rel }
    }
}

impl Drop for Relation {
    fn drop(&mut self) {
        // After an error, the abort closes it.
        if !std::thread::panicking() {
            // SAFETY: opened with this mode, and not used again.
            unsafe { pg_sys::relation_close(self.raw, self.lock_mode) };
        }
    }
}
