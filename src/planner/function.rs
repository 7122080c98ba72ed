//! Telling our functions from others. Names prove nothing, since a schema's owner can reuse them.
//! Only a superuser can bind a function to a symbol of this library.

use std::ffi::CStr;

use pgrx::FromDatum;
use pgrx::pg_sys::{self, Datum, Oid, SysCacheIdentifier};
use shardid::{Layout, otid};

use super::tree::{Node, Shape};
use crate::backend::layouts;
use crate::pg::report::or_raise;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Time,
    Floor,
    During,
    Generator,
    /// Only the planner writes calls of these.
    Helper,
}

/// The symbol, the name in SQL and the role.
const FUNCTIONS: [(&str, &str, Role); 15] = [
    ("id_time", "id_time", Role::Time),
    ("id_time_in_layout", "id_time", Role::Time),
    ("otid_time", "otid_time", Role::Time),
    ("id_floor", "id_floor", Role::Floor),
    ("otid_floor", "otid_floor", Role::Floor),
    ("next_id", "next_id", Role::Generator),
    ("next_id_in_layout", "next_id", Role::Generator),
    ("next_id_of_setting", "next_id", Role::Generator),
    ("otid_generate", "otid_generate", Role::Generator),
    ("otid_generate_at", "otid_generate", Role::Generator),
    ("id_bound", "_id_bound", Role::Helper),
    ("id_bound_of_timestamp", "_id_bound", Role::Helper),
    ("id_bound_of_date", "_id_bound", Role::Helper),
    ("implied", "_implied", Role::Helper),
    ("planner_support", "_planner_support", Role::Helper),
];

#[derive(Clone, Copy)]
pub struct Function {
    pub oid: Oid,
    pub name: &'static str,
    role: Role,
    schema: Oid,
    support: Oid,
}

/// A call of one of our functions.
#[derive(Clone, Copy)]
pub struct Call {
    pub function: Function,
    arguments: Node,
}

/// The layout that a call works in.
pub enum LayoutArgument {
    Known(Layout),
    Computed(Node),
}

impl Function {
    fn of(oid: Oid) -> Option<Self> {
        const CACHE: i32 = SysCacheIdentifier::PROCOID as i32;
        // PostgreSQL's own functions need no lookup. An extension that was created in single-user mode
        // has OIDs below `FirstNormalObjectId`.
        if oid.to_u32() < pg_sys::FirstGenbkiObjectId {
            return None;
        }
        // SAFETY: the tuple is a row of pg_proc, read before it is released.
        unsafe {
            let tuple = pg_sys::SearchSysCache1(CACHE, oid.into());
            if tuple.is_null() {
                return None;
            }
            let row = &*pg_sys::heap_tuple_get_struct::<pg_sys::FormData_pg_proc>(tuple);
            let text = |column: u32| {
                let mut is_null = false;
                let datum = pg_sys::SysCacheGetAttr(CACHE, tuple, column as i16, &raw mut is_null);
                <&[u8]>::from_datum(datum, is_null)
            };
            // Only a function in C has a library.
            let found = text(pg_sys::Anum_pg_proc_probin)
                .filter(|library| library.ends_with(b"pg_shardid"))
                .and_then(|_| text(pg_sys::Anum_pg_proc_prosrc)?.strip_suffix(b"_wrapper"))
                .and_then(|symbol| FUNCTIONS.iter().find(|(ours, ..)| ours.as_bytes() == symbol))
                .map(|&(_, name, role)| (name, role))
                .or_else(|| is_during(row).then_some(("id_during", Role::During)))
                .map(|(name, role)| Self {
                    oid,
                    name,
                    role,
                    schema: row.pronamespace,
                    support: row.prosupport,
                });
            pg_sys::ReleaseSysCache(tuple);
            found
        }
    }

    /// One of the extension's types, which are in this function's schema.
    pub fn sibling_type(self, name: &CStr) -> Oid {
        oid_in(
            SysCacheIdentifier::TYPENAMENSP as i32,
            [name.as_ptr().into(), self.schema.into(), 0.into()],
        )
    }

    /// One of the functions beside this one's support function.
    pub fn helper(self, name: &CStr, types: &[Oid]) -> Option<Self> {
        // SAFETY: the vector is a copy of the slice, and a support function cannot be dropped.
        let (types, schema) = unsafe {
            let types = pg_sys::buildoidvector(types.as_ptr(), types.len() as i32);
            (types, pg_sys::get_func_namespace(self.support))
        };
        let keys = [name.as_ptr().into(), types.into(), schema.into()];
        Self::of(oid_in(SysCacheIdentifier::PROCNAMEARGSNSP as i32, keys))
    }
}

/// It is written in SQL, so that the planner inlines it. Only a superuser can give it our support function.
fn is_during(row: &pg_sys::FormData_pg_proc) -> bool {
    row.pronargs == 4 && Function::of(row.prosupport).is_some()
}

pub fn may_execute(role: Oid, function: Oid) -> bool {
    let execute = pg_sys::ACL_EXECUTE as pg_sys::AclMode;
    // SAFETY: a catalog lookup, within a transaction.
    unsafe {
        #[cfg(any(feature = "pg13", feature = "pg14", feature = "pg15"))]
        let result = pg_sys::pg_proc_aclcheck(function, role, execute);
        #[cfg(any(feature = "pg16", feature = "pg17", feature = "pg18"))]
        let result = pg_sys::object_aclcheck(pg_sys::ProcedureRelationId, function, role, execute);
        result == pg_sys::AclResult::ACLCHECK_OK
    }
}

fn oid_in(cache: i32, [first, second, third]: [Datum; 3]) -> Oid {
    // SAFETY: the callers give each cache its keys, and its catalog's first column is the OID.
    unsafe { pg_sys::GetSysCacheOid(cache, 1, first, second, third, 0.into()) }
}

impl Call {
    pub fn of(node: Node, role: Role) -> Option<Self> {
        let Shape::Call(oid, arguments) = node.shape() else { return None };
        Some(Self { function: Function::of(oid).filter(|found| found.role == role)?, arguments })
    }

    /// The ID that a decoder reads.
    pub fn id(self) -> Node {
        self.arguments.item(0)
    }

    /// Each function but `id_during` takes its layout second. The planner has put named arguments in order.
    /// In a column's default they are still named, and so count as computed.
    pub fn layout(self) -> LayoutArgument {
        let argument = self.arguments.item(if self.function.role == Role::During { 3 } else { 1 });
        match argument.shape() {
            _ if argument == Node::NULL => LayoutArgument::Known(self.unnamed_layout()),
            Shape::Const(Some(word)) => {
                LayoutArgument::Known(Layout::from_stored(word.value() as u64))
            }
            _ => LayoutArgument::Computed(argument),
        }
    }

    /// What a call with no layout means.
    fn unnamed_layout(self) -> Layout {
        match self.function.role {
            _ if self.function.name.starts_with("otid") => otid::LAYOUT,
            Role::Generator => Layout::INSTAGRAM,
            _ => or_raise(layouts::of_database),
        }
    }
}
