//! Calls to the proxy, whole and streamed.

use std::{
    io::{self, BufReader, Read, Write},
    net::TcpStream,
    time::Duration,
};

use http::Request;
use serde_json::{Value, json};
use ureq::Agent;

use super::{Host, PATIENCE, Reply, Streaming, wait_until};

/// A chat-completions request with one user message.
pub fn chat_request(model: &str, text: &str, stream: bool) -> Value {
    json!({"model": model, "stream": stream, "messages": [{"role": "user", "content": text}]})
}

impl Host {
    /// A call that carries the client key.
    pub fn call(&self, method: &str, path: &str) -> Call {
        Call::new(method, &format!("{}{path}", self.url())).bearer(&self.key)
    }

    /// A GET that carries the client key.
    pub fn get(&self, path: &str) -> Call {
        self.call("GET", path)
    }

    /// A POST of JSON that carries the client key.
    pub fn post(&self, path: &str, body: &Value) -> Call {
        self.call("POST", path).json(body)
    }

    /// A call to `/v0/management<path>` that carries the management key.
    pub fn manage(&self, method: &str, path: &str) -> Call {
        self.call(method, &format!("/v0/management{path}")).bearer(&self.management_key)
    }

    /// A chat request for a whole reply.
    pub fn chat(&self, model: &str, text: &str) -> Call {
        self.post("/v1/chat/completions", &chat_request(model, text, false))
    }

    /// A chat request for a streamed reply.
    pub fn chat_stream(&self, model: &str, text: &str) -> Call {
        self.post("/v1/chat/completions", &chat_request(model, text, true))
    }

    /// Sends a chat request and reads nothing. Dropping the socket is the client leaving.
    pub fn start_chat(&self, model: &str, stream: bool) -> TcpStream {
        let body = chat_request(model, "hi", stream).to_string();
        let mut socket = TcpStream::connect(&self.url()["http://".len()..]).unwrap();
        let (key, length) = (&self.key, body.len());
        let head =
            format!("host: proxy\r\nauthorization: Bearer {key}\r\ncontent-length: {length}");
        write!(socket, "POST /v1/chat/completions HTTP/1.1\r\n{head}\r\n\r\n{body}").unwrap();
        socket
    }

    /// How many chat requests the proxy has finished with, answered or not.
    pub fn chats_ended(&self) -> usize {
        self.log().matches("\"/v1/chat/completions\"").count()
    }

    /// The ids in `/v1/models`.
    pub fn models(&self) -> Vec<String> {
        let list = self.get("/v1/models").send().ok().json();
        let models = list["data"].as_array().into_iter().flatten();
        models.map(|model| model["id"].as_str().unwrap().into()).collect()
    }

    /// Waits until a model is listed. The host adds a credential's models in the background.
    #[track_caller]
    pub fn wait_for_model(&self, id: &str) {
        wait_until(&format!("the model {id}"), || self.models().iter().any(|model| model == id));
    }

    /// A plugin's entry in the management API: `registered`, `metadata`, `config_fields`, `menus`.
    #[track_caller]
    pub fn plugin(&self, id: &str) -> Value {
        let list = self.manage("GET", "/plugins").send().ok().json();
        let entry = list["plugins"].as_array().unwrap().iter().find(|entry| entry["id"] == id);
        entry.unwrap_or_else(|| panic!("no plugin {id} in {list}")).clone()
    }
}

/// A request that is yet to be sent. Redirects are not followed.
#[derive(Clone, Debug)]
#[must_use]
pub struct Call {
    method: String,
    url: String,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
    timeout: Duration,
}

impl Call {
    /// A call to any server of the test's own.
    pub fn new(method: &str, url: &str) -> Self {
        assert!(url.starts_with("http://127.0.0.1:"), "{url} is not on loopback");
        let (method, url) = (method.into(), url.into());
        Self { method, url, headers: Vec::new(), body: Vec::new(), timeout: PATIENCE }
    }

    /// Sets a header.
    pub fn header(self, name: &str, value: &str) -> Self {
        self.without(name).append_header(name, value)
    }

    /// Adds a value to a header, after those that it has.
    pub fn append_header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sets the bearer token.
    pub fn bearer(self, key: &str) -> Self {
        self.header("authorization", &format!("Bearer {key}"))
    }

    /// Sends no key.
    pub fn anonymous(self) -> Self {
        self.without("authorization")
    }

    /// Sets the body to exactly these bytes.
    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self }
    }

    /// Sets a JSON body.
    pub fn json(self, body: &Value) -> Self {
        self.header("content-type", "application/json").body(body.to_string())
    }

    /// Hangs up after this long, rather than after [`PATIENCE`].
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Reads the reply to its end, streamed or not. Panics on a cut or a hang.
    #[track_caller]
    pub fn send(self) -> Reply {
        self.try_send().expect("a complete reply")
    }

    /// Like [`send`](Self::send), for a test that expects a cut or a timeout.
    pub fn try_send(self) -> io::Result<Reply> {
        let Streaming { status, headers, mut reader } =
            self.try_open().map_err(ureq::Error::into_io)?;
        let mut body = String::new();
        reader.read_to_string(&mut body)?;
        Ok(Reply { status, headers, body })
    }

    /// Returns as soon as the headers arrive.
    #[track_caller]
    pub fn open(self) -> Streaming {
        self.try_open().expect("the reply's headers")
    }

    fn try_open(self) -> Result<Streaming, ureq::Error> {
        let agent: Agent = Agent::config_builder()
            .proxy(None)
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_global(Some(self.timeout))
            .build()
            .into();
        let mut request = Request::builder().method(&*self.method).uri(&self.url);
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        let response = match self.body.is_empty() {
            true => agent.run(request.body(())?),
            false => agent.run(request.body(self.body)?),
        };
        let (head, body) = response?.into_parts();
        let reader = BufReader::new(body.into_reader());
        Ok(Streaming { status: head.status.as_u16(), headers: head.headers, reader })
    }

    fn without(mut self, name: &str) -> Self {
        self.headers.retain(|(other, _)| !other.eq_ignore_ascii_case(name));
        self
    }
}
