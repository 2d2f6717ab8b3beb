//! Timeouts and cancellation. The host has neither, only operations that can be canceled.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use cliproxy_abi::{feature, method};
use serde::Deserialize;
use serde_json::json;

use crate::error::{Error, ErrorKind, Result};
use crate::host::{Context, Lease};

pub(super) struct Operation {
    pub id: String,
    lease: Lease,
    interruption: OnceLock<Error>,
    /// Dropped with the operation, which ends the thread that waits for its deadline.
    watchdog: OnceLock<Sender<()>>,
}

impl Operation {
    pub fn open(cx: &Context) -> Result<Arc<Self>> {
        #[derive(Deserialize)]
        struct Opened {
            operation_id: String,
        }

        let opened = cx.call(method::HOST_HTTP_OPERATION_OPEN, &json!({}));
        let Opened { operation_id: id } = opened.map_err(|error| match error.kind() {
            ErrorKind::Unsupported => error.map_message(|_| {
                let feature::Feature { name, release, .. } = feature::HTTP_CANCEL;
                format!("{name} needs CLIProxyAPI {release} or later")
            }),
            _ => error,
        })?;
        let cancel = json!({ "operation_id": id, "host_callback_id": cx.callback_id });
        let lease = cx.link.lease(method::HOST_HTTP_CANCEL, &cancel)?;
        Ok(Arc::new(Self { id, lease, interruption: OnceLock::new(), watchdog: OnceLock::new() }))
    }

    /// Why the plugin itself ended the request, if it did.
    pub fn interruption(&self) -> Option<Error> {
        self.interruption.get().cloned()
    }
}

/// Cancels one HTTP request. From [`HttpRequest::canceller`](super::HttpRequest::canceller).
#[derive(Clone, Debug)]
pub struct Canceller(pub(super) Weak<Operation>);

impl Canceller {
    /// Cancels the request, unless it is over.
    pub fn cancel(&self) {
        self.interrupt(Error::of(ErrorKind::Canceled, "the plugin canceled its HTTP request"));
    }

    pub(super) fn cancel_after(self, limit: Duration) -> Result<()> {
        let Some(operation) = self.0.upgrade() else { return Ok(()) };
        let (alive, finished) = mpsc::channel();
        operation.watchdog.get_or_init(|| alive);
        operation.lease.link.spawn("http timeout", move || {
            if finished.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
                self.interrupt(Error::of(
                    ErrorKind::TimedOut,
                    format!("an HTTP request took over {limit:?}"),
                ));
            }
            Ok(())
        })
    }

    fn interrupt(&self, reason: Error) {
        if let Some(operation) = self.0.upgrade() {
            operation.interruption.get_or_init(|| reason);
            operation.lease.end(None);
        }
    }
}
