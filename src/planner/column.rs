//! A column's own layout, by the rules of `shardid.id_columns` in sql/common/time/columns.sql.

use std::ffi::CStr;
use std::ptr::null_mut;

use pgrx::PgRelation;
use pgrx::pg_sys::ffi::pg_guard_ffi_boundary;
use pgrx::pg_sys::{self, Oid};
use shardid::internal::{parse_layout, quote};
use shardid::{Layout, otid};

use super::function::{Call, Function, Role};
use super::literal;
use super::query::Origin;
use super::tree::Node;

// pgrx has no binding for this.
unsafe extern "C-unwind" {
    fn get_partition_ancestors(partition: Oid) -> *mut pg_sys::List;
}

pub struct Column {
    table: PgRelation,
    attribute: pg_sys::FormData_pg_attribute,
}

impl Column {
    pub fn open(origin: Origin) -> Option<Self> {
        // SAFETY: the parser has locked each table of the query.
        Self::of(unsafe { PgRelation::open(origin.table) }, origin.column)
    }

    fn of(table: PgRelation, number: i16) -> Option<Self> {
        let attribute = *table.tuple_desc().get(usize::try_from(number).ok()?.checked_sub(1)?)?;
        Some(Self { table, attribute })
    }

    fn name(&self) -> &CStr {
        // SAFETY: a name ends with a zero byte.
        unsafe { CStr::from_ptr(self.attribute.attname.data.as_ptr()) }
    }

    /// For a message.
    pub fn describe(&self) -> String {
        // SAFETY: an open relation has its row of pg_class.
        let table = unsafe { CStr::from_ptr((*self.table.rd_rel).relname.data.as_ptr()) };
        let [column, table] = [self.name(), table].map(|name| quote(&name.to_string_lossy()));
        format!("column {column} of table {table}")
    }

    /// `ours` is any public function of the extension, by which its types are found.
    pub fn layout(&self, ours: Function) -> Option<Layout> {
        let own = |column: &Self| column.default_layout().or_else(|| column.trigger_layout());
        own(self)
            .or_else(|| self.is_otid(ours).then_some(Some(otid::LAYOUT)))
            .or_else(|| self.in_ancestors().find_map(|column| own(&column)))?
    }

    /// Like the next, it gives `Some(None)` where a generator fills the column in an unknown layout.
    fn default_layout(&self) -> Option<Option<Layout>> {
        if self.attribute.attidentity != 0 {
            return None;
        }
        // SAFETY: the column exists. This gives its default, or else its domain's, or null.
        let default = unsafe {
            Node::new(pg_sys::build_column_default(
                self.table.as_ptr(),
                self.attribute.attnum.into(),
            ))
        };
        let call =
            Call::of(default.uncast()).filter(|call| call.function.role == Role::Generator)?;
        Some(literal::layout(call.layout(), null_mut()))
    }

    fn trigger_layout(&self) -> Option<Option<Layout>> {
        // SAFETY: an open relation keeps its triggers, each of which has that many C strings.
        unsafe {
            let triggers = self.table.trigdesc.as_ref()?;
            let triggers =
                std::slice::from_raw_parts(triggers.triggers, triggers.numtriggers as usize).iter();
            // Looking a function up may rebuild the relation's entry, so copy from it first.
            let candidates: Vec<_> = triggers
                .filter(|trigger| {
                    trigger.tgnargs > 0 && CStr::from_ptr(*trigger.tgargs) == self.name()
                })
                .map(|trigger| {
                    let layout =
                        (trigger.tgnargs > 3).then(|| CStr::from_ptr(*trigger.tgargs.add(3)));
                    let layout = layout.map(|typed| parse_layout(typed.to_bytes()).ok());
                    (trigger.tgfoid, layout.unwrap_or(Some(Layout::INSTAGRAM)))
                })
                .collect();
            let is_ours = |oid| Function::of(oid).is_some_and(|found| found.role == Role::Trigger);
            candidates.into_iter().find(|(oid, _)| is_ours(*oid)).map(|(_, layout)| layout)
        }
    }

    fn is_otid(&self, ours: Function) -> bool {
        let otid = ours.sibling_type(c"otid");
        std::iter::successors(Some(self.attribute.atttypid), |domain| base_type(*domain))
            .any(|type_id| type_id == otid)
    }

    /// A partition that was attached need not have the default that fills it.
    fn in_ancestors(&self) -> impl Iterator<Item = Self> {
        // SAFETY: catalog lookups. An ancestor cannot be dropped while its partition is locked.
        unsafe {
            let (oid, is_partition) = (self.table.oid(), (*self.table.rd_rel).relispartition);
            let ancestors = is_partition
                .then(|| Node::new(pg_guard_ffi_boundary(|| get_partition_ancestors(oid))));
            ancestors.unwrap_or(Node::NULL).oids().filter_map(|ancestor| {
                let table = PgRelation::with_lock(ancestor, pg_sys::AccessShareLock as i32);
                Self::of(table, pg_sys::get_attnum(ancestor, self.name().as_ptr()))
            })
        }
    }
}

/// The type right under a domain.
fn base_type(domain: Oid) -> Option<Oid> {
    // SAFETY: the tuple is a row of pg_type, read before it is released.
    unsafe {
        let tuple =
            pg_sys::SearchSysCache1(pg_sys::SysCacheIdentifier::TYPEOID as i32, domain.into());
        if tuple.is_null() {
            return None;
        }
        let base = (*pg_sys::heap_tuple_get_struct::<pg_sys::FormData_pg_type>(tuple)).typbasetype;
        pg_sys::ReleaseSysCache(tuple);
        Some(base).filter(|base| *base != Oid::INVALID)
    }
}
