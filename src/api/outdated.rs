//! The symbols that only an earlier release's SQL names. Without them, `pg_upgrade` could not carry a
//! database that has not been updated.

use pgrx::pg_extern;
use shardid::{Error, Kind};

use crate::pg::report::raise;

fn ask_for_the_update() {
    let error = Error::new(Kind::WrongState, "this database has an earlier release of pg_shardid");
    raise(error.hint("Run ALTER EXTENSION pg_shardid UPDATE."));
}

#[pg_extern(sql = false)]
fn shards_in_use() {
    ask_for_the_update();
}

#[pg_extern(sql = false)]
fn read_counter() {
    ask_for_the_update();
}
