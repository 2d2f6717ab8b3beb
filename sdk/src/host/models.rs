//! Requests to the proxy's own models.

use std::{collections::BTreeMap, fmt, time::Duration};

use bytes::Bytes;
use cliproxy_abi::{feature, method};
use serde::Serialize;

use super::reader::{self, Head, Reader};
use super::watch::{Timeouts, Watch, Watched};
use super::{Context, nesting};
use crate::error::{Error, ErrorKind, Result, located};
use crate::protocol::{REPLY_FORMAT, Splitter};
use crate::types::{Body, Edit, Event, Format, Headers, Response};
use crate::wire::{Base64, envelope};

/// Starts requests to the proxy's models. From [`Context::models`].
///
/// Such a request skips this plugin's own interceptors and router. None can be made until the
/// proxy has started.
#[derive(Clone, Copy, Debug)]
pub struct Models<'a>(pub(super) &'a Context<'a>);

impl<'a> Models<'a> {
    /// A request to `model`, with a body in `format`.
    pub fn request(
        self,
        model: impl Into<String>,
        format: Format,
        body: impl Into<Bytes>,
    ) -> ModelRequest<'a> {
        ModelRequest {
            cx: self.0,
            model: model.into(),
            output: format.clone(),
            input: format,
            body: body.into(),
            headers: Headers::default(),
            query: BTreeMap::new(),
            options: BTreeMap::new(),
            timeouts: Timeouts::default(),
            needs: Ok(()),
        }
    }
}

/// A request to one of the proxy's models. An option that the host lacks makes sending fail.
#[must_use = "a request does nothing until `send` or `stream`"]
pub struct ModelRequest<'a> {
    cx: &'a Context<'a>,
    model: String,
    input: Format,
    output: Format,
    body: Bytes,
    headers: Headers<'static>,
    query: BTreeMap<String, Vec<String>>,
    options: BTreeMap<&'static str, String>,
    timeouts: Timeouts,
    needs: Result<()>,
}

#[derive(Serialize)]
struct Outgoing {
    #[serde(skip_serializing_if = "String::is_empty")]
    host_callback_id: String,
    entry_protocol: String,
    exit_protocol: String,
    model: String,
    stream: bool,
    body: Base64<Bytes>,
    headers: Headers<'static>,
    query: BTreeMap<String, Vec<String>>,
    #[serde(flatten)]
    options: BTreeMap<&'static str, String>,
}

