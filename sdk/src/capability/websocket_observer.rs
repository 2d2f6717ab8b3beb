//! Watching upstream WebSocket events.

use cliproxy_abi::{feature, method};

use super::{Need, Options, Registry, unchanged};
use crate::error::Result;
use crate::host::Context;
use crate::types::{Body, Format, Hidden, RequestMetadata};
use crate::wire::{Text, message};

/// Sees each event of an upstream's WebSocket. The stream waits for it. Needs host v7.2.144.
///
/// ```
/// use cliproxy_sdk::{WebSocketEvent, WebSocketObserver, websocket_observer};
/// use cliproxy_sdk::{prelude::*, testing::*};
///
/// #[websocket_observer]
/// struct Events;
///
/// impl WebSocketObserver for Events {
///     fn observe_event(&self, _: &Context, event: &WebSocketEvent) -> Result<()> {
///         log::info!("saw {}", event.event_type());
///         Ok(())
///     }
/// }
///
/// let host = Harness::new::<Events>("");
/// host.websocket_event(&TestRequest::chat("hi"), json!({"type": "response.created"})).unwrap();
/// assert!(host.logged("saw response.created"));
/// ```
///
/// Goes with [`#[websocket_observer]`](macro@crate::websocket_observer).
#[diagnostic::on_unimplemented(
    message = "`#[websocket_observer]` needs `impl WebSocketObserver for {Self}`",
    note = "write `impl WebSocketObserver for {Self} {{ fn observe_event(&self, cx: &Context, event: &WebSocketEvent) -> Result<()> {{ … }} }}`"
)]
pub trait WebSocketObserver: Send + Sync + 'static {
    /// Takes an event. An error is logged.
    fn observe_event(&self, cx: &Context, event: &WebSocketEvent) -> Result<()>;
}

message! {
    /// An event from an upstream's WebSocket.
    pub struct WebSocketEvent<'a> {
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
        /// The provider.
        "Provider" provider: Text<'a> => &str,
        /// The credential's id.
        "AuthID" credential_id: Text<'a> => Option<&str>,
        /// The credential's label.
        "AuthLabel" credential_label: Hidden<'a> => Option<&str>,
        /// Such as `oauth` or `apikey`.
        "AuthType" credential_type: Text<'a> => Option<&str>,
        /// The event's type.
        "EventType" event_type: Text<'a> => &str,
        /// The event.
        "Payload" body: Body<'a> => &Body<'a>,
        /// What the host knows about the request.
        "Metadata" metadata: RequestMetadata<'a> => &RequestMetadata<'a>,
        "host_callback_id" callback_id: Text<'a>,
    }
}

#[doc(hidden)]
pub fn declare<P: WebSocketObserver>(registry: &mut Registry<P>, options: Options<P>) {
    registry.flag("websocket_response_observer");
    registry.need(Need::feature_unless(options.optional), feature::WEBSOCKET_OBSERVER);
    registry.on(method::WEBSOCKET_RESPONSE_EVENT, |call| {
        let event: WebSocketEvent = call.parse()?;
        call.plugin()?.observe_event(&call.context(&event.callback_id), &event)?;
        unchanged()
    });
}
