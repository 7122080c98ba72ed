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

// These two make their errors out of line, or every call would first store what the message needs.
#[inline]
pub fn not_null<T>(name: &str, argument: Option<T>) -> Result<T> {
    #[cold]
    #[inline(never)]
    fn null(name: &str) -> Error {
        Error::new(Kind::NullArgument, format!("{name} must not be null"))
    }
    argument.ok_or_else(|| null(name))
}

#[inline]
pub fn not_negative(name: &str, value: i64) -> Result<i64> {
    #[cold]
    #[inline(never)]
    fn negative(name: &str, value: i64) -> Error {
        out_of_range(name, value, format!("An {name} is never negative."))
    }
    if value >= 0 { Ok(value) } else { Err(negative(name, value)) }
}

#[cold]
pub fn out_of_range(name: &str, value: impl std::fmt::Display, allowed: String) -> Error {
    Error::new(Kind::InvalidParameter, format!("{name} {value} is out of range")).detail(allowed)
}
