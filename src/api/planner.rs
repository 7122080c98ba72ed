//! The functions that only the planner calls, or puts into a plan.

use pgrx::{Internal, pg_extern};
use shardid::internal::quote;
use shardid::{Error, Kind};

use crate::pg::call::{IdLayout, Time};
use crate::pg::instant::Instant;
use crate::pg::report::or_raise;
use crate::planner::support;

#[pg_extern(sql = false)]
fn planner_support(request: Internal) -> Internal {
    support::answer(request)
}

fn bound(time: Instant, comparison: &[u8], IdLayout(layout): IdLayout) -> Option<i64> {
    let rounded_down = |micros| Time::from_postgres(micros).unix_ms;
    let (at, before) = (rounded_down(time.micros), rounded_down(time.micros.saturating_sub(1)));
    or_raise(|| match comparison {
        b"<" => Ok(Some(layout.last_id_until(before))),
        b"<=" => Ok(Some(layout.last_id_until(at))),
        b">=" => Ok(layout.first_id_after(before)),
        b">" => Ok(layout.first_id_after(at)),
        other => Err(Error::new(
            Kind::InvalidParameter,
            format!("comparison {} is not <, <=, >= or >", quote(&String::from_utf8_lossy(other))),
        )),
    })
}

#[pg_extern(sql = false)]
fn id_bound(micros: i64, comparison: &[u8], layout: IdLayout) -> Option<i64> {
    bound(Instant { micros }, comparison, layout)
}

#[pg_extern(sql = false)]
fn id_bound_of_timestamp(micros: i64, comparison: &[u8], layout: IdLayout) -> Option<i64> {
    bound(Instant::of_timestamp(micros), comparison, layout)
}

#[pg_extern(sql = false)]
fn id_bound_of_date(days: i32, comparison: &[u8], layout: IdLayout) -> Option<i64> {
    bound(Instant::of_date(days), comparison, layout)
}

#[pg_extern(sql = false)]
fn implied(_key: i64, condition: bool) -> bool {
    condition
}
