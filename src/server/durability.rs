//! Making WAL that another transaction wrote as safe as a commit of our own would.

use pgrx::pg_sys;

use crate::logic::counter::Lsn;
use crate::logic::error::{Error, Kind, Result};

unsafe extern "C" {
    // pgrx does not bind it for 13.
    static max_wal_senders: std::ffi::c_int;
    // It raises no error, so it needs none of pg_sys's `sigsetjmp`.
    fn GetTopTransactionIdIfAny() -> pg_sys::TransactionId;
}

/// Makes the log up to `lsn` as durable as `synchronous_commit` asks. Only for the pre-commit callback.
#[inline]
pub(super) fn secure(lsn: Lsn) {
    if lsn != 0 && !commit_will_flush() {
        flush(lsn);
    }
}

/// RecordTransactionCommit flushes and waits only if there is both an xid and some WAL. Its record
/// then comes after every lease that we used.
#[inline]
fn commit_will_flush() -> bool {
    // SAFETY: plain reads of this backend's state.
    unsafe {
        pg_sys::XactLastRecEnd != 0 && GetTopTransactionIdIfAny() != pg_sys::InvalidTransactionId
    }
}

#[inline(never)]
fn flush(lsn: Lsn) {
    // SAFETY: before the commit, where WAL may be written and errors may still be raised.
    unsafe {
        let level = pg_sys::synchronous_commit;
        if level == pg_sys::SyncCommitLevel::SYNCHRONOUS_COMMIT_OFF as i32 {
            pg_sys::XLogSetAsyncXactLSN(lsn);
        } else if level == pg_sys::SyncCommitLevel::SYNCHRONOUS_COMMIT_LOCAL_FLUSH as i32
            || is_replicated(lsn)
        {
            pg_sys::XLogFlush(lsn);
        } else {
            // The queue of waiters asserts that no two wait for one LSN, and many share a lease's.
            let mut filler = 0_u8;
            pg_sys::XLogBeginInsert();
            pg_sys::XLogRegisterData((&raw mut filler).cast(), 1);
            let own_lsn =
                pg_sys::XLogInsert(pg_sys::RmgrIds::RM_XLOG_ID as u8, pg_sys::XLOG_NOOP as u8);
            pg_sys::XLogFlush(own_lsn);
            // An interrupt must not leave this backend in that queue.
            pg_sys::InterruptHoldoffCount += 1;
            pg_sys::SyncRepWaitForLSN(own_lsn, false);
            pg_sys::InterruptHoldoffCount -= 1;
        }
    }
}

/// Whether the synchronous standbys, if there are any, have flushed the log up to `lsn`.
fn is_replicated(lsn: Lsn) -> bool {
    // SAFETY: plain reads. The position is one aligned word, which only grows.
    unsafe {
        let names = pg_sys::SyncRepStandbyNames;
        let has_standbys = max_wal_senders > 0 && !names.is_null() && *names != 0;
        let flushed = &raw const (*pg_sys::WalSndCtl).lsn[pg_sys::SYNC_REP_WAIT_FLUSH as usize];
        !has_standbys || flushed.read_volatile() >= lsn
    }
}

/// Cancelling a commit's wait for the standbys only warns, so this looks at what they confirmed.
pub fn require_last_commit_replicated() -> Result<()> {
    // SAFETY: a plain read of this backend's state.
    if is_replicated(unsafe { pg_sys::XactLastCommitEnd }) {
        return Ok(());
    }
    Err(Error::new(Kind::WrongState, "the synchronous standby has not confirmed the fence")
        .detail("The shard is fenced here, but a failover could lift the fence.")
        .hint("Call shardid.release again."))
}
