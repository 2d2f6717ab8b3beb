//! A client's request, from which the request of every capability is made.

use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use super::TestCredential;
use super::go::{self, Pairs, Struct};
use crate::types::Format;

/// A body: text, bytes or a JSON value.
#[derive(Clone, Debug, Default)]
pub struct TestBody(pub(super) Vec<u8>);

macro_rules! bodies {
    ($($source:ty => $convert:expr;)*) => {$(
        impl From<$source> for TestBody {
            fn from(body: $source) -> Self {
                Self($convert(body))
            }
        }
    )*};
}

bodies! {
    &str => Vec::from;
    String => Vec::from;
    &String => |text: &String| text.clone().into_bytes();
    &[u8] => Vec::from;
    Vec<u8> => Vec::from;
    Value => |json: Value| json.to_string().into_bytes();
    &Value => |json: &Value| json.to_string().into_bytes();
}

/// A request for any capability. Each has its own id, so use one value for a whole lifecycle.
#[derive(Clone, Debug)]
#[must_use]
pub struct TestRequest {
    pub(super) id: String,
    pub(super) method: String,
    pub(super) format: Format,
    pub(super) model: String,
    pub(super) stream: bool,
    pub(super) headers: Pairs,
    pub(super) query: Pairs,
    pub(super) status: u16,
    pub(super) tokens: (u64, u64),
    pub(super) credential: Option<TestCredential>,
    pub(super) candidates: Vec<TestCredential>,
    pub(super) providers: Vec<String>,
    pub(super) leaves_after: Option<usize>,
    path: Option<String>,
    upstream: Option<Format>,
    /// The model as the client named it, once a router has chosen another.
    requested_model: Option<String>,
    prompt: Option<String>,
    body: Vec<u8>,
    metadata: Value,
    fields: Vec<(String, Value)>,
}

impl TestRequest {
    /// A chat-completions request with one user message.
    pub fn chat(prompt: &str) -> Self {
        Self::prompt(Format::ChatCompletions, prompt)
    }

    /// A request with one user message, from a client that speaks `format`. The harness can
    /// translate such a request for an executor that takes another format.
    pub fn prompt(format: impl Into<Format>, prompt: &str) -> Self {
        Self { prompt: Some(prompt.to_owned()), ..Self::new(format, "") }
    }

