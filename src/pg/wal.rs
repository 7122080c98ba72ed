//! Flushing the write-ahead log, and waiting for the synchronous standbys.

use pgrx::pg_sys::{self, SyncCommitLevel};
use shardid::counter::server::{CommitLevel, Log};
use shardid::counter::shared::Lsn;
use shardid::{Error, Kind, Result};

unsafe extern "C" {
    // pgrx does not bind it for 13.
    static max_wal_senders: std::ffi::c_int;
    // It raises no error, so it needs none of pg_sys's `sigsetjmp`.
    fn GetTopTransactionIdIfAny() -> pg_sys::TransactionId;
}

/// Only for the pre-commit callback, where WAL may be written and errors may still be raised.
pub struct Wal;

impl Log for Wal {
    /// RecordTransactionCommit flushes and waits only if there is both an xid and some WAL.
    #[inline]
    fn commit_will_flush(&self) -> bool {
        // SAFETY: plain reads of this backend's state.
        unsafe {
            pg_sys::XactLastRecEnd != 0
                && GetTopTransactionIdIfAny() != pg_sys::InvalidTransactionId
        }
    }

    fn commit_level(&self) -> CommitLevel {
        // SAFETY: a plain read of a setting.
        match unsafe { pg_sys::synchronous_commit }.cast_unsigned() {
            SyncCommitLevel::SYNCHRONOUS_COMMIT_OFF => CommitLevel::Off,
            SyncCommitLevel::SYNCHRONOUS_COMMIT_LOCAL_FLUSH => CommitLevel::Local,
            _ => CommitLevel::Replicated,
        }
    }

    fn flush_soon(&self, lsn: Lsn) {
        // SAFETY: the position is the end of a record.
        unsafe { pg_sys::XLogSetAsyncXactLSN(lsn) };
    }

    fn flush(&self, lsn: Lsn) {
        // SAFETY: the position is the end of a record.
        unsafe { pg_sys::XLogFlush(lsn) };
    }

    fn is_replicated(&self, lsn: Lsn) -> bool {
        // SAFETY: plain reads. The position is one aligned word, which only grows.
        unsafe {
            let names = pg_sys::SyncRepStandbyNames;
            let has_standbys = max_wal_senders > 0 && !names.is_null() && *names != 0;
            let flushed = &raw const (*pg_sys::WalSndCtl).lsn[pg_sys::SYNC_REP_WAIT_FLUSH as usize];
            !has_standbys || flushed.read_volatile() >= lsn
        }
    }

    fn write_filler(&self) -> Lsn {
        let mut filler = 0_u8;
        // SAFETY: the data lives until XLogInsert.
        unsafe {
            pg_sys::XLogBeginInsert();
            pg_sys::XLogRegisterData((&raw mut filler).cast(), 1);
            pg_sys::XLogInsert(pg_sys::RmgrIds::RM_XLOG_ID as u8, pg_sys::XLOG_NOOP as u8)
        }
    }

    fn wait_for_standbys(&self, lsn: Lsn) {
        // SAFETY: interrupts are held, so none leaves this backend in the queue of waiters.
        unsafe {
            pg_sys::InterruptHoldoffCount += 1;
            pg_sys::SyncRepWaitForLSN(lsn, false);
            pg_sys::InterruptHoldoffCount -= 1;
        }
    }
}

/// Cancelling a commit's wait for the standbys only warns, so this looks at what they confirmed.
pub fn require_last_commit_replicated() -> Result<()> {
    // SAFETY: a plain read of this backend's state.
    if Wal.is_replicated(unsafe { pg_sys::XactLastCommitEnd }) {
        return Ok(());
    }
    Err(Error::new(Kind::WrongState, "the synchronous standby has not confirmed the fence")
        .detail("The shard is fenced here, but a failover could lift the fence.")
        .hint("Call shardid.release again."))
}
