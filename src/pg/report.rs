//! The one place where errors get their SQLSTATEs and reach PostgreSQL.

use std::any::Any;
use std::ffi::{c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr::null_mut;

use pgrx::pg_sys::panic::{CaughtError, ErrorReport};
use pgrx::pg_sys::{self, ErrorContextCallback};
use pgrx::{PgLogLevel, PgSqlErrorCode};
use shardid::{Error, Kind, Report, Result};

fn sqlstate(kind: Kind) -> PgSqlErrorCode {
    match kind {
        Kind::InvalidParameter => PgSqlErrorCode::ERRCODE_INVALID_PARAMETER_VALUE,
        Kind::InvalidText => PgSqlErrorCode::ERRCODE_INVALID_TEXT_REPRESENTATION,
        Kind::NumberOutOfRange => PgSqlErrorCode::ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE,
        Kind::NullArgument => PgSqlErrorCode::ERRCODE_NULL_VALUE_NOT_ALLOWED,
        Kind::Exhausted => PgSqlErrorCode::ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED,
        Kind::WrongState => PgSqlErrorCode::ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
        Kind::WrongObjectType => PgSqlErrorCode::ERRCODE_WRONG_OBJECT_TYPE,
        Kind::WrongType => PgSqlErrorCode::ERRCODE_DATATYPE_MISMATCH,
        Kind::WrongTrigger => PgSqlErrorCode::ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED,
        Kind::NoSuchColumn => PgSqlErrorCode::ERRCODE_UNDEFINED_COLUMN,
        Kind::NotOwner => PgSqlErrorCode::ERRCODE_INSUFFICIENT_PRIVILEGE,
        Kind::Internal => PgSqlErrorCode::ERRCODE_INTERNAL_ERROR,
        Kind::LimitExceeded => PgSqlErrorCode::ERRCODE_PROGRAM_LIMIT_EXCEEDED,
    }
}

fn to_postgres(code: PgSqlErrorCode, error: Error) -> ErrorReport {
    let Report { message, detail, hint, .. } = *error.0;
    let report = ErrorReport::new(code, message, "pg_shardid");
    let report = detail.into_iter().fold(report, ErrorReport::set_detail);
    hint.into_iter().fold(report, ErrorReport::set_hint)
}

pub fn warn(warning: Error) {
    to_postgres(PgSqlErrorCode::ERRCODE_WARNING, warning).report(PgLogLevel::WARNING);
}

pub fn notify(notice: Error) {
    to_postgres(PgSqlErrorCode::ERRCODE_SUCCESSFUL_COMPLETION, notice).report(PgLogLevel::NOTICE);
}

/// Unwinds to the function's pgrx wrapper, which raises the report as an `ERROR`.
#[cold]
pub fn raise(error: Error) -> ! {
    resume_unwind(Box::new(to_postgres(sqlstate(error.0.kind), error)))
}

/// Raises an error for which the log shows neither the statement nor its callers, as they may hold a secret.
#[cold]
pub fn raise_in_private(error: Error) -> ! {
    extern "C-unwind" fn hide_statement(_argument: *mut c_void) {
        // SAFETY: PostgreSQL calls this while it builds a report.
        unsafe { errhidestmt(true) };
    }
    unsafe extern "C-unwind" {
        fn errhidestmt(hide: bool) -> c_int;
    }
    static mut ONLY_CALLBACK: ErrorContextCallback = ErrorContextCallback {
        previous: null_mut(),
        callback: Some(hide_statement),
        arg: null_mut(),
    };
    // SAFETY: a backend has one thread, and whatever catches the error puts its own stack back.
    unsafe { pg_sys::error_context_stack = &raw mut ONLY_CALLBACK };
    raise(error)
}

/// pgrx leaks the text domain of each error that it catches from PostgreSQL and raises again, so
/// such an error goes on as one of ours, which has none.
#[cold]
#[inline(never)]
fn raise_again(payload: Box<dyn Any + Send>) -> ! {
    let Some(CaughtError::PostgresError(caught)) = payload.downcast_ref() else {
        resume_unwind(payload)
    };
    let report =
        ErrorReport::new(caught.sql_error_code(), caught.message().to_owned(), "pg_shardid");
    let report = caught.detail().into_iter().fold(report, ErrorReport::set_detail);
    resume_unwind(Box::new(caught.hint().into_iter().fold(report, ErrorReport::set_hint)))
}

/// Runs the body of a SQL function.
#[inline(always)]
pub fn or_raise<T>(body: impl FnOnce() -> Result<T>) -> T {
    let result =
        catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| raise_again(payload));
    result.unwrap_or_else(|error| raise(error))
}
