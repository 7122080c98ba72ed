//! Heavyweight locks.

use pgrx::pg_sys::{self, LockTagType, Oid};

/// Users' advisory locks have 1 or 2 in this field, so none can collide with ours.
const NAME_SPACE: u16 = 0x5349;

/// Locks a relation as `nextval` does: a rolled-back savepoint does not release it.
pub fn relation_for_transaction(relation: Oid, mode: u32) {
    // SAFETY: within a transaction. After an error, the abort resets the current owner.
    unsafe {
        let owner = pg_sys::CurrentResourceOwner;
        pg_sys::CurrentResourceOwner = pg_sys::TopTransactionResourceOwner;
        pg_sys::LockRelationOid(relation, mode.cast_signed());
        pg_sys::CurrentResourceOwner = owner;
    }
}

/// Runs `body` with the relation locked, unless that would wait.
pub fn if_free<T>(relation: Oid, mode: u32, body: impl FnOnce() -> T) -> Option<T> {
    // SAFETY: within a transaction. After an error, the abort releases the lock.
    unsafe {
        pg_sys::ConditionalLockRelationOid(relation, mode.cast_signed()).then(|| {
            let result = body();
            pg_sys::UnlockRelationOid(relation, mode.cast_signed());
            result
        })
    }
}

/// Waits for the other open transactions that hold exactly this lock now, and for the prepared ones
/// that hold this or a stronger one, as those of an earlier release do. `WaitForLockers` would wait
/// for every stronger lock.
pub fn wait_for_holders(relation: Oid, mode: u32) {
    let fields = |tag: pg_sys::LOCKTAG| (tag.locktag_type, tag.locktag_field1, tag.locktag_field2);
    let wanted = fields(tag(LockTagType::LOCKTAG_RELATION, relation, 0));
    // SAFETY: the list is a copy, made for us, of that many locks. Each names a transaction to wait for.
    unsafe {
        let all = &*pg_sys::GetLockStatusData();
        for lock in std::slice::from_raw_parts(all.locks, all.nelements as usize) {
            let (modes, is_prepared) = (lock.holdMask >> mode, lock.pid == 0);
            let holds = if is_prepared { modes != 0 } else { modes & 1 != 0 };
            if holds && fields(lock.locktag) == wanted && lock.pid != pg_sys::MyProcPid {
                #[cfg(any(feature = "pg13", feature = "pg14", feature = "pg15", feature = "pg16"))]
                let holder = pg_sys::VirtualTransactionId {
                    backendId: lock.backend,
                    localTransactionId: lock.lxid,
                };
                #[cfg(any(feature = "pg17", feature = "pg18"))]
                let holder = lock.vxid;
                pg_sys::VirtualXactLock(holder, true);
            }
        }
    }
}

/// The right to create the sequence that `number` stands for. Without it, two creators would meet
/// in pg_class's index and wait.
pub fn sequence_name(schema: Oid, number: u32, wait: bool) -> bool {
    let name = pg_sys::LOCKTAG {
        locktag_field4: NAME_SPACE,
        locktag_lockmethodid: pg_sys::USER_LOCKMETHOD as u8,
        ..tag(LockTagType::LOCKTAG_ADVISORY, schema, number)
    };
    // Creating anything in a schema takes this, and would queue behind a DROP SCHEMA.
    let schema = tag(LockTagType::LOCKTAG_OBJECT, pg_sys::NamespaceRelationId, schema.into());
    acquire(schema, pg_sys::AccessShareLock, wait) && acquire(name, pg_sys::ExclusiveLock, wait)
}

fn tag(kind: LockTagType::Type, object: Oid, number: u32) -> pg_sys::LOCKTAG {
    pg_sys::LOCKTAG {
        // SAFETY: set before any SQL runs, and never again.
        locktag_field1: unsafe { pg_sys::MyDatabaseId }.into(),
        locktag_field2: object.into(),
        locktag_field3: number,
        locktag_field4: 0,
        locktag_type: kind as u8,
        locktag_lockmethodid: pg_sys::DEFAULT_LOCKMETHOD as u8,
    }
}

fn acquire(tag: pg_sys::LOCKTAG, mode: u32, wait: bool) -> bool {
    // SAFETY: the tag is fully set, and we are within a transaction.
    let result = unsafe { pg_sys::LockAcquire(&raw const tag, mode.cast_signed(), false, !wait) };
    result != pg_sys::LockAcquireResult::LOCKACQUIRE_NOT_AVAIL
}
