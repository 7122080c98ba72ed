//! The row that a `BEFORE INSERT` trigger is given.

use std::ffi::CStr;

use pgrx::callconv::{Arg, ArgAbi};
use pgrx::pg_sys::{self, Datum, Oid};
use shardid::internal::quote;
use shardid::{Error, Kind, Result};

/// `None` unless the call is from a trigger that fires `BEFORE INSERT … FOR EACH ROW`.
pub struct TriggerCall<'fcx>(pub Option<NewRow<'fcx>>);

#[derive(Clone, Copy)]
pub struct NewRow<'fcx>(&'fcx pg_sys::TriggerData);

// SAFETY: it reads no argument, only the call's context, whose type it checks.
unsafe impl<'fcx> ArgAbi<'fcx> for TriggerCall<'fcx> {
    fn is_virtual_arg() -> bool {
        true
    }

    unsafe fn unbox_arg_unchecked(argument: Arg<'_, 'fcx>) -> Self {
        const WHEN: u32 = pg_sys::TRIGGER_EVENT_OPMASK
            | pg_sys::TRIGGER_EVENT_ROW
            | pg_sys::TRIGGER_EVENT_TIMINGMASK;
        const BEFORE_EACH_INSERT: u32 =
            pg_sys::TRIGGER_EVENT_INSERT | pg_sys::TRIGGER_EVENT_ROW | pg_sys::TRIGGER_EVENT_BEFORE;
        // SAFETY: the context is null or a node, and outlives the call.
        let data = unsafe {
            let context = (*pg_sys::FunctionCallInfo::unbox_arg_unchecked(argument)).context;
            pgrx::is_a(context, pg_sys::NodeTag::T_TriggerData)
                .then(|| &*context.cast::<pg_sys::TriggerData>())
        };
        Self(data.filter(|data| data.tg_event & WHEN == BEFORE_EACH_INSERT).map(NewRow))
    }
}

/// The row that the trigger returns.
pub struct Outcome(pub(super) pg_sys::HeapTuple);

/// A column of the row, of an integer type.
pub struct Column {
    number: i32,
    pub value: Option<i64>,
}

impl<'fcx> NewRow<'fcx> {
    pub fn arguments(self) -> Vec<&'fcx CStr> {
        // SAFETY: a trigger has that many C strings, which outlive the call.
        unsafe {
            let trigger = &*self.0.tg_trigger;
            (0..trigger.tgnargs as usize)
                .map(|index| CStr::from_ptr(*trigger.tgargs.add(index)))
                .collect()
        }
    }

    fn columns(self) -> pg_sys::TupleDesc {
        // SAFETY: the trigger's table is open.
        unsafe { (*self.0.tg_relation).rd_att }
    }

    /// A plain `bigint`: nothing would check a domain's constraints on what we put in it.
    pub fn id_column(self, name: &CStr) -> Result<Column> {
        self.column(name, "bigint", |declared| {
            Some(declared).filter(|declared| *declared == pg_sys::INT8OID)
        })
    }

    pub fn integer_column(self, name: &CStr) -> Result<Column> {
        // SAFETY: a catalog lookup, within a transaction.
        self.column(name, "smallint, integer or bigint", |declared| {
            Some(unsafe { pg_sys::getBaseType(declared) })
        })
    }

    fn column(
        self,
        name: &CStr,
        wanted: &str,
        read_as: impl Fn(Oid) -> Option<Oid>,
    ) -> Result<Column> {
        let quoted = || quote(&name.to_string_lossy());
        // SAFETY: these only look into the tuple and its descriptor, and need no SPI connection.
        unsafe {
            let number = pg_sys::SPI_fnumber(self.columns(), name.as_ptr());
            if number <= 0 {
                return Err(Error::new(
                    Kind::NoSuchColumn,
                    format!("column {} does not exist", quoted()),
                ));
            }
            let mut is_null = false;
            let word = pg_sys::SPI_getbinval(
                self.0.tg_trigtuple,
                self.columns(),
                number,
                &raw mut is_null,
            )
            .value();
            let declared = pg_sys::SPI_gettypeid(self.columns(), number);
            let value = match read_as(declared) {
                Some(pg_sys::INT2OID) => (word as i16).into(),
                Some(pg_sys::INT4OID) => (word as i32).into(),
                Some(pg_sys::INT8OID) => word as i64,
                _ => {
                    let declared =
                        CStr::from_ptr(pg_sys::format_type_be(declared)).to_bytes().escape_ascii();
                    return Err(Error::new(
                        Kind::WrongType,
                        format!("column {} is of type {declared}", quoted()),
                    )
                    .detail(format!("It must be {wanted}.")));
                }
            };
            Ok(Column { number, value: (!is_null).then_some(value) })
        }
    }

    pub fn has_default(self, column: &Column) -> bool {
        // SAFETY: the descriptor outlives the call, and this takes no reference to it.
        let columns = unsafe { pgrx::PgTupleDesc::from_pg_unchecked(self.columns()) };
        columns.get(column.number as usize - 1).is_some_and(|attribute| attribute.atthasdef)
    }

    pub fn unchanged(self) -> Outcome {
        Outcome(self.0.tg_trigtuple)
    }

    /// The row with `id` in a column from `id_column`.
    pub fn with_id(self, mut column: Column, id: i64) -> Outcome {
        let (mut value, mut is_null) = (Datum::from(id), false);
        // SAFETY: one column, which exists and is a bigint.
        Outcome(unsafe {
            pg_sys::heap_modify_tuple_by_cols(
                self.0.tg_trigtuple,
                self.columns(),
                1,
                &raw mut column.number,
                &raw mut value,
                &raw mut is_null,
            )
        })
    }
}
