//! The one error type, worded as PostgreSQL words its own.

pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong. The server layer gives each kind its SQLSTATE.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    InvalidParameter,
    InvalidText,
    NumberOutOfRange,
    NullArgument,
    Exhausted,
    WrongState,
    WrongObjectType,
    WrongType,
    WrongTrigger,
    NoSuchColumn,
    NotOwner,
    LimitExceeded,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    pub kind: Kind,
    pub message: String,
    pub detail: Option<String>,
    pub hint: Option<String>,
}

/// Boxed, so that a `Result` on the hot path fits in registers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(pub Box<Report>);

impl Error {
    #[cold]
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self(Box::new(Report { kind, message: message.into(), detail: None, hint: None }))
    }

    pub fn detail(mut self, detail: impl Into<String>) -> Self {
        self.0.detail = Some(detail.into());
        self
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }
}

#[inline]
pub fn not_null<T>(name: &str, argument: Option<T>) -> Result<T> {
    argument.ok_or_else(|| Error::new(Kind::NullArgument, format!("{name} must not be null")))
}

#[inline]
pub fn not_negative(name: &str, value: i64) -> Result<i64> {
    if value >= 0 {
        Ok(value)
    } else {
        Err(out_of_range(name, value, format!("An {name} is never negative.")))
    }
}

#[cold]
pub fn out_of_range(name: &str, value: impl std::fmt::Display, allowed: String) -> Error {
    Error::new(Kind::InvalidParameter, format!("{name} {value} is out of range")).detail(allowed)
}
