//! A `date` or a `timestamp`, as PostgreSQL's operators compare it with a `timestamptz`.

use pgrx::pg_sys;

/// A `timestamptz`. What lies beyond its range is infinite here, where a cast would fail.
pub struct Instant {
    pub micros: i64,
}

impl Instant {
    pub fn of_date(days: i32) -> Self {
        // SAFETY: it takes any date.
        Self::saturating(|overflow| unsafe {
            pg_sys::date2timestamptz_opt_overflow(days, overflow)
        })
    }

    pub fn of_timestamp(micros: i64) -> Self {
        // SAFETY: it takes any timestamp.
        Self::saturating(|overflow| unsafe {
            pg_sys::timestamp2timestamptz_opt_overflow(micros, overflow)
        })
    }

    fn saturating(convert: impl FnOnce(&mut i32) -> i64) -> Self {
        let mut overflow = 0;
        let converted = convert(&mut overflow);
        let micros = match overflow {
            ..0 => i64::MIN,
            0 => converted,
            _ => i64::MAX,
        };
        Self { micros }
    }
}
