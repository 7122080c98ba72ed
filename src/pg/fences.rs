//! Reading `shardid.fences`: its latest committed rows, whatever the transaction's isolation level,
//! with no SQL, and with no lock left behind.

use std::ptr::null_mut;

use pgrx::pg_sys::{self, Datum, Oid};
use shardid::counter::server::Fence;
use shardid::internal::Shard;
use shardid::{Error, Kind, Result};

use super::catalog::{self, FENCES, Installation, Relation};

const COLUMN_TYPES: [Oid; 4] = [pg_sys::INT4OID, pg_sys::INT8OID, pg_sys::BOOLOID, pg_sys::INT8OID];

pub struct Fences(Relation);

impl Fences {
    pub fn open(installation: Installation) -> Result<Self> {
        let table = Relation::open(installation.schema, FENCES, pg_sys::AccessShareLock)
            .ok_or_else(|| catalog::missing(FENCES))?;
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
        drop(columns);
        Ok(Self(table))
    }

    pub fn oid(&self) -> Oid {
        self.0.data().rd_id
    }

    pub fn of(&self, shard: Shard) -> Fence {
        let key = catalog::scan_key(
            1,
            pg_sys::BTEqualStrategyNumber,
            pg_sys::F_INT4EQ,
            shard.number().into(),
        );
        self.scan(&mut [key], 1).pop().map(|(_, fence)| fence).unwrap_or_default()
    }

    pub fn all(&self) -> Vec<(Shard, Fence)> {
        self.scan(&mut [], usize::MAX)
    }

    pub fn is_empty(&self) -> bool {
        self.scan(&mut [], 1).is_empty()
    }

    fn scan(&self, keys: &mut [pg_sys::ScanKeyData], most: usize) -> Vec<(Shard, Fence)> {
        let (table, mut rows) = (&self.0, Vec::new());
        // SAFETY: the columns are as `open` checked, and each tuple is read before the next is fetched.
        unsafe {
            #[cfg(any(
                feature = "pg13",
                feature = "pg14",
                feature = "pg15",
                feature = "pg16",
                feature = "pg17"
            ))]
            let index = pg_sys::RelationGetPrimaryKeyIndex(table.raw);
            #[cfg(feature = "pg18")]
            let index = pg_sys::RelationGetPrimaryKeyIndex(table.raw, false);
            // Given no snapshot, a scan of a table that has no syscache takes a fresh one.
            let scan = pg_sys::systable_beginscan(
                table.raw,
                index,
                index != Oid::INVALID,
                null_mut(),
                keys.len() as i32,
                keys.as_mut_ptr(),
            );
            while rows.len() < most
                && let Some(tuple) = pg_sys::systable_getnext(scan).as_mut()
            {
                let (mut values, mut nulls) =
                    ([Datum::null(); COLUMN_TYPES.len()], [false; COLUMN_TYPES.len()]);
                let columns = table.data().rd_att;
                pg_sys::heap_deform_tuple(tuple, columns, values.as_mut_ptr(), nulls.as_mut_ptr());
                let [shard, generation, fenced, _] = values.map(Datum::value);
                let author = pg_sys::HeapTupleHeaderGetXmin(tuple.t_data);
                let fence = Fence {
                    generation: generation as i64,
                    fenced: fenced as u8 != 0,
                    uncommitted: pg_sys::TransactionIdIsCurrentTransactionId(author),
                };
                rows.extend(Shard::new((shard as i32).into()).map(|shard| (shard, fence)));
            }
            pg_sys::systable_endscan(scan);
        }
        rows
    }
}
