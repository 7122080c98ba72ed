//! The generators' support function. See `sql/native/copy.sql`.

use pgrx::{Internal, pg_extern};

use crate::pg::copy;

#[pg_extern(sql = false)]
fn copy_support(request: Internal) -> Internal {
    copy::support(request)
}
