//! The builder of a request, whichever client sends it.

use std::{fmt, sync::Arc, time::Duration};

use bytes::Bytes;
use cliproxy_abi::feature;
use serde::Serialize;

use super::keys::Keys;
use super::routing::{self, Carrier};
use super::through_host::HostRequest;
use super::{HttpStream, Message, without_credentials};
use crate::error::{Error, Result, located};
use crate::host::Context;
use crate::host::watch::{Canceller, Timeouts, Watch};
use crate::sync::lock;
use crate::types::{Response, Secret};

/// An HTTP request. A mistake made while building it is reported when it is sent.
#[must_use = "a request does nothing until `send` or `stream`"]
pub struct HttpRequest<'a> {
    cx: &'a Context<'a>,
    message: Message,
    wire_profile: Option<WireProfile>,
    timeouts: Timeouts,
    wants_own_client: bool,
    /// Made early only for a [`Canceller`].
    watch: Option<Arc<Watch>>,
    mistake: Option<Error>,
}

/// How a request looks on the wire, for upstreams that check. Needs host v8.0.44.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct WireProfile {
    /// Never use HTTP/2.
    pub http1_only: bool,
    /// Do not ask for gzip.
    pub disable_auto_compression: bool,
    /// Header names, in the order and case to send them.
    pub header_order: Vec<String>,
}

/// A finished request, with the client that can take its route.
enum Ready {
    Host(HostRequest),
    #[cfg(feature = "http-client")]
    Own(super::client::OwnRequest),
}

impl<'a> HttpRequest<'a> {
    pub(super) fn new(cx: &'a Context<'a>, message: Message) -> Self {
        Self {
            cx,
            message,
            wire_profile: None,
            timeouts: Timeouts::default(),
            wants_own_client: false,
            watch: None,
            mistake: None,
        }
    }

