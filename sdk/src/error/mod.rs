//! The one error type, and how to add to it what a log's reader needs.

mod convert;
mod panic;
mod report;

use std::{fmt, panic::Location, time::Duration};

use http::StatusCode;

pub use convert::ErrorContext;
pub(crate) use convert::without_values;
pub(crate) use panic::note_panic_locations;

/// The result of every handler and host call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, with what the client is told and what the host does about it.
///
/// [`Error::new`] makes one that the client reads. Anything that `?` converts is internal: its
/// detail goes to the host's log and the client gets a plain 500.
///
/// ```
/// use cliproxy_sdk::{Error, ErrorCode, StatusCode};
/// use std::time::Duration;
///
/// let error = Error::new(StatusCode::TOO_MANY_REQUESTS, "the daily quota is used up")
///     .with_retry_after(Duration::from_secs(600))
///     .with_code(ErrorCode::CredentialQuota);
/// assert_eq!(error.status(), Some(StatusCode::TOO_MANY_REQUESTS));
/// ```
// Like anyhow's, it cannot implement `std::error::Error` and also convert from every such error.
#[derive(Clone, Debug)]
pub struct Error(Box<Inner>);

#[derive(Clone, Debug)]
struct Inner {
    kind: ErrorKind,
    message: String,
    /// What was being done, outermost first, each part ending in `: `. No client reads it.
    context: String,
    /// The author's line nearest to the failure.
    location: Option<&'static Location<'static>>,
    status: Option<StatusCode>,
    code: Option<ErrorCode>,
    retry_after: Option<Duration>,
    /// The plugin takes no requests just now, whatever the credential.
    is_unavailable: bool,
    is_reported: bool,
}

/// Where an [`Error`] came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Made by [`Error::new`] or from an upstream's reply. The client reads its message.
    Public,
    /// A fault in the plugin. Only the log gets its message.
    Internal,
    /// A host call failed, for instance on a refused connection. Only the log gets its message.
    Host,
    /// This host is too old for the call.
    Unsupported,
    /// The client left, or the plugin canceled the call itself. Nobody waits for an answer.
    Canceled,
    /// A timeout ran out.
    TimedOut,
    /// The plugin is being unloaded or replaced.
    ShuttingDown,
}

/// Tells the host how to treat the credential after a failure.
///
/// Hosts before v8.0.62 go by the status alone. There too, a 5xx cools no credential down if its code
/// is `RequestScoped`, `StreamTruncated`, `ConnectionLifecycle` or `NotImplemented`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorCode {
    /// With a 429: cool the credential down for all models.
    CredentialQuota,
    /// With a 429: cool this model down until the retry time, without growing the backoff.
    TransientRateLimit,
    /// The request is at fault: cool nothing down and try no other credential.
    RequestScoped,
    /// Cool the credential down even where cooling is switched off.
    ForceCooldown,
    /// The upstream's stream ended early: cool nothing down and do not replay.
    StreamTruncated,
    /// The client left: cool nothing down.
    ConnectionLifecycle,
    /// The upstream could not be reached: cool nothing down, and the host may retry.
    TransientTransport,
    /// Cool this model down for 12 hours or until the retry time.
    ModelNotFound,
    /// An optional call is not offered: no penalty.
    NotImplemented,
}

