//! The one error type, worded as PostgreSQL words its own.

use std::fmt;

/// The result of whatever can fail here.
pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong. The extension gives each kind its SQLSTATE.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An ID, a field or a key is out of range.
    InvalidParameter,
    /// A layout or a text form cannot be read.
    InvalidText,
    /// The value of a text form is past 63 bits.
    NumberOutOfRange,
    // Only the extension raises the rest.
    #[doc(hidden)]
    NullArgument,
    #[doc(hidden)]
    Exhausted,
    #[doc(hidden)]
    WrongState,
    #[doc(hidden)]
    WrongObjectType,
    #[doc(hidden)]
    WrongType,
    #[doc(hidden)]
    WrongTrigger,
    #[doc(hidden)]
    NoSuchColumn,
    #[doc(hidden)]
    NotOwner,
    #[doc(hidden)]
    LimitExceeded,
    #[doc(hidden)]
    Internal,
}

/// An error in words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    /// For programs to tell errors apart.
    pub kind: Kind,
    /// What is wrong, with the offending value.
    pub message: String,
    /// Why it is wrong.
    pub detail: Option<String>,
    /// What to do about it.
    pub hint: Option<String>,
}

/// An error. Its report is boxed, so that a `Result` on the hot path fits in registers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(pub Box<Report>);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)?;
        self.0.detail.iter().try_for_each(|detail| write!(f, ". {detail}"))
    }
}

impl std::error::Error for Error {}

#[doc(hidden)]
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
pub fn out_of_range(name: &str, value: impl fmt::Display, allowed: String) -> Error {
    Error::new(Kind::InvalidParameter, format!("{name} {value} is out of range")).detail(allowed)
}