    /// Sets a header. One of the same name in the credential's `headers` wins over it.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.message.headers.set(name, value);
        self
    }

    /// Adds a value to a header, after those that it has.
    pub fn append_header(mut self, name: &str, value: &str) -> Self {
        self.message.headers.append(name, value);
        self
    }

    pub(crate) fn has_header(&self, name: &str) -> bool {
        self.message.headers.get(name).is_some()
    }

    /// Sets `Authorization: Bearer`.
    pub fn bearer(self, token: &Secret) -> Self {
        self.header("authorization", &format!("Bearer {}", token.expose().trim()))
    }

    /// Adds to the URL's query, from a struct, a map or a list of pairs.
    pub fn query(mut self, query: &impl Serialize) -> Self {
        if let Some(query) =
            self.note(serde_urlencoded::to_string(query)).filter(|query| !query.is_empty())
        {
            let url = &mut self.message.url;
            url.push(if url.contains('?') { '&' } else { '?' });
            url.push_str(&query);
        }
        self
    }

    /// Sets the body.
    pub fn body(mut self, body: impl Into<Bytes>) -> Self {
        self.message.body = body.into();
        self
    }

    /// Sets a JSON body.
    pub fn json(mut self, value: &impl Serialize) -> Self {
        let json = self.note(serde_json::to_vec(value)).unwrap_or_default();
        self.header("content-type", "application/json").body(json)
    }

    /// Sets a form body, from a struct, a map or a list of pairs.
    pub fn form(mut self, form: &impl Serialize) -> Self {
        let form = self.note(serde_urlencoded::to_string(form)).unwrap_or_default();
        self.header("content-type", "application/x-www-form-urlencoded").body(form)
    }

    /// Limits the time until the last byte of the reply. The default is 10 minutes for
    /// [`send`](Self::send) and an hour for [`stream`](Self::stream), and less in the calls that
    /// look after an account.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.timeouts.total = Some(limit);
        self
    }

    /// Limits each wait of a [`stream`](Self::stream): for its headers, and then for more bytes.
    /// The default is 10 minutes.
    pub fn idle_timeout(mut self, limit: Duration) -> Self {
        self.timeouts.idle = Some(limit);
        self
    }

    /// Asks for the SDK's own client, which costs less CPU than the host's and keeps to the same
    /// routes. The host's request log does not show its requests. Needs the feature `http-client`.
    ///
    /// A request whose route only the host knows still goes through the host.
    pub fn own_client(mut self, wanted: bool) -> Self {
        self.wants_own_client = wanted;
        self
    }

    /// Sets how the request looks on the wire.
    pub fn wire_profile(mut self, profile: WireProfile) -> Self {
        self.note(self.cx.link.ensure_has(feature::WIRE_PROFILE));
        self.wire_profile = Some(profile);
        self
    }

    /// A handle that cancels this request from another thread.
    pub fn canceller(&mut self) -> Result<Canceller> {
        self.cx.link.ensure_open()?;
        Ok(Canceller(Arc::downgrade(self.watch.get_or_insert_with(|| Watch::new(self.cx)))))
    }

    /// Sends the request and reads the whole reply. Any status is a success; see
    /// [`Response::error_for_status`].
    #[track_caller]
    pub fn send(self) -> Result<Response> {
        let deadline = self.timeouts.for_whole_reply(self.cx);
        let (request, message, watch) = located(self.finish())?;
        let mut response = located(match request {
            Ready::Host(request) => request.send(&watch, deadline),
            #[cfg(feature = "http-client")]
            Ready::Own(request) => request.send(watch, deadline),
        })?;
        let keys = Keys::Unsearched(message);
        let redacted = match response.status.is_success() {
            true => keys.remove_from_failure(&response.body),
            false => keys.remove_from(&response.body),
        };
        response.body = redacted.map_or(response.body, Bytes::from);
        Ok(response)
    }

    /// Sends the request and returns once the reply's headers are in.
    #[track_caller]
    pub fn stream(self) -> Result<HttpStream> {
        let deadline = self.timeouts.for_stream(self.cx);
        let (request, message, watch) = located(self.finish())?;
        let reply = located(match request {
            Ready::Host(request) => request.stream(watch, deadline),
            #[cfg(feature = "http-client")]
            Ready::Own(request) => request.stream(watch, deadline),
        })?;
        Ok(HttpStream::new(&message, reply))
    }

    fn note<T>(&mut self, result: Result<T, impl Into<Error>>) -> Option<T> {
        result.map_err(|error| self.mistake.get_or_insert(error.into())).ok()
    }

    fn finish(self) -> Result<(Ready, Arc<Message>, Arc<Watch>)> {
        let Self { cx, mut message, wire_profile, wants_own_client, watch, mistake, .. } = self;
        mistake.map_or(Ok(()), Err)?;
        let credential = cx.credential_rules();
        let credential = credential.as_deref();
        for (name, value) in credential.iter().flat_map(|credential| credential.headers.iter()) {
            message.headers.set(name, value);
        }

        let mut global = lock(&cx.link.http.global).clone();
        // A plugin that was disabled or replaced hears of no reload, yet its background work goes on.
        global.iter_mut().for_each(|global| global.is_current &= !cx.callback_id.is_empty());
        let carrier = routing::choose(credential, global, &message.url, wants_own_client)
            .inspect_err(|error| log::warn!("{error}"))?;

        let message = Arc::new(message);
        let ready = match carrier {
            Carrier::OwnClient(_) if wire_profile.is_some() => {
                return Err(Error::internal(
                    "this request needs the SDK's own HTTP client, which has no wire profiles",
                ));
            }
            #[cfg(feature = "http-client")]
            Carrier::OwnClient(route) if !cx.link.is_harness() => {
                let (message, is_cancellable) = (message.clone(), watch.is_some());
                Ready::Own(super::client::OwnRequest { message, route, is_cancellable })
            }
            _ => Ready::Host(HostRequest {
                message: message.clone(),
                callback_id: cx.callback_id.into(),
                wire_profile,
                own_route: match carrier {
                    Carrier::OwnClient(route) => Some(route.expose()),
                    Carrier::Host => None,
                },
            }),
        };
        Ok((ready, message, watch.unwrap_or_else(|| Watch::new(cx))))
    }
}

impl fmt::Debug for HttpRequest<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpRequest")
            .field("method", &self.message.method)
            .field("url", &without_credentials(&self.message.url))
            .field("headers", &self.message.headers)
            .finish_non_exhaustive()
    }
}
