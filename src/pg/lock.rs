//! Heavyweight locks that last to the end of the transaction.

use pgrx::pg_sys::{self, Oid};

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

/// Waits for the other transactions, open or prepared, that hold `RowExclusiveLock` or more now.
pub fn wait_for_writers(relation: Oid) {
    // SAFETY: the tag is that of a relation lock, fully set.
    unsafe {
        let tag = pg_sys::LOCKTAG {
            locktag_field1: pg_sys::MyDatabaseId.into(),
            locktag_field2: relation.into(),
            locktag_field3: 0,
            locktag_field4: 0,
            locktag_type: pg_sys::LockTagType::LOCKTAG_RELATION as u8,
            locktag_lockmethodid: pg_sys::DEFAULT_LOCKMETHOD as u8,
        };
        pg_sys::WaitForLockers(tag, pg_sys::ShareLock.cast_signed(), false);
    }
}

/// The right to create the sequence that `number` stands for. Without it, two creators would meet
/// in pg_class's index and wait.
pub fn sequence_name(schema: Oid, number: u32, wait: bool) -> bool {
    // SAFETY: the tag is fully set, and we are within a transaction.
    unsafe {
        let tag = pg_sys::LOCKTAG {
            locktag_field1: pg_sys::MyDatabaseId.into(),
            locktag_field2: schema.into(),
            locktag_field3: number,
            locktag_field4: NAME_SPACE,
            locktag_type: pg_sys::LockTagType::LOCKTAG_ADVISORY as u8,
            locktag_lockmethodid: pg_sys::USER_LOCKMETHOD as u8,
        };
        let result =
            pg_sys::LockAcquire(&raw const tag, pg_sys::ExclusiveLock.cast_signed(), false, !wait);
        result != pg_sys::LockAcquireResult::LOCKACQUIRE_NOT_AVAIL
    }
}
