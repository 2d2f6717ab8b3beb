//! Scripting the host's side, and reading what the plugin asked of it.

use std::sync::Arc;

use cliproxy_abi::method::*;
use serde_json::Value;

use super::go::{self, Pairs, Struct};
use super::state::{PATIENCE, Script};
use super::{Harness, TestBody, TestCredential};

/// What an upstream or a model answers. Each works for whole and for streamed calls.
#[derive(Clone, Debug)]
#[must_use]
pub struct TestReply {
    pub(super) status: u16,
    pub(super) headers: Pairs,
    pub(super) chunks: Vec<Vec<u8>>,
    pub(super) end: End,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum End {
    Done,
    Cut,
    Hang,
    Silence,
    Fail(String),
}

impl TestReply {
    /// A 200 with this body.
    pub fn new(body: impl Into<TestBody>) -> Self {
        Self::chunks([body])
    }

    /// A 200 whose body arrives in exactly these pieces.
    pub fn chunks(chunks: impl IntoIterator<Item: Into<TestBody>>) -> Self {
        let chunks = chunks.into_iter().map(|chunk| chunk.into().0).collect();
        Self { status: 200, headers: Pairs::new(), chunks, end: End::Done }
    }

    /// A 200 with a server-sent event for each of these data.
    pub fn events(data: impl IntoIterator<Item: Into<TestBody>>) -> Self {
        let events = data.into_iter().map(|data| [b"data: ", &*data.into().0, b"\n\n"].concat());
        Self::chunks(events).header("Content-Type", "text/event-stream")
    }

    /// No reply: the call fails with this message.
    pub fn fail(message: &str) -> Self {
        Self { end: End::Fail(message.to_owned()), ..Self::new("") }
    }

    /// Nothing arrives, not even headers, until the call is canceled.
    pub fn silence() -> Self {
        Self { end: End::Silence, ..Self::new("") }
    }

    /// Sets the status. A model call with a status of 400 or more fails, with the body as message.
    pub fn status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    /// Sets a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        go::set_header(&mut self.headers, name, value);
        self
    }

    /// Adds a value to a header, after those that it has.
    pub fn append_header(mut self, name: &str, value: &str) -> Self {
        go::append_header(&mut self.headers, name, value);
        self
    }

    /// Drops the connection after the last chunk.
    pub fn cut(self) -> Self {
        Self { end: End::Cut, ..self }
    }

    /// Keeps the connection open after the last chunk, until the call is canceled.
    pub fn hang(self) -> Self {
        Self { end: End::Hang, ..self }
    }
}

/// An HTTP or model request that the plugin made.
#[derive(Clone, Debug)]
pub struct Sent {
    wire: Value,
    headers: Pairs,
}

impl Sent {
    pub(super) fn new(mut wire: Value) -> Self {
        let inner = wire.field("request").clone();
        go::extend(&mut wire, inner);
        Self { headers: wire.pairs("headers"), wire }
    }

    /// The HTTP method.
    pub fn method(&self) -> &str {
        Some(self.wire.text("method")).filter(|method| !method.is_empty()).unwrap_or("GET")
    }

    /// The URL of an HTTP request.
    pub fn url(&self) -> &str {
        self.wire.text("url")
    }

    /// Where the SDK's own client would have sent it: through the proxy with this URL, or `direct`.
    /// `None` for a request through the host.
    pub fn own_route(&self) -> Option<&str> {
        self.wire["own_route"].as_str()
    }

    /// The model of a model request.
    pub fn model(&self) -> &str {
        self.wire.text("model")
    }

    /// The first value of a header.
    pub fn header(&self, name: &str) -> Option<&str> {
        go::header(&self.headers, name)
    }

    /// Each value of a header.
    pub fn header_values(&self, name: &str) -> Vec<&str> {
        go::header_values(&self.headers, name)
    }

    /// The body as text.
    pub fn text(&self) -> &str {
        self.wire.text("body")
    }

