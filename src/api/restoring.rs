//! The steps on dependencies and privileges that SQL cannot do. See `sql/native/restoring.sql`.

use pgrx::pg_extern;
use pgrx::pg_sys::Oid;

use crate::pg::catalog::Installation;
use crate::pg::report::or_raise;
use crate::pg::{create_sequence, privileges, restore, xact};

#[pg_extern(sql = false)]
fn attach(sequence: Oid) {
    or_raise(|| {
        xact::require_writable(c"shardid.attach_sequences()");
        let installation = Installation::find()?;
        installation.require_owner()?;
        create_sequence::attach(installation, sequence);
        Ok(())
    });
}

#[pg_extern(sql = false)]
fn forget_initial_privileges(catalog: Oid, object: Oid) {
    or_raise(|| privileges::forget_initial(catalog, object));
}

#[pg_extern(sql = false)]
fn before_command<'fcx>(command: restore::Command<'fcx>) {
    restore::before(command);
}
