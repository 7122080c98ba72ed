use pgrx::pg_extern;
use shardid::internal::not_null;
use shardid::otid;

use crate::backend::random;
use crate::counter::generate;
use crate::pg::call::Time;
use crate::pg::report::or_raise;
use crate::pg::row_call::row_function;

row_function!(otid_generate_wrapper, pg_finfo_otid_generate_wrapper, |_| generate::next_otid());

#[pg_extern(sql = false)]
fn otid_generate_at(created_at: Option<Time>) -> i64 {
    or_raise(|| {
        otid::make(
            not_null("created_at", created_at)?.unix_ms,
            (random::bits()? & otid::MAX_RANDOM).into(),
        )
    })
}

#[pg_extern(sql = false)]
fn otid_make(created_at: Time, random: i32) -> i64 {
    or_raise(|| otid::make(created_at.unix_ms, random.into()))
}

#[pg_extern(sql = false)]
fn otid_time(id: i64) -> Time {
    Time { unix_ms: or_raise(|| otid::unix_ms(id)) }
}

#[pg_extern(sql = false)]
fn otid_random(id: i64) -> i32 {
    or_raise(|| otid::random(id))
}

#[pg_extern(sql = false)]
fn otid_floor(created_at: Time) -> i64 {
    otid::floor(created_at.unix_ms)
}

#[pg_extern(sql = false)]
fn otid_cmp(a: i64, b: i64) -> i32 {
    or_raise(|| Ok(otid::check(a)?.cmp(&otid::check(b)?) as i32))
}

#[pg_extern(sql = false)]
fn otid_thread_id(id: i64) -> String {
    format!("root:{}", or_raise(|| otid::check(id)))
}