    /// The body as JSON. Panics if it is not.
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(self.text()) {
            Ok(json) => json,
            Err(error) => panic!("the body is not JSON ({error}): {self:?}"),
        }
    }

    /// The whole callback request, with its body as text.
    pub fn wire(&self) -> &Value {
        &self.wire
    }
}

impl Harness {
    /// Answers HTTP requests whose URL contains `url`. Replies are used in order and the last one
    /// repeats. A request with no reply gets a refused connection.
    pub fn on_http(&self, url: &str, reply: TestReply) -> &Self {
        self.host.lock().http.push(Script::new(url, reply));
        self
    }

    /// Answers calls to models whose name contains `model`, in order as for HTTP.
    pub fn on_model(&self, model: &str, reply: TestReply) -> &Self {
        self.host.lock().models.push(Script::new(model, reply));
        self
    }

    /// Answers a callback in place of the embedded host. Bodies are text both ways.
    pub fn on_callback(
        &self,
        method: &str,
        answer: impl Fn(Value) -> Result<Value, String> + Send + Sync + 'static,
    ) -> &Self {
        self.host.lock().answers.insert(method.to_owned(), Arc::new(answer));
        self
    }

    /// Gives the host a credential file, or replaces the one with its name.
    pub fn add_credential(&self, credential: impl Into<TestCredential>) -> &Self {
        self.host.lock().save(credential.into());
        self
    }

    /// The host's credential files, with what the plugin saved.
    pub fn credentials(&self) -> Vec<TestCredential> {
        self.host.lock().credentials.clone()
    }

    /// Every callback so far: its method, and its request with bodies as text.
    pub fn callbacks(&self) -> Vec<(String, Value)> {
        self.host.lock().callbacks.clone()
    }

    /// The methods called after shutdown returned, when an old host has freed its side.
    pub fn late_callbacks(&self) -> Vec<String> {
        self.host.lock().late.clone()
    }

    /// The plugin's HTTP requests.
    pub fn http_requests(&self) -> Vec<Sent> {
        self.requests(&[HOST_HTTP_DO, HOST_HTTP_DO_STREAM]).map(Sent::new).collect()
    }

    /// The plugin's model requests.
    pub fn model_requests(&self) -> Vec<Sent> {
        self.requests(&[HOST_MODEL_EXECUTE, HOST_MODEL_EXECUTE_STREAM]).map(Sent::new).collect()
    }

    /// The plugin's log, as `level: message` lines.
    pub fn logs(&self) -> Vec<String> {
        let line = |log: Value| format!("{}: {}", log.text("level"), log.text("message"));
        self.requests(&[HOST_LOG]).map(line).collect()
    }

    /// Whether a line of the log contains `text`.
    pub fn logged(&self, text: &str) -> bool {
        self.logs().iter().any(|line| line.contains(text))
    }

    /// The number of HTTP and model streams that the plugin has neither finished nor closed.
    pub fn open_upstreams(&self) -> usize {
        self.host.lock().upstreams.len()
    }

    /// Every client leaves: open streams close, and the host calls made for them are canceled.
    pub fn disconnect(&self) {
        self.host.update(|state| state.scopes.values_mut().for_each(|scope| scope.canceled = true));
    }

    /// Waits for the plugin's background work. Panics after 30 seconds.
    #[track_caller]
    pub fn wait_until(&self, condition: impl Fn(&Self) -> bool) {
        let start = std::time::Instant::now();
        while !condition(self) {
            assert!(start.elapsed() < PATIENCE, "still waiting; the log is {:#?}", self.logs());
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
    }

    fn requests(&self, methods: &[&str]) -> impl Iterator<Item = Value> {
        let state = self.host.lock();
        let wanted = state.callbacks.iter().filter(|(method, _)| methods.contains(&&**method));
        Vec::from_iter(wanted.map(|(_, request)| request.clone())).into_iter()
    }
}
