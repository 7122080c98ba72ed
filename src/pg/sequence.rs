//! Reading and writing a sequence's page, with the WAL record that `setval` writes.
//!
//! `setval` itself can lower a value, fails in read-only transactions, and keeps its lock to the
//! end of the transaction. pgrx has no bindings for `commands/sequence.h`, so its shapes, which
//! are the same in 13 to 18, are declared here.

use std::ffi::CStr;

use pgrx::pg_sys::{self, Oid};
use shardid::counter::server;
use shardid::counter::shared::Lsn;
use shardid::counter::tick::Tick;
use shardid::{Error, Kind, Result};

use super::catalog::Relation;

const XLOG_SEQ_LOG: u8 = 0x00;

/// Twice the Unix millisecond of 2025, which lies in 2080. From here on we store only odd values.
const DOUBLED_MS: i64 = 3_471_379_200_000;

/// A script that doubles every sequence for a margin would end most layouts. It leaves a value that
/// we never store, so that is read as what it was.
fn undoubled(mut stored: i64) -> i64 {
    while stored >= DOUBLED_MS && stored % 2 == 0 {
        stored /= 2;
    }
    stored
}

/// At least 1, the sequence's MINVALUE, or a dump's setval would be refused.
fn storable(unix_ms: i64) -> i64 {
    unix_ms.max(1) | i64::from(unix_ms >= DOUBLED_MS)
}

/// `FormData_pg_sequence_data`.
#[repr(C)]
struct Row {
    last_value: i64,
    log_cnt: i64,
    is_called: bool,
}

#[cfg(any(feature = "pg13", feature = "pg14", feature = "pg15"))]
fn storage(relation: &pg_sys::RelationData) -> (pg_sys::RelFileNode, pg_sys::SubTransactionId) {
    (relation.rd_node, relation.rd_firstRelfilenodeSubid)
}

#[cfg(any(feature = "pg16", feature = "pg17", feature = "pg18"))]
fn storage(relation: &pg_sys::RelationData) -> (pg_sys::RelFileLocator, pg_sys::SubTransactionId) {
    (relation.rd_locator, relation.rd_firstRelfilelocatorSubid)
}

/// Its one page stays pinned, since a renewal reads it and then writes it.
pub struct Sequence(Relation, pg_sys::Buffer);

impl Drop for Sequence {
    fn drop(&mut self) {
        // After an error, the abort releases it.
        if !std::thread::panicking() {
            // SAFETY: pinned by `open`, and not used again.
            unsafe { pg_sys::ReleaseBuffer(self.1) };
        }
    }
}

impl Sequence {
    pub fn open(schema: Oid, name: &CStr) -> Result<Option<Self>> {
        // The mode that `nextval` takes: it keeps ALTER SEQUENCE from copying the value under us.
        let Some(relation) = Relation::open(schema, name, pg_sys::RowExclusiveLock) else {
            return Ok(None);
        };
        let refuse = |kind, problem, hint| {
            Err(Error::new(kind, format!("shardid.{} {problem}", name.to_string_lossy()))
                .detail("pg_shardid keeps a counter under that name, and could not keep it safe.")
                .hint(hint))
        };
        let class = relation.class();
        if class.relkind as u8 != pg_sys::RELKIND_SEQUENCE {
            refuse(Kind::WrongObjectType, "is not a sequence", "Rename it.")
        } else if class.relpersistence as u8 != pg_sys::RELPERSISTENCE_PERMANENT {
            refuse(Kind::WrongState, "is unlogged", "Use ALTER SEQUENCE ... SET LOGGED.")
        } else if relation.data().rd_createSubid == 0 && storage(relation.data()).1 != 0 {
            // A rollback would bring back the old file, without what we write to the new one.
            refuse(
                Kind::WrongState,
                "was rewritten in this transaction",
                "Commit the ALTER SEQUENCE first.",
            )
        } else {
            // SAFETY: a logged sequence has one page.
            let buffer = unsafe { pg_sys::ReadBuffer(relation.raw, 0) };
            Ok(Some(Self(relation, buffer)))
        }
    }

    pub fn oid(&self) -> Oid {
        self.0.data().rd_id
    }
}

impl server::Sequence for Sequence {
    fn is_committed(&self) -> bool {
        self.0.data().rd_createSubid == 0
    }

