//! The text of the function `shardid_layouts()`, read from the catalogs and never run.

use std::ffi::CStr;
use std::ptr::null;

use pgrx::FromDatum;
use pgrx::pg_sys::{self, Oid, SysCacheIdentifier};
use shardid::{Error, Kind, Result};

use super::{catalog, citus};

pub enum Stored {
    /// The database has the SQL of a release that let any layout be used.
    BeforeUpdate,
    Nothing,
    Names(String),
}

struct Function {
    oid: Oid,
    owner: Oid,
    result: Oid,
    source: String,
}

pub fn read() -> Result<Stored> {
    // Not `Installation::find`: pg_upgrade may create a table that needs the layout before the floor.
    let shardid = catalog::schema_oid();
    if shardid == Oid::INVALID {
        return Err(catalog::missing(catalog::FLOOR));
    }
    let Some(ours) = function(shardid, c"layout") else { return Ok(Stored::BeforeUpdate) };
    // That returns `id_layout`, which is in the extension's schema.
    let schema = catalog::type_schema(ours.result);
    let Some(holder) = function(schema, c"shardid_layouts") else { return Ok(Stored::Nothing) };

    if citus::withholds(holder.oid) {
        return Err(Error::new(Kind::WrongState, "Citus does not pass this database's layouts on")
            .detail("Its workers would read IDs in layout instagram.")
            .hint("Run SELECT create_distributed_function('shardid_layouts()')."));
    }

    // Any role that can create in the extension's schema could have made a function of that name.
    // SAFETY: a catalog lookup, within a transaction.
    let is_in = |owner| unsafe { pg_sys::is_member_of_role(holder.owner, owner) };
    let is_trusted = is_in(catalog::schema_owner(shardid)) || is_in(catalog::database_owner());
    let names = holder.source.split_once("SELECT '").and_then(|(_, rest)| rest.split_once('\''));
    names.filter(|_| is_trusted).map(|(names, _)| Stored::Names(names.into())).ok_or_else(|| {
        let message = "function shardid_layouts() was not written by shardid.use_layout";
        Error::new(Kind::WrongState, message).hint(
            "If it names the right layouts, give it to the owner of schema shardid. Otherwise drop it.",
        )
    })
}

/// One that has no arguments.
fn function(schema: Oid, name: &CStr) -> Option<Function> {
    const CACHE: i32 = SysCacheIdentifier::PROCNAMEARGSNSP as i32;
    // SAFETY: the tuple is a row of pg_proc, whose text is copied before it is released.
    unsafe {
        let arguments = pg_sys::buildoidvector(null(), 0);
        let tuple =
            pg_sys::SearchSysCache3(CACHE, name.as_ptr().into(), arguments.into(), schema.into());
        let row = pg_sys::heap_tuple_get_struct::<pg_sys::FormData_pg_proc>(tuple).as_ref()?;
        let mut is_null = false;
        let column = pg_sys::Anum_pg_proc_prosrc as i16;
        let source = pg_sys::SysCacheGetAttr(CACHE, tuple, column, &raw mut is_null);
        let source = String::from_utf8_lossy(<&[u8]>::from_datum(source, is_null).unwrap_or(&[]));
        let found = Function {
            oid: row.oid,
            owner: row.proowner,
            result: row.prorettype,
            source: source.into(),
        };
        pg_sys::ReleaseSysCache(tuple);
        Some(found)
    }
}
