//! Flushing the write-ahead log, and waiting for the synchronous standbys.

use std::ffi::CStr;
use std::sync::LazyLock;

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
        // SAFETY: a plain read of one aligned word, which only grows.
        let flushed = unsafe {
            (&raw const (*pg_sys::WalSndCtl).lsn[pg_sys::SYNC_REP_WAIT_FLUSH as usize])
                .read_volatile()
        };
        flushed >= lsn || !has_synchronous_standbys()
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

/// What a commit goes by. This backend's own setting is as old as its statement, or older.
fn has_synchronous_standbys() -> bool {
    const KNOWN: u8 = 1;
    const DEFINED: u8 = 2;
    // SAFETY: plain reads. In every release the byte follows the positions.
    unsafe {
        let status = (&raw const (*pg_sys::WalSndCtl).lsn).add(1).cast::<u8>().read_volatile();
        let names = pg_sys::SyncRepStandbyNames;
        if max_wal_senders == 0 {
            false
        } else if !*STATUS_HAS_FLAGS {
            status != 0
        } else if status & KNOWN != 0 {
            status & DEFINED != 0
        } else {
            // The checkpointer has not started yet.
            !names.is_null() && *names != 0
        }
    }
}

/// Those flags replaced a `bool` in the minor releases of May 2025, and the running server need not
/// be the one that this was built for.
static STATUS_HAS_FLAGS: LazyLock<bool> = LazyLock::new(|| {
    // SAFETY: every server has this setting.
    let version = unsafe {
        CStr::from_ptr(pg_sys::GetConfigOption(c"server_version_num".as_ptr(), false, false))
    };
    let version: u32 = version.to_string_lossy().parse().unwrap_or(0);
    let first = [130021, 140018, 150013, 160009, 170005];
    first.into_iter().all(|first| version / 100 != first / 100 || version >= first)
});

/// Whether this server has replayed any WAL since it started. A clean restart forgets that.
pub fn started_by_recovery() -> bool {
    // SAFETY: a read of shared memory. The timeline is not asked for.
    unsafe { pg_sys::GetXLogReplayRecPtr(std::ptr::null_mut()) != 0 }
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
