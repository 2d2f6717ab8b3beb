//! The SDK's own client: ureq with rustls, over HTTP/1.1.

mod agent;
mod redirect;

use std::io::{self, Read};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use http::{HeaderValue, Method, StatusCode};
use ureq::{Agent, AsSendBody, BodyReader, Proxy, Timeout};

use super::route::Route;
use super::stream::{Opened, Source};
use super::{Message, without_credentials};
use crate::error::{Error, ErrorKind, Result};
use crate::host::reader::broken;
use crate::host::watch::{Deadline, Watch};
use crate::types::{Headers, Response};

const MAX_REDIRECTS: usize = 10;
/// As in the host's client. Each read of a relay becomes a call to the host.
const CHUNK: usize = 32 << 10;
/// An upstream that never ends its replies must not get a thread and a connection for each.
const MAX_DRAINING: usize = 64;

/// The host's client takes these from the request itself, whatever its headers say.
const COMPUTED_HEADERS: [&str; 4] = ["Host", "Content-Length", "Transfer-Encoding", "Trailer"];

/// One pool of connections for all routes. ureq keys it by proxy as well as by address.
#[derive(Default)]
pub(super) struct Client {
    agent: OnceLock<Agent>,
    /// Each thread that reads the end of a reply holds a clone.
    draining: Arc<()>,
}

impl Client {
    pub fn close(&self) {
        self.agent.get().cloned().into_iter().for_each(Agent::shutdown);
    }
}

pub(super) struct OwnRequest {
    pub message: Arc<Message>,
    pub route: Route,
    pub is_cancellable: bool,
}

impl OwnRequest {
    pub fn send(self, watch: Arc<Watch>, deadline: Deadline) -> Result<Response> {
        let (status, headers, Body { mut reader, call, .. }) = self.open(watch, deadline)?;
        let mut body = Vec::new();
        call.judge(reader.read_to_end(&mut body).map_err(ureq::Error::from))?;
        Ok(Response { status, headers, body: body.into() })
    }

    pub fn stream(self, watch: Arc<Watch>, deadline: Deadline) -> Result<Opened> {
        let (status, headers, body) = self.open(watch, deadline)?;
        Ok(Opened { status, headers, body: Box::new(body) })
    }

    fn open(
        self,
        watch: Arc<Watch>,
        deadline: Deadline,
    ) -> Result<(StatusCode, Headers<'static>, Body)> {
        let agent = match self.is_cancellable {
            // ureq can interrupt only all of an agent's requests at once.
            true => {
                let agent = agent::new();
                let handle = agent.clone();
                watch.on_interrupt(move || handle.shutdown());
                agent
            }
            false => watch.link.http.client.agent.get_or_init(agent::new).clone(),
        };
        let Message { method, url, .. } = &*self.message;
        let name = format!("{method} {} ({})", without_credentials(url), self.route);
        let call = Call { name, watch, deadline };
        call.judge(Ok(()))?;

        let (head, body) = call.judge(self.follow(&agent, deadline))?.into_parts();
        let mut headers = Headers::default();
        for (name, value) in &head.headers {
            headers.append(name.as_str(), &String::from_utf8_lossy(value.as_bytes()));
        }
        let body = Body { reader: body.into_reader(), buffer: Vec::new(), call, failure: None };
        Ok((head.status, headers, body))
    }

    fn follow(&self, agent: &Agent, deadline: Deadline) -> Result<Reply, ureq::Error> {
        let proxy = match self.route {
            Route::Direct => None,
            Route::Proxy { .. } => Some(Proxy::new(&self.route.expose())?),
        };
        let mut message = self.message.clone();
        for _ in 0..=MAX_REDIRECTS {
            let reply = exchange(agent, &message, proxy.clone(), deadline)?;
            match redirect::next(&message, reply.status(), reply.headers()) {
                Some(next) => message = Arc::new(next),
                None => return Ok(reply),
            }
        }
        Err(ureq::Error::TooManyRedirects)
    }
}

type Reply = http::Response<ureq::Body>;

fn exchange(
    agent: &Agent,
    message: &Message,
    proxy: Option<Proxy>,
    deadline: Deadline,
) -> Result<Reply, ureq::Error> {
    let mut request = http::Request::builder().method(&message.method).uri(&message.url);
    for (name, value) in message.headers.iter().filter(|(name, _)| !COMPUTED_HEADERS.contains(name))
    {
        request = request.header(
            name,
            HeaderValue::from_bytes(value.trim().as_bytes()).map_err(http::Error::from)?,
        );
    }
    match message.method {
        Method::GET | Method::HEAD if message.body.is_empty() => {
            run(agent, request.body(())?, proxy, deadline)
        }
        _ => run(agent, request.body(&message.body[..])?, proxy, deadline),
    }
}

fn run(
    agent: &Agent,
    request: http::Request<impl AsSendBody>,
    proxy: Option<Proxy>,
    deadline: Deadline,
) -> Result<Reply, ureq::Error> {
    let request = agent
        .configure_request(request)
        .proxy(proxy)
        .timeout_global(Some(deadline.remaining()))
        .timeout_per_read(Some(deadline.idle))
        .timeout_per_write(Some(deadline.idle));
    agent.run(request.build())
}

struct Call {
    /// The method, address and route, with no key or password.
    name: String,
    watch: Arc<Watch>,
    deadline: Deadline,
}

impl Call {
    fn judge<T>(&self, outcome: Result<T, ureq::Error>) -> Result<T> {
        // A connection that shutdown has closed can look like a reply that has ended.
        self.watch.link.ensure_open()?;
        self.watch.judge(outcome.map_err(|error| {
            let error = match error {
                ureq::Error::Timeout(Timeout::Connect | Timeout::Resolve) => {
                    Error::of(ErrorKind::TimedOut, "connecting took too long")
                }
                ureq::Error::Timeout(_) => self.deadline.missed(),
                // Its text quotes the query.
                ureq::Error::BadUri(_) => Error::of(ErrorKind::Host, "it is not an HTTP URL"),
                other => Error::of(ErrorKind::Host, other.to_string()),
            };
            error.map_message(|cause| format!("{}: {cause}", self.name))
        }))
    }
}

struct Body {
    reader: BodyReader<'static>,
    buffer: Vec<u8>,
    call: Call,
    /// It stays, so that no later read can take a broken reply for a complete one.
    failure: Option<Error>,
}

impl Source for Body {
    fn chunk(&mut self) -> Result<Option<Bytes>> {
        self.failure.clone().map_or(Ok(()), Err)?;
        self.buffer.resize(CHUNK, 0);
        let read = self.call.judge(self.reader.read(&mut self.buffer).map_err(ureq::Error::from));
        match read {
            Ok(length) => Ok((length > 0).then(|| Bytes::copy_from_slice(&self.buffer[..length]))),
            Err(error) if error.kind() == ErrorKind::Host => {
                Err(self.failure.insert(broken(error)).clone())
            }
            Err(error) => Err(self.failure.insert(error).clone()),
        }
    }

    fn finish(self: Box<Self>) {
        let link = self.call.watch.link.clone();
        let draining = link.http.client.draining.clone();
        if Arc::strong_count(&draining) > MAX_DRAINING {
            return;
        }
        // On another thread, since an upstream need not end its reply after the last event.
        let _ = link.spawn_for_request("http", move || {
            let _draining = draining;
            let _ = io::copy(&mut self.reader.take(CHUNK as u64), &mut io::sink());
            Ok(())
        });
    }
}
