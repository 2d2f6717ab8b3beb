//! A limit's answer.

use std::time::Duration;

use http::StatusCode;

use crate::capability::request_interceptor::RequestChange;
use crate::error::{Error, Result};

/// Whether a limit lets a request in. As a [`RequestChange`] it is no change, or a 429 in the
/// client's protocol with `Retry-After`.
///
/// A refusal is not an [`Error`], so it stands also under `on_error = "pass"`.
#[derive(Clone, Debug)]
#[must_use = "a limit refuses nothing until its answer is returned"]
pub struct Admission(Option<Refusal>);

#[derive(Clone, Debug)]
struct Refusal {
    message: String,
    retry_after: Duration,
}

impl Admission {
    /// Lets the request in.
    pub const ADMITTED: Self = Self(None);

    pub(super) fn refused(message: String, retry_after: Duration) -> Self {
        Self(Some(Refusal { message, retry_after }))
    }

    /// Whether the request is over the limit.
    pub fn is_refused(&self) -> bool {
        self.0.is_some()
    }

    /// For a refusal, when it is worth trying again.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.as_ref().map(|refusal| refusal.retry_after)
    }

    /// Asks the next limit, unless this one has refused.
    pub fn and_then(self, next: impl FnOnce() -> Result<Self>) -> Result<Self> {
        if self.is_refused() { Ok(self) } else { next() }
    }

    /// Replaces what a refused client reads.
    pub fn message(self, message: impl Into<String>) -> Self {
        Self(self.0.map(|refusal| Refusal { message: message.into(), ..refusal }))
    }

    /// A refusal as a 429 error, for a handler that is not an interceptor.
    pub fn into_result(self) -> Result<()> {
        self.0.map_or(Ok(()), |Refusal { message, retry_after }| {
            Err(Error::new(StatusCode::TOO_MANY_REQUESTS, message).with_retry_after(retry_after))
        })
    }
}

impl From<Admission> for RequestChange {
    fn from(admission: Admission) -> Self {
        let Some(Refusal { message, retry_after }) = admission.0 else { return Self::new() };
        let seconds = retry_after.as_secs_f64().ceil().to_string();
        Self::refuse(StatusCode::TOO_MANY_REQUESTS, message).header("Retry-After", &seconds)
    }
}
