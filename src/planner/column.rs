//! A column's own layout, where its default or its type says it outright.

use pgrx::PgRelation;
use pgrx::pg_sys::{self, Oid};
use shardid::internal::quote;
use shardid::{Layout, otid};

use super::function::{Call, Function, LayoutArgument, Role};
use super::tree::Node;

pub struct Column {
    table: PgRelation,
    attribute: pg_sys::FormData_pg_attribute,
}

impl Column {
    /// `table` is one of the query's. No other is opened, since its lock could deadlock.
    pub fn open(table: Oid, number: i16) -> Option<Self> {
        // SAFETY: the parser has locked each table of the query.
        let table = unsafe { PgRelation::open(table) };
        let attribute = *table.tuple_desc().get(usize::try_from(number).ok()?.checked_sub(1)?)?;
        Some(Self { table, attribute })
    }

    /// For a message.
    pub fn describe(&self) -> String {
        // SAFETY: an open relation has its row of pg_class, and a name ends with a zero byte.
        let [column, table] = unsafe {
            [&self.attribute.attname, &(*self.table.rd_rel).relname]
                .map(|name| quote(&std::ffi::CStr::from_ptr(name.data.as_ptr()).to_string_lossy()))
        };
        format!("column {column} of table {table}")
    }

    /// `ours` is any public function of the extension, by which its types are found. No part of a
    /// default is run: it is code of the table's owner.
    pub fn layout(&self, ours: Function) -> Option<Layout> {
        match self.generator().map(Call::layout) {
            Some(LayoutArgument::Known(layout)) => Some(layout),
            Some(LayoutArgument::Computed(_)) => None,
            None => (self.attribute.atttypid == ours.sibling_type(c"otid")).then_some(otid::LAYOUT),
        }
    }

    fn generator(&self) -> Option<Call> {
        let (table, number) = (self.table.as_ptr(), self.attribute.attnum.into());
        // SAFETY: the column exists. This gives its default, or else its domain's, or null.
        let default = (self.attribute.attidentity == 0)
            .then(|| unsafe { Node::new(pg_sys::build_column_default(table, number)) })?;
        Call::of(default.uncast(), Role::Generator)
    }
}
