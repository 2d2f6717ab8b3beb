//! To and from other error types.

use std::{error::Error as StdError, fmt, io};

use super::{Error, Result};

/// Says what was being done when a failure came. It is in the prelude.
///
/// It takes any error, also an `anyhow::Error` or a `Box<dyn Error>`, which `?` alone cannot. The
/// text is for the log: the client's message, the status and the code stay as they were.
///
/// ```
/// use cliproxy_sdk::prelude::*;
///
/// fn port(text: &str) -> Result<u16> {
///     text.parse().context("reading the port")
/// }
///
/// let error = port("x").unwrap_err();
/// assert_eq!(error.to_string(), "reading the port: invalid digit found in string");
/// ```
pub trait ErrorContext<T>: Sized {
    /// Puts `what` before the error's own text. A `None` becomes an internal error that says `what`.
    #[track_caller]
    fn context(self, what: impl fmt::Display) -> Result<T> {
        self.with_context(|| what)
    }

    /// Like [`context`](Self::context), with the text made only on a failure.
    #[track_caller]
    fn with_context<D: fmt::Display>(self, what: impl FnOnce() -> D) -> Result<T>;
}

impl<T, E: Into<Box<dyn StdError>>> ErrorContext<T> for Result<T, E> {
    fn with_context<D: fmt::Display>(self, what: impl FnOnce() -> D) -> Result<T> {
        // Not `map_err`, whose closure would lose the caller's line.
        match self {
            Ok(value) => Ok(value),
            Err(error) => Err(Error::other(error).while_doing(&what())),
        }
    }
}

impl<T> ErrorContext<T> for Option<T> {
    fn with_context<D: fmt::Display>(self, what: impl FnOnce() -> D) -> Result<T> {
        match self {
            Some(value) => Ok(value),
            None => Err(Error::internal(what())),
        }
    }
}

impl Error {
    /// An internal error, with its causes, from one that `?` cannot take: an `anyhow::Error`, an
    /// `eyre::Report` or a `Box<dyn Error>`. Write `.map_err(Error::other)?`, or
    /// [`.context("…")?`](ErrorContext), which also notes the line.
    #[track_caller]
    pub fn other(error: impl Into<Box<dyn StdError>>) -> Self {
        Self::with_causes(&*error.into())
    }

    #[track_caller]
    fn with_causes(error: &(dyn StdError + 'static)) -> Self {
        let mut messages = Vec::new();
        for cause in std::iter::successors(Some(error), |&cause| cause.source()) {
            let wrapped = cause.downcast_ref::<io::Error>().and_then(io::Error::get_ref);
            let carried =
                wrapped.and_then(|inner| inner.downcast_ref()).or_else(|| cause.downcast_ref());
            if let Some(Carried(original)) = carried {
                return original.clone().located();
            }
            messages.push(cause.downcast_ref().map_or_else(|| cause.to_string(), without_values));
        }
        Self::internal(messages.join(": "))
    }
}

impl<E: StdError + 'static> From<E> for Error {
    #[track_caller]
    fn from(error: E) -> Self {
        Self::with_causes(&error)
    }
}

/// Describes a JSON error without the offending value, which may be a key.
pub(crate) fn without_values(error: &serde_json::Error) -> String {
    let text = error.to_string();
    if !error.is_data() || text.starts_with("missing field") || text.starts_with("duplicate field")
    {
        return text;
    }
    match text.rsplit_once(", expected ") {
        Some((_, expected)) => format!("expected {expected}"),
        None => format!("unusable value at line {} column {}", error.line(), error.column()),
    }
}

/// Takes an [`Error`] through `Read` and other foreign error types with its status intact.
#[derive(Debug)]
struct Carried(Error);

impl fmt::Display for Carried {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl StdError for Carried {}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        io::Error::other(Carried(error))
    }
}

impl From<Error> for Box<dyn StdError + Send + Sync> {
    fn from(error: Error) -> Self {
        Box::new(Carried(error))
    }
}

impl From<Error> for Box<dyn StdError> {
    fn from(error: Error) -> Self {
        Box::new(Carried(error))
    }
}