impl Error {
    /// An error that the client gets with this status and message.
    #[track_caller]
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self::of(ErrorKind::Public, message).with_status(status)
    }

    /// An error whose message only the host's log gets.
    #[track_caller]
    pub fn internal(message: impl fmt::Display) -> Self {
        Self::of(ErrorKind::Internal, message.to_string())
    }

    #[track_caller]
    pub(crate) fn of(kind: ErrorKind, message: impl Into<String>) -> Self {
        let code = (kind == ErrorKind::Canceled).then_some(ErrorCode::ConnectionLifecycle);
        Self(Box::new(Inner {
            kind,
            message: message.into(),
            context: String::new(),
            location: None,
            status: None,
            code,
            retry_after: None,
            is_unavailable: false,
            is_reported: false,
        }))
        .located()
    }

    /// Notes the caller's line, if it is the first of the author's that the error meets.
    #[track_caller]
    pub(crate) fn located(mut self) -> Self {
        let sdk = &file!()[..file!().len() - "error/mod.rs".len()];
        let caller = Location::caller();
        // A function passed by name, as to `map_err`, is called from the standard library.
        let is_by_name =
            caller.file().contains("library") && caller.file().ends_with("function.rs");
        if !caller.file().starts_with(sdk) && !is_by_name {
            self.0.location.get_or_insert(caller);
        }
        self
    }

    fn while_doing(mut self, what: &dyn fmt::Display) -> Self {
        self.0.context.insert_str(0, &format!("{what}: "));
        self
    }

    pub(crate) fn not_implemented(what: &str) -> Self {
        Self::new(StatusCode::NOT_IMPLEMENTED, format!("{what} is not implemented by this plugin"))
            .with_code(ErrorCode::NotImplemented)
    }

    /// A 503 that says why the plugin takes no requests just now.
    pub(crate) fn unavailable(message: impl Into<String>) -> Self {
        let mut error = Self::new(StatusCode::SERVICE_UNAVAILABLE, message);
        error.0.is_unavailable = true;
        error
    }

    pub(crate) fn map_message(mut self, change: impl FnOnce(&str) -> String) -> Self {
        self.0.message = change(&self.0.message);
        self
    }

    /// Sets the status. An internal error's message stays out of the reply.
    #[must_use]
    pub fn with_status(mut self, status: StatusCode) -> Self {
        self.0.status = Some(status);
        self
    }

    /// Sets the routing code.
    #[must_use]
    pub fn with_code(mut self, code: ErrorCode) -> Self {
        self.0.code = Some(code);
        self
    }

    /// Says when to try again.
    #[must_use]
    pub fn with_retry_after(mut self, wait: Duration) -> Self {
        self.0.retry_after = Some(wait);
        self
    }

    /// Lets the caller read the message, whatever its source. It can quote a URL or a key, so this
    /// is for the operator's routes.
    #[must_use]
    pub fn reveal(mut self) -> Self {
        self.0.status = Some(self.client_status());
        self.0.kind = ErrorKind::Public;
        self.0.message.insert_str(0, &std::mem::take(&mut self.0.context));
        self
    }

    /// Where the error came from.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The HTTP status, if anyone gave one. Hosts before v8 give none for a failed callback.
    pub fn status(&self) -> Option<StatusCode> {
        self.0.status
    }

    /// The routing code.
    pub fn code(&self) -> Option<ErrorCode> {
        self.0.code
    }

    /// When to try again.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.retry_after
    }

    /// Whole seconds, rounded up so that nobody retries early.
    pub(crate) fn retry_after_seconds(&self) -> Option<u32> {
        self.0.retry_after.map(|wait| wait.as_secs_f64().ceil() as u32)
    }

    /// The status to answer with. Never a success: that would make a failure look like a reply.
    pub(crate) fn client_status(&self) -> StatusCode {
        let given = self.0.status.filter(|status| status.as_u16() >= 400);
        given.unwrap_or(match self.0.kind {
            ErrorKind::Public | ErrorKind::Host => StatusCode::BAD_GATEWAY,
            ErrorKind::Internal | ErrorKind::Unsupported => StatusCode::INTERNAL_SERVER_ERROR,
            ErrorKind::Canceled | ErrorKind::ShuttingDown => StatusCode::SERVICE_UNAVAILABLE,
            ErrorKind::TimedOut => StatusCode::GATEWAY_TIMEOUT,
        })
    }

    /// The text that may leave the proxy.
    pub(crate) fn client_message(&self) -> &str {
        match self.0.kind {
            ErrorKind::Public => &self.0.message,
            ErrorKind::Internal | ErrorKind::Unsupported => {
                "a plugin failed; the proxy's log has the cause"
            }
            ErrorKind::Host => "a plugin's upstream call failed; the proxy's log has the cause",
            ErrorKind::Canceled => "the request was canceled",
            ErrorKind::ShuttingDown => "a plugin is shutting down",
            ErrorKind::TimedOut => "a plugin's upstream call timed out",
        }
    }

    /// Whether the credential in use had no part in it, and so must not cool down.
    pub(crate) fn spares_credential(&self) -> bool {
        use {ErrorCode::*, ErrorKind::*};
        match self.0.code {
            Some(RequestScoped | StreamTruncated | ConnectionLifecycle | NotImplemented) => true,
            Some(_) => false,
            None => {
                let is_ours = matches!(self.0.kind, Internal | Unsupported | ShuttingDown);
                (is_ours || self.0.is_unavailable) && self.client_status().is_server_error()
            }
        }
    }
}

/// Returns `result`, with the caller's line on its error. A `?` between two [`Error`]s notes none.
#[track_caller]
pub(crate) fn located<T>(result: Result<T>) -> Result<T> {
    match result {
        Ok(value) => Ok(value),
        Err(error) => Err(error.located()),
    }
}

/// The context, the message and its causes. `{:#}` adds the file and line.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.0.context, self.0.message)?;
        match self.0.location.filter(|_| f.alternate()) {
            Some(at) => write!(f, " (at {}:{})", at.file(), at.line()),
            None => Ok(()),
        }
    }
}
