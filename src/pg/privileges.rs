//! The record of the privileges that an extension's script gave an object.

use pgrx::pg_sys::{self, Oid};
use shardid::{Error, Kind, Result};

/// What `ALTER EXTENSION … DROP` does to that record, for an object that stays a member or is none.
pub fn forget_initial(catalog: Oid, object: Oid) -> Result<()> {
    // SAFETY: catalog calls, within a transaction. An object that does not exist is an error.
    unsafe {
        if !(pg_sys::creating_extension && pg_sys::superuser()) {
            let message = "only the scripts of pg_shardid may forget initial privileges";
            return Err(Error::new(Kind::NotOwner, message));
        }
        pg_sys::removeExtObjInitPriv(object, catalog);
    }
    Ok(())
}