impl ModelRequest<'_> {
    /// Asks for the reply in another format than the request's.
    pub fn output(mut self, format: Format) -> Self {
        self.query.insert(REPLY_FORMAT.into(), vec![format.name().into()]);
        self.output = format;
        self
    }

    /// Sets a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.set(name, value);
        self
    }

    /// Adds a value to a header, after those that it has.
    pub fn append_header(mut self, name: &str, value: &str) -> Self {
        self.headers.append(name, value);
        self
    }

    /// Adds to the query, from a struct, a map or a list of pairs.
    pub fn query(mut self, query: &impl Serialize) -> Self {
        self.needs = self.needs.and_then(|()| {
            let pairs: Vec<(String, String)> =
                serde_urlencoded::from_str(&serde_urlencoded::to_string(query)?)?;
            pairs
                .into_iter()
                .for_each(|(name, value)| self.query.entry(name).or_default().push(value));
            Ok(())
        });
        self
    }

    /// Limits the time until the last byte of the reply. The default is 10 minutes for
    /// [`send`](Self::send) and an hour for [`stream`](Self::stream).
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.timeouts.total = Some(limit);
        self
    }

    /// Limits each wait of a [`stream`](Self::stream) for a chunk. The default is 10 minutes.
    pub fn idle_timeout(mut self, limit: Duration) -> Self {
        self.timeouts.idle = Some(limit);
        self
    }

    /// Sets Gemini's `alt` parameter.
    pub fn alt(self, alt: &str) -> Self {
        self.option("alt", alt, feature::MODEL_CALLS)
    }

    /// Uses only this provider. Needs host v8.0.44.
    pub fn provider(self, provider: &str) -> Self {
        self.option("forced_provider", provider, feature::MODEL_CALL_ROUTING)
    }

    /// Uses only the credential with this id. Needs host v8.0.44.
    pub fn credential_id(self, id: impl AsRef<str>) -> Self {
        self.option("auth_id", id.as_ref(), feature::MODEL_CALL_ROUTING)
    }

    /// Goes through this proxy. Needs host v8.0.44.
    pub fn proxy_url(self, url: &str) -> Self {
        self.option("proxy_url", url, feature::MODEL_CALL_ROUTING)
    }

    /// Acts as a request to this client path. Needs host v8.0.44.
    pub fn path(self, path: &str) -> Self {
        self.option("path", path, feature::MODEL_CALL_ROUTING)
    }

    /// Acts for the caller with this scope. Needs host v8.1.8.
    pub fn caller_scope(self, scope: &str) -> Self {
        self.option("caller_scope", scope, feature::CALLER_SCOPE)
    }

    /// Sends the request and reads the whole reply. An upstream's refusal is an error, which has a
    /// [status](crate::Error::status) only on v8 hosts.
    #[track_caller]
    pub fn send(self) -> Result<Response> {
        let (watch, deadline) = (Watch::new(self.cx), self.timeouts.for_whole_reply(self.cx));
        let request = located(self.outgoing(false))?;
        let reply = watch.call(deadline, move |link| {
            link.call_with(method::HOST_MODEL_EXECUTE, &request, |reply| {
                let reply: Head = envelope::open(method::HOST_MODEL_EXECUTE, reply)?;
                reader::response(reply.status, &reply.headers, &reply.body)
            })
        });
        located(reply.map_err(nesting::recognize))
    }

    /// Sends the request for a streamed reply.
    #[track_caller]
    pub fn stream(self) -> Result<ModelStream> {
        let methods = [
            method::HOST_MODEL_EXECUTE_STREAM,
            method::HOST_MODEL_STREAM_READ,
            method::HOST_MODEL_STREAM_CLOSE,
        ];
        let (watch, deadline) = (Watch::new(self.cx), self.timeouts.for_stream(self.cx));
        let request = located(self.outgoing(true))?;
        let opened = watch.open(deadline, move |link| Reader::open(link, methods, &request));
        located(opened.map(ModelStream).map_err(nesting::recognize))
    }

    fn option(mut self, key: &'static str, value: &str, feature: feature::Feature) -> Self {
        self.needs = self.needs.and_then(|()| self.cx.link.ensure_has(feature));
        self.options.insert(key, value.into());
        self
    }

    fn outgoing(mut self, stream: bool) -> Result<Outgoing> {
        self.needs?;
        nesting::descend(self.cx, &mut self.query)?;
        let body = match self.input {
            Format::Gemini | Format::Custom(_) => self.body,
            // The upstream goes by the body, whatever the host was told.
            _ => Edit::new().set("stream", stream).apply(&Body::from(self.body))?,
        };
        Ok(Outgoing {
            host_callback_id: self.cx.callback_id.into(),
            entry_protocol: self.input.wire_name().into(),
            exit_protocol: self.output.wire_name().into(),
            model: self.model,
            stream,
            body: Base64(body),
            headers: self.headers,
            query: self.query,
            options: self.options,
        })
    }
}

impl fmt::Debug for ModelRequest<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ModelRequest")
            .field("model", &self.model)
            .field("input", &self.input)
            .finish_non_exhaustive()
    }
}

/// A model's streamed reply. Dropping it ends the request.
pub struct ModelStream(Watched);

impl ModelStream {
    /// The headers.
    pub fn headers(&self) -> &Headers<'static> {
        &self.0.reader.headers
    }

    /// The next chunk as the host framed it, or `None` at the end.
    pub fn chunk(&mut self) -> Result<Option<Bytes>> {
        self.0.chunk()
    }

    /// The reply's events, whatever their framing. A failure is the last item.
    pub fn events(mut self) -> impl Iterator<Item = Result<Event>> {
        let mut splitter = Splitter::default();
        let mut has_begun = false;
        reader::events(move |queue| {
            let Some(chunk) = self.chunk()? else {
                // When the client leaves, the host closes the stream as if it were over.
                return if has_begun {
                    Ok(false)
                } else {
                    self.0.watch.judge(Err(Error::of(
                        ErrorKind::Canceled,
                        "the model's stream was closed before its first event",
                    )))
                };
            };
            has_begun = true;
            queue.extend(splitter.events(&chunk)?);
            Ok(true)
        })
    }
}

impl fmt::Debug for ModelStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ModelStream").field("headers", self.headers()).finish()
    }
}
