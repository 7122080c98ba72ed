//! `shardid.recovery_marker`, an unlogged table. Every recovery empties it, and nothing else that
//! happens to a server does.

use std::ffi::CStr;
use std::ptr::null_mut;

use pgrx::pg_sys::{self, ForkNumber};

use super::catalog::{Installation, Relation};

const NAME: &CStr = c"recovery_marker";

pub struct Marker(Relation);

impl Marker {
    /// Not on a standby. A database that is older than the marker has none.
    pub fn open(installation: Installation) -> Option<Self> {
        let table = Relation::open(installation.schema, NAME, pg_sys::RowExclusiveLock)?;
        let class = table.class();
        // The schema's owner could put any relation under this name.
        let is_ours = class.relkind as u8 == pg_sys::RELKIND_RELATION
            && class.relpersistence as u8 == pg_sys::RELPERSISTENCE_UNLOGGED
            && class.relam == pg_sys::HEAP_TABLE_AM_OID
            && class.relnatts == 0;
        is_ours.then_some(Self(table))
    }

    pub fn is_empty(&self) -> bool {
        // SAFETY: an open table.
        unsafe {
            pg_sys::RelationGetNumberOfBlocksInFork(self.0.raw, ForkNumber::MAIN_FORKNUM) == 0
        }
    }

    /// Works in a read-only transaction too. The row is frozen, so a rollback leaves it.
    pub fn fill(&self) {
        // SAFETY: an open heap with no columns, so no values are read.
        unsafe {
            let row = pg_sys::heap_form_tuple(self.0.data().rd_att, null_mut(), null_mut());
            let (command, frozen) = (pg_sys::GetCurrentCommandId(true), pg_sys::HEAP_INSERT_FROZEN);
            pg_sys::heap_insert(self.0.raw, row, command, frozen.cast_signed(), null_mut());
        }
    }
}
