//! Learning how a request ended.

use std::time::SystemTime;

use cliproxy_abi::{feature, method};
use http::StatusCode;

use super::{Need, Options, Registry, unchanged};
use crate::error::{Error, Result};
use crate::host::Context;
use crate::types::{Format, Hidden, RequestMetadata};
use crate::wire::{Text, View, message, time::Time};

/// Hears of every request's end, unlike a [`UsageObserver`](crate::UsageObserver), whose records
/// the host can lose. Needs host v7.2.103.
///
/// ```
/// use cliproxy_sdk::{CompletedRequest, RequestCompletion, request_completion};
/// use cliproxy_sdk::{prelude::*, testing::*};
///
/// #[request_completion]
/// struct Endings;
///
/// impl RequestCompletion for Endings {
///     fn complete(&self, _: &Context, request: &CompletedRequest) -> Result<()> {
///         log::info!("{}: {:?}", request.model(), request.outcome());
///         Ok(())
///     }
/// }
///
/// let host = Harness::new::<Endings>("");
/// host.serve(&TestRequest::chat("hi").model("m").leaves_after(0));
/// assert!(host.logged("m: Canceled"));
/// ```
///
/// Goes with [`#[request_completion]`](macro@crate::request_completion).
#[diagnostic::on_unimplemented(
    message = "`#[request_completion]` needs `impl RequestCompletion for {Self}`",
    note = "write `impl RequestCompletion for {Self} {{ fn complete(&self, cx: &Context, request: &CompletedRequest) -> Result<()> {{ … }} }}`"
)]
pub trait RequestCompletion: Send + Sync + 'static {
    /// Called once, after the request's other hooks have returned and before its
    /// [`PerRequest`](crate::PerRequest) values are freed. No hook of the request runs later, though
    /// a usage record may still come. A request can complete without having reached any other hook.
    fn complete(&self, cx: &Context, request: &CompletedRequest) -> Result<()>;
}

message! {
    /// A request that has ended.
    pub struct CompletedRequest<'a> {
        /// The same in every hook of this request.
        "RequestID" request_id: Text<'a> => &str,
        /// The id in the host's log.
        "TraceID" trace_id: Text<'a> => &str,
        /// The client's format.
        "SourceFormat" client_format: Text<'a> => Format,
        /// The model.
        "Model" model: Text<'a> => &str,
        /// The model as the client named it.
        "RequestedModel" requested_model: Text<'a> => &str,
        /// Whether the client wanted a stream.
        "Stream" is_stream: Option<bool> => bool,
        /// How it ended.
        "Outcome" outcome: Text<'a> => RequestOutcome,
        /// The status, unless the client left first.
        "StatusCode" status: Option<i64> => Option<StatusCode>,
        /// What went wrong, often in the upstream's words, which can quote a key.
        "Error" error: Hidden<'a> => Option<&str>,
        /// When it began.
        "StartedAt" started_at: Time<'a> => Option<SystemTime>,
        /// When it ended.
        "CompletedAt" completed_at: Time<'a> => Option<SystemTime>,
        /// What the host knows about the request.
        "Metadata" metadata: RequestMetadata<'a> => &RequestMetadata<'a>,
        "host_callback_id" callback_id: Text<'a>,
    }
}

impl CompletedRequest<'_> {
    /// v8 hosts complete `GET /v1/models` too, and only what it lacks tells it from a request.
    pub(super) fn is_model_list(&self) -> bool {
        self.model.is_empty() && self.requested_model.is_empty() && self.metadata.path().is_none()
    }
}

/// How a request ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RequestOutcome {
    /// The client got its reply.
    Succeeded,
    /// The upstream or the host failed.
    Failed,
    /// An interceptor refused it.
    Rejected,
    /// The client left.
    Canceled,
    /// In a way that this SDK does not know.
    Other,
}

impl View<'_, RequestOutcome> for Text<'_> {
    fn view(&self) -> RequestOutcome {
        match &**self {
            "succeeded" => RequestOutcome::Succeeded,
            "failed" => RequestOutcome::Failed,
            "rejected" => RequestOutcome::Rejected,
            "canceled" => RequestOutcome::Canceled,
            _ => RequestOutcome::Other,
        }
    }
}

#[doc(hidden)]
pub fn declare<P: RequestCompletion>(registry: &mut Registry<P>, options: Options<P>) {
    let need = if options.optional { Need::Optional } else { Need::Essential };
    registry.follow_requests(need, feature::REQUEST_COMPLETION);
    registry.on(method::REQUEST_COMPLETE, |call| {
        let request: CompletedRequest = call.parse_text()?;
        // A failure must not keep the SDK's own handlers from running.
        if let Err(error) =
            Error::catch(|| call.plugin()?.complete(&call.context(&request.callback_id), &request))
        {
            error.log(call.method);
        }
        unchanged()
    });
}

/// Calls `free` with each request that ends, after the author's own hook.
pub(super) fn finally<P>(
    registry: &mut Registry<P>,
    purpose: feature::Feature,
    free: impl Fn(&P, &CompletedRequest) + Send + Sync + 'static,
) {
    registry.follow_requests(Need::Essential, purpose);
    registry.fallback(method::REQUEST_COMPLETE, move |call| {
        let request: CompletedRequest = call.parse_text()?;
        call.plugin.inspect(|plugin| free(plugin, &request));
        unchanged()
    });
}
