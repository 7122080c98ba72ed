//! Reading a shard's row in `shardid.fences`.

use std::ptr::null_mut;

use pgrx::pg_sys::{self, Datum};

use super::catalog::{self, FENCES, Installation, Relation};
use super::session;
use crate::logic::error::{Error, Kind, Result};
use crate::logic::shard::Shard;

const COLUMN_TYPES: [pg_sys::Oid; 4] =
    [pg_sys::INT4OID, pg_sys::INT8OID, pg_sys::BOOLOID, pg_sys::INT8OID];
const GENERATION_COLUMN: usize = 1;
const FENCED_COLUMN: usize = 2;

#[derive(Clone, Copy, Default)]
pub struct Fence {
    pub generation: i64,
    pub fenced: bool,
    /// The row is this transaction's own work, which a rollback would undo.
    pub uncommitted: bool,
}

pub fn require_open(installation: Installation, shard: Shard) -> Result<Fence> {
    let fence = read(installation, shard)?;
    if !fence.fenced {
        return Ok(fence);
    }
    Err(Error::new(Kind::WrongState, format!("shard {shard} is fenced in this database"))
        .detail("It was given up with shardid.release.")
        .hint("Write to the server that adopted it, or take it back with shardid.adopt."))
}

/// Reads the latest committed row, whatever the transaction's isolation level, and runs no SQL.
pub fn read(installation: Installation, shard: Shard) -> Result<Fence> {
    let table = Relation::open(installation.schema, FENCES, pg_sys::AccessShareLock)
        .ok_or_else(|| catalog::missing(FENCES))?;
    session::watch(table.data().rd_id);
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
        let mut key = pg_sys::ScanKeyData::default();
        pg_sys::ScanKeyInit(
            &raw mut key,
            1,
            pg_sys::BTEqualStrategyNumber as u16,
            pg_sys::F_INT4EQ.into(),
            shard.number().into(),
        );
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