    fn read_ms(&self) -> i64 {
        // SAFETY: the row is valid while the buffer is locked.
        let read = |_, _, row: *mut Row| unsafe { (*row).last_value };
        undoubled(self.with_row(pg_sys::BUFFER_LOCK_SHARE, read)).clamp(0, Tick::END_MS)
    }

    fn write_ms(&self, change: impl FnOnce(i64) -> Option<i64>) -> Lsn {
        // As RelationNeedsWAL has it: with minimal WAL, a new relation is synced at commit instead.
        // SAFETY: fixed at server start.
        let needs_wal = self.is_committed()
            || unsafe { pg_sys::wal_level } > pg_sys::WalLevel::WAL_LEVEL_MINIMAL as i32;
        let (mut file, _) = storage(self.0.data());
        // SAFETY: the buffer is pinned and locked exclusively, and what is registered lives until XLogInsert.
        self.with_row(pg_sys::BUFFER_LOCK_EXCLUSIVE, |buffer, tuple, row| unsafe {
            let page = pg_sys::BufferGetPage(buffer).cast::<pg_sys::PageHeaderData>();
            let mut lsn =
                u64::from((*page).pd_lsn.xlogid) << 32 | u64::from((*page).pd_lsn.xrecoff);
            let Some(last_value) = change(undoubled((*row).last_value)).map(storable) else {
                return lsn;
            };

            // A failure between changing the page and logging it must be a PANIC.
            pg_sys::CritSectionCount += 1;
            (*row).last_value = last_value;
            (*row).log_cnt = 0;
            (*row).is_called = true;
            // Dirty before logged: a checkpoint whose redo point is past the record then writes the page.
            pg_sys::MarkBufferDirty(buffer);
            if needs_wal {
                pg_sys::XLogBeginInsert();
                pg_sys::XLogRegisterBuffer(0, buffer, pg_sys::REGBUF_WILL_INIT as u8);
                // `xl_seq_rec` is just the file's identity. The tuple follows it.
                pg_sys::XLogRegisterData((&raw mut file).cast(), size_of_val(&file) as _);
                pg_sys::XLogRegisterData(tuple.cast(), tuple.len() as _);
                lsn = pg_sys::XLogInsert(pg_sys::RmgrIds::RM_SEQ_ID as u8, XLOG_SEQ_LOG);
                (*page).pd_lsn =
                    pg_sys::PageXLogRecPtr { xlogid: (lsn >> 32) as u32, xrecoff: lsn as u32 };
            }
            pg_sys::CritSectionCount -= 1;
            lsn
        })
    }
}

impl Sequence {
    /// Calls `body` with the locked buffer, its one tuple, and the row in that tuple.
    fn with_row<T>(
        &self,
        lock_mode: u32,
        body: impl FnOnce(pg_sys::Buffer, *mut [u8], *mut Row) -> T,
    ) -> T {
        // SAFETY: `open` saw that this is a sequence, and a sequence has one page with one tuple.
        unsafe {
            let buffer = self.1;
            pg_sys::LockBuffer(buffer, lock_mode.cast_signed());
            let page = pg_sys::BufferGetPage(buffer);
            // From 16, `PageGetItemId` and `PageGetItem` are inline functions that pgrx does not bind.
            let item = (&raw const (*page.cast::<pg_sys::PageHeaderData>()).pd_linp)
                .cast::<pg_sys::ItemIdData>();
            if ((*item).lp_len() as usize) < size_of::<pg_sys::HeapTupleHeaderData>() {
                pgrx::ereport!(
                    ERROR,
                    pgrx::PgSqlErrorCode::ERRCODE_DATA_CORRUPTED,
                    "a sequence of pg_shardid has lost its row"
                );
            }
            let tuple = page.cast::<u8>().add((*item).lp_off() as usize);
            let row =
                tuple.add((*tuple.cast::<pg_sys::HeapTupleHeaderData>()).t_hoff.into()).cast();
            let result = body(
                buffer,
                std::ptr::slice_from_raw_parts_mut(tuple, (*item).lp_len() as usize),
                row,
            );
            pg_sys::LockBuffer(buffer, pg_sys::BUFFER_LOCK_UNLOCK.cast_signed());
            result
        }
    }
}
