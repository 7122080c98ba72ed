//! What Citus's catalogs say about this node.

use std::ffi::CStr;
use std::ptr::null_mut;

use pgrx::pg_sys::{self, Oid};

use super::catalog::Relation;

pub const COORDINATOR: i32 = 0;

pub fn is_loaded() -> bool {
    // SAFETY: it only looks the setting up.
    unsafe { !pg_sys::GetConfigOption(c"citus.version".as_ptr(), true, false).is_null() }
}

/// Whether the client is a node, and runs its part of a distributed statement here.
pub fn serves_a_node() -> bool {
    // SAFETY: the setting is a C string from the backend's start on.
    unsafe { CStr::from_ptr(pg_sys::application_name) }.to_bytes().starts_with(b"citus_internal")
}

/// Whether this is a coordinator that would not create the function on its workers. Citus passes on only
/// what is created after it, and not by an extension's script. `pg_upgrade` restores its list later.
pub fn withholds(function: Oid) -> bool {
    let lists = |table, column, number| Some(numbers(table, column, |_| ())?.contains(&number));
    lists(c"pg_dist_local_group", c"groupid", COORDINATOR) == Some(true)
        && lists(c"pg_dist_object", c"objid", function.to_u32().cast_signed()) == Some(false)
        && !serves_a_node()
        // SAFETY: it only reads a variable.
        && !unsafe { pg_sys::IsBinaryUpgrade }
}

/// A column of one of Citus's tables, or `None` in a database without Citus. `watch` is told of the
/// table before it is read. Citus invalidates those of its nodes when it changes a row.
pub fn numbers(table: &CStr, column: &CStr, watch: impl Fn(Oid)) -> Option<Vec<i32>> {
    let table =
        Relation::open(pg_sys::PG_CATALOG_NAMESPACE.into(), table, pg_sys::AccessShareLock)?;
    watch(table.data().rd_id);
    let (columns, mut numbers) = (table.data().rd_att, Vec::new());
    // SAFETY: the column has four bytes, and each tuple is read before the next is fetched. Given no
    // snapshot, the scan takes a fresh one.
    unsafe {
        let column = pg_sys::SPI_fnumber(columns, column.as_ptr());
        [pg_sys::INT4OID, pg_sys::OIDOID]
            .contains(&pg_sys::SPI_gettypeid(columns, column))
            .then_some(())?;
        let scan =
            pg_sys::systable_beginscan(table.raw, Oid::INVALID, false, null_mut(), 0, null_mut());
        while let Some(tuple) = pg_sys::systable_getnext(scan).as_mut() {
            let mut is_null = false;
            numbers.push(
                pg_sys::SPI_getbinval(tuple, columns, column, &raw mut is_null).value() as i32
            );
        }
        pg_sys::systable_endscan(scan);
    }
    Some(numbers)
}
