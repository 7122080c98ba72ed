//! The arguments and results that pgrx has no safe form of.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use pgrx::callconv::{Arg, ArgAbi, BoxRet, FcInfo};
use pgrx::datum::{Datum, IntoDatum};
use pgrx::pg_sys::ffi::pg_guard_ffi_boundary;
use pgrx::{impl_sql_translatable, pg_sys};
use shardid::internal::{DISTANT_FUTURE_MS, DISTANT_PAST_MS};
use shardid::{Layout, Parts};

use super::restore::Command;
use super::trigger::{Outcome, TriggerCall};

/// PostgreSQL counts from 2000-01-01.
const POSTGRES_EPOCH_MS: i64 = 946_684_800_000;

/// A `timestamptz`, rounded down to the millisecond.
#[derive(Clone, Copy)]
pub struct Time {
    pub unix_ms: i64,
}

impl Time {
    pub fn from_postgres(micros: i64) -> Self {
        let unix_ms = match micros {
            i64::MIN => DISTANT_PAST_MS,
            i64::MAX => DISTANT_FUTURE_MS,
            finite => finite.div_euclid(1000) + POSTGRES_EPOCH_MS,
        };
        Self { unix_ms }
    }

    /// Only for times of IDs and ticks, whose widths keep them within `timestamptz`.
    #[inline]
    pub fn to_postgres(self) -> i64 {
        (self.unix_ms - POSTGRES_EPOCH_MS) * 1000
    }
}

/// An `id_layout`.
pub struct IdLayout(pub Layout);

/// An `id_parts`: the Unix millisecond, which an old key lacks, and the other fields.
pub struct IdParts(pub Option<i64>, pub Parts);

/// The message that a type's receive function reads, whole.
pub struct Received(pub Vec<u8>);

macro_rules! argument {
    ($type:ty, |$datum:ident| $read:expr) => {
        // SAFETY: the declarations in sql/ give these arguments the matching SQL types, and make a
        // function STRICT unless it takes an `Option`.
        unsafe impl<'fcx> ArgAbi<'fcx> for $type {
            #[inline]
            unsafe fn unbox_arg_unchecked(argument: Arg<'_, 'fcx>) -> Self {
                // SAFETY: any argument can be had as a bare datum.
                let $datum: pg_sys::Datum = unsafe { argument.unbox_arg_using_from_datum() }
                    .unwrap_or(pg_sys::Datum::null());
                $read
            }
        }
    };
}

macro_rules! result {
    ($type:ty, |$value:ident, $call:ident| $datum:expr) => {
        // SAFETY: the declarations in sql/ give these results the matching SQL types.
        unsafe impl BoxRet for $type {
            #[inline]
            unsafe fn box_into<'fcx>(self, $call: &mut FcInfo<'fcx>) -> Datum<'fcx> {
                let $value = self;
                // SAFETY: the datum is by value, or allocated in the caller's context.
                unsafe {
                    let datum = $datum;
                    $call.return_raw_datum(datum)
                }
            }
        }
    };
}

impl_sql_translatable!(IdLayout, "id_layout");
argument!(IdLayout, |datum| IdLayout(Layout::from_stored(datum.value() as u64)));
result!(IdLayout, |layout, call| layout.0.stored().into());

impl_sql_translatable!(Time, "timestamptz");
argument!(Time, |datum| Time::from_postgres(datum.value() as i64));
result!(Time, |time, call| time.to_postgres().into());

/// For the columns of a set.
impl IntoDatum for Time {
    fn into_datum(self) -> Option<pg_sys::Datum> {
        Some(self.to_postgres().into())
    }

    fn type_oid() -> pg_sys::Oid {
        pg_sys::TIMESTAMPTZOID
    }
}

impl_sql_translatable!(Received, "internal");
// SAFETY: a receive function is passed a StringInfo, whose unread bytes pq_getmsgbytes vouches for.
argument!(Received, |datum| unsafe {
    let message = datum.cast_mut_ptr::<pg_sys::StringInfoData>();
    let length = (*message).len - (*message).cursor;
    Received(
        std::slice::from_raw_parts(pg_sys::pq_getmsgbytes(message, length).cast(), length as usize)
            .into(),
    )
});

impl_sql_translatable!(Command<'_>, "event_trigger");
impl_sql_translatable!(TriggerCall<'_>, "trigger");
impl_sql_translatable!(Outcome, "trigger");
result!(Outcome, |outcome, call| outcome.0.into());

impl_sql_translatable!(IdParts, "id_parts");
result!(IdParts, |parts, call| {
    let IdParts(unix_ms, parts) = parts;
    let mut columns = null_mut();
    pg_sys::get_call_result_type(call.as_mut_ptr(), null_mut(), &raw mut columns);
    // Only a superuser can alter the type, so it has these three columns.
    let mut values = [
        Time { unix_ms: parts.unix_ms }.to_postgres().into(),
        parts.shard.into(),
        parts.sequence.into(),
    ];
    let tuple = pg_sys::heap_form_tuple(
        pg_sys::BlessTupleDesc(columns),
        values.as_mut_ptr(),
        [unix_ms.is_none(), false, false].as_mut_ptr(),
    );
    pg_sys::HeapTupleHeaderGetDatum((*tuple).t_data)
});

// pgrx has no bindings for windowapi.h.
unsafe extern "C-unwind" {
    fn WinGetFuncArgCurrent(
        window: *mut c_void,
        argument: c_int,
        is_null: *mut bool,
    ) -> pg_sys::Datum;
    fn WinGetPartitionLocalMemory(window: *mut c_void, size: usize) -> *mut c_void;
}

/// The current row of a window function declared `(timestamptz, bigint, id_layout)`.
pub struct WindowRow<'fcx> {
    pub created_at: Option<Time>,
    pub shard_id: Option<i64>,
    pub layout: Option<Layout>,
    /// Kept from row to row within a partition.
    pub previous: &'fcx mut Previous,
}

/// All zeroes at the start of a partition.
#[repr(C)]
pub struct Previous {
    pub exists: bool,
    pub id: i64,
}

impl_sql_translatable!(WindowRow<'_>, "internal");

// SAFETY: only the executor's WindowAgg node calls a WINDOW function, with a WindowObject for context.
unsafe impl<'fcx> ArgAbi<'fcx> for WindowRow<'fcx> {
    fn is_virtual_arg() -> bool {
        true
    }

    unsafe fn unbox_arg_unchecked(argument: Arg<'_, 'fcx>) -> Self {
        // SAFETY: as above. The partition's memory is zeroed when first asked for.
        unsafe {
            let window = (*pg_sys::FunctionCallInfo::unbox_arg_unchecked(argument)).context.cast();
            let word = |index| {
                let mut is_null = false;
                let datum =
                    pg_guard_ffi_boundary(|| WinGetFuncArgCurrent(window, index, &raw mut is_null));
                (!is_null).then_some(datum.value() as i64)
            };
            Self {
                created_at: word(0).map(Time::from_postgres),
                shard_id: word(1),
                layout: word(2).map(|word| Layout::from_stored(word.cast_unsigned())),
                previous: &mut *pg_guard_ffi_boundary(|| {
                    WinGetPartitionLocalMemory(window, size_of::<Previous>())
                })
                .cast(),
            }
        }
    }
}

/// What `hashint8extended` gives.
pub fn hash_bigint(value: i64, seed: i64) -> i64 {
    // SAFETY: it takes two bigints and returns one.
    unsafe {
        pgrx::direct_function_call(
            pg_sys::hashint8extended,
            &[Some(value.into()), Some(seed.into())],
        )
    }
    .unwrap_or(0)
}
