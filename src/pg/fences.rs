//! Reading a shard's row in `shardid.fences`.

use std::ptr::null_mut;

use pgrx::pg_sys::{self, Datum};
use shardid::counter::server::Fence;
use shardid::internal::Shard;
use shardid::{Error, Kind, Result};

use super::catalog::{self, FENCES, Installation, Relation};

const COLUMN_TYPES: [pg_sys::Oid; 4] =
    [pg_sys::INT4OID, pg_sys::INT8OID, pg_sys::BOOLOID, pg_sys::INT8OID];
const GENERATION_COLUMN: usize = 1;
const FENCED_COLUMN: usize = 2;

/// Reads the latest committed row, whatever the transaction's isolation level, and runs no SQL.
/// `watch` is given the table.
pub fn read(installation: Installation, shard: Shard, watch: fn(pg_sys::Oid)) -> Result<Fence> {
    let table = Relation::open(installation.schema, FENCES, pg_sys::AccessShareLock)
        .ok_or_else(|| catalog::missing(FENCES))?;
    watch(table.data().rd_id);
    // SAFETY: the descriptor of an open relation.
    let columns = unsafe { pgrx::PgTupleDesc::from_pg_unchecked(table.data().rd_att) };
    // The schema's owner could put any relation under this name, and we are about to trust its shape.
    if table.class().relkind as u8 != pg_sys::RELKIND_RELATION
        || !columns.iter().map(|column| column.atttypid).eq(COLUMN_TYPES)
    {
        return Err(Error::new(
            Kind::WrongObjectType,
            "shardid.fences is not the table that pg_shardid made",
        ));
    }

    // SAFETY: the columns are as checked, and the tuple is read before the scan ends.
    unsafe {
        #[cfg(not(feature = "pg18"))]
        let index = pg_sys::RelationGetPrimaryKeyIndex(table.raw);
        #[cfg(feature = "pg18")]
        let index = pg_sys::RelationGetPrimaryKeyIndex(table.raw, false);
        let mut key = catalog::scan_key(1, pg_sys::F_INT4EQ, shard.number().into());
        // Given no snapshot, a scan of a table that has no syscache takes a fresh one.
        let scan = pg_sys::systable_beginscan(
            table.raw,
            index,
            index != pg_sys::Oid::INVALID,
            null_mut(),
            1,
            &raw mut key,
        );
        let tuple = pg_sys::systable_getnext(scan);
        let mut fence = Fence::default();
        if !tuple.is_null() {
            let (mut values, mut nulls) =
                ([Datum::null(); COLUMN_TYPES.len()], [false; COLUMN_TYPES.len()]);
            pg_sys::heap_deform_tuple(
                tuple,
                table.data().rd_att,
                values.as_mut_ptr(),
                nulls.as_mut_ptr(),
            );
            fence.generation = values[GENERATION_COLUMN].value() as i64;
            fence.fenced = values[FENCED_COLUMN].value() as u8 != 0;
            fence.uncommitted = pg_sys::TransactionIdIsCurrentTransactionId(
                pg_sys::HeapTupleHeaderGetXmin((*tuple).t_data),
            );
        }
        pg_sys::systable_endscan(scan);
        Ok(fence)
    }
}