    /// A request with exactly this body. Its `model` and `stream` keys are the defaults for those.
    pub fn new(format: impl Into<Format>, body: impl Into<TestBody>) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(1);
        let body = body.into().0;
        let json: Value = serde_json::from_slice(&body).unwrap_or_default();
        Self {
            id: format!("00000000-0000-4000-8000-{:012x}", COUNT.fetch_add(1, Ordering::Relaxed)),
            method: "POST".to_owned(),
            format: format.into(),
            model: json["model"].as_str().unwrap_or("test-model").to_owned(),
            stream: json.flag("stream"),
            headers: vec![("Content-Type".to_owned(), "application/json".to_owned())],
            query: Pairs::new(),
            status: 200,
            tokens: (0, 0),
            credential: None,
            candidates: Vec::new(),
            providers: Vec::new(),
            leaves_after: None,
            path: None,
            upstream: None,
            requested_model: None,
            prompt: None,
            body,
            metadata: Value::Null,
            fields: Vec::new(),
        }
    }

    /// A GET. The path may have a query.
    pub fn get(path: &str) -> Self {
        Self { headers: Pairs::new(), ..Self::http("GET", path, "") }
    }

    /// A POST. The path may have a query.
    pub fn post(path: &str, body: impl Into<TestBody>) -> Self {
        Self::http("POST", path, body)
    }

    /// A request with any method. The path may have a query.
    pub fn http(method: &str, path: &str, body: impl Into<TestBody>) -> Self {
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        Self {
            method: method.to_owned(),
            path: Some(path.to_owned()),
            query: serde_urlencoded::from_str(query).unwrap_or_default(),
            ..Self::new(Format::ChatCompletions, body)
        }
    }

    /// Sets the model. The default is `test-model`.
    pub fn model(self, model: &str) -> Self {
        Self { model: model.to_owned(), ..self }
    }

    /// Makes it another plugin's model request.
    pub fn nested(self) -> Self {
        self.metadata("source", "plugin_host_model_callback")
    }

    /// Asks for a stream.
    pub fn stream(self) -> Self {
        Self { stream: true, ..self }
    }

    /// Has the client of [`serve`](super::Harness::serve) leave once it has this many chunks. With
    /// 0, or without a stream, it leaves as the request goes upstream.
    pub fn leaves_after(self, chunks: usize) -> Self {
        Self { leaves_after: Some(chunks), ..self }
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

    /// Sets `Authorization: Bearer`.
    pub fn bearer(self, key: &str) -> Self {
        self.header("Authorization", &format!("Bearer {key}"))
    }

    /// Adds a query parameter.
    pub fn query(mut self, name: &str, value: &str) -> Self {
        self.query.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Sets a key of the host's metadata.
    pub fn metadata(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.metadata[key] = value.into();
        self
    }

    /// Sets the request id.
    pub fn id(self, id: &str) -> Self {
        Self { id: id.to_owned(), ..self }
    }

    /// Sets the upstream's format. The default is the client's.
    pub fn upstream(self, format: impl Into<Format>) -> Self {
        Self { upstream: Some(format.into()), ..self }
    }

    /// Sets the status that the request ended with, for responses, completions and usage.
    pub fn status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    /// Sets the token counts of its usage record.
    pub fn tokens(self, input: u64, output: u64) -> Self {
        Self { tokens: (input, output), ..self }
    }

    /// Sets the credential that the host selected.
    pub fn credential(self, credential: impl Into<TestCredential>) -> Self {
        Self { credential: Some(credential.into()), ..self }
    }

    /// Sets the credentials that a scheduler chooses from.
    pub fn candidates(self, all: impl IntoIterator<Item: Into<TestCredential>>) -> Self {
        Self { candidates: all.into_iter().map(Into::into).collect(), ..self }
    }

    /// Sets the providers that a router may name.
    pub fn providers(self, all: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { providers: all.into_iter().map(Into::into).collect(), ..self }
    }

    /// Overrides a field of the JSON that the plugin gets, by a path such as `Detail.CachedTokens`
    /// or `Candidates.0.Status`.
    pub fn field(mut self, path: &str, value: impl Into<Value>) -> Self {
        self.fields.push((path.to_owned(), value.into()));
        self
    }

    pub(super) fn body(&self) -> Vec<u8> {
        self.body_in(&self.format).unwrap_or_default()
    }

    pub(super) fn routed_to(self, model: String) -> Self {
        Self { requested_model: Some(self.model), model, ..self }
    }

    pub(super) fn requested_model(&self) -> &str {
        self.requested_model.as_ref().unwrap_or(&self.model)
    }

    /// The request as a hook passed it on.
    pub(super) fn changed_to(&self, passed: &super::Outcome) -> Self {
        let prompt = self.prompt.clone().filter(|_| passed.body == self.body());
        Self { prompt, body: passed.body.clone(), headers: passed.headers.clone(), ..self.clone() }
    }

    /// The body for a reader of `format`, unless that takes a real translator.
    pub(super) fn body_in(&self, format: &Format) -> Option<Vec<u8>> {
        let Some(prompt) = &self.prompt else {
            return (*format == self.format).then(|| self.body.clone());
        };
        let (model, stream) = (self.requested_model(), self.stream);
        let messages = json!([{"role": "user", "content": prompt}]);
        let body = match format {
            Format::Gemini => json!({"contents": [{"role": "user", "parts": [{"text": prompt}]}]}),
            Format::Responses | Format::Codex => {
                let content = json!([{"type": "input_text", "text": prompt}]);
                let input = json!([{"type": "message", "role": "user", "content": content}]);
                json!({"model": model, "stream": stream, "input": input})
            }
            Format::Anthropic => {
                json!({"model": model, "stream": stream, "max_tokens": 1024, "messages": messages})
            }
            _ => json!({"model": model, "stream": stream, "messages": messages}),
        };
        Some(body.to_string().into_bytes())
    }

    /// The body that the upstream gets.
    pub(super) fn upstream_body(&self) -> Vec<u8> {
        let body = self.body_in(self.upstream_format()).unwrap_or_else(|| self.body());
        match serde_json::from_slice::<Value>(&body) {
            Ok(mut json) if self.requested_model.is_some() && json["model"].is_string() => {
                json["model"] = self.model.clone().into();
                json.to_string().into_bytes()
            }
            _ => body,
        }
    }

    pub(super) fn upstream_format(&self) -> &Format {
        self.upstream.as_ref().unwrap_or(&self.format)
    }

    pub(super) fn path(&self) -> String {
        self.path.clone().unwrap_or_else(|| match self.format {
            Format::Anthropic => "/v1/messages".to_owned(),
            Format::Responses | Format::Codex => "/v1/responses".to_owned(),
            Format::Gemini => "/v1beta/models/*action".to_owned(),
            _ => "/v1/chat/completions".to_owned(),
        })
    }

    pub(super) fn host_metadata(&self) -> Value {
        let mut metadata = json!({
            "generate": true, "service_tier": "auto",
            "request_path": self.path(), "requested_model": self.requested_model(),
        });
        let key = go::header(&self.headers, "Authorization").unwrap_or_default();
        if let Some(scope) = crate::types::caller_scope(key.trim_start_matches("Bearer ")) {
            metadata["caller_scope"] = scope.into();
        }
        if let Some(credential) = &self.credential {
            metadata["selected_auth_id"] = credential.name().into();
            metadata["selected_auth_index"] = credential.index().into();
        }
        go::extend(&mut metadata, self.metadata.clone());
        metadata
    }

    /// The fields of a method that gets the HTTP request itself.
    pub(super) fn http_fields(&self, path: &str) -> Value {
        json!({
            "Method": self.method, "Path": path, "Headers": go::multimap(&self.headers),
            "Query": go::multimap(&self.query), "Body": go::bytes(self.body()),
        })
    }

    pub(super) fn with_overrides(&self, mut message: Value) -> Value {
        for (path, value) in &self.fields {
            *path.split('.').fold(&mut message, |parent, key| match key.parse::<usize>() {
                Ok(index) if parent.is_array() => &mut parent[index],
                _ => &mut parent[key],
            }) = value.clone();
        }
        message
    }
}
