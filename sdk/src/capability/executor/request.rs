//! What an executor is asked.

use std::sync::{Arc, Mutex, MutexGuard};

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use crate::error::Result;
use crate::host::{Context, HttpRequest};
use crate::protocol::{self, Conversation};
use crate::sync::lock;
use crate::types::{
    Body, Credential, Fields, Format, Headers, Hidden, Query, RequestMetadata, credential_of,
};
use crate::wire::{Text, message};

message! {
    /// A model request.
    pub struct ExecuteRequest<'a> {
        "Model" model: Text<'a>,
        /// The body, already translated to the [input format](Self::input_format).
        "Payload" body: Body<'a> => &Body<'a>,
        /// The format of the body: one of the attribute's `input`.
        "SourceFormat" input_format: Text<'a> => Format,
        /// The format to answer in: one of the attribute's `output`.
        "Format" output_format: Text<'a> => Format,
        /// Whether the client wants a stream.
        "Stream" is_stream: Option<bool> => bool,
        /// The body in the client's format, after the request interceptors' edits.
        "OriginalRequest" original_request: Body<'a> => &Body<'a>,
        /// Gemini's `alt` parameter, or a variant of the route such as `responses/compact`.
        "Alt" alt: Text<'a> => Option<&str>,
        /// The client's headers, its key among them.
        "Headers" headers: Headers<'a> => &Headers<'a>,
        /// The client's query.
        "Query" query: Query<'a> => &Query<'a>,
        /// What the host knows about the request.
        "Metadata" metadata: RequestMetadata<'a> => &RequestMetadata<'a>,
        "AuthID" auth_id: Text<'a>,
        "AuthProvider" auth_provider: Text<'a>,
        "StorageJSON" auth_storage: Body<'a>,
        "AuthMetadata" auth_metadata: Fields<'a>,
        "AuthAttributes" auth_attributes: Fields<'a>,
        "stream_id" stream_id: Text<'a>,
        "host_callback_id" callback_id: Text<'a>,
        "attribution" attribution: Slot<Option<Value>>,
        "relayed_headers" relayed_headers: Slot<Headers<'static>>,
        // Set by the SDK, since the host tells it only by the method that it calls.
        "is_count" is_count: Option<bool>,
    }

    /// An HTTP request to send with a credential.
    pub struct ForwardedRequest<'a> {
        /// The method.
        "Method" method: Text<'a> => &str,
        /// The URL.
        "URL" url: Hidden<'a> => &str,
        /// The headers.
        "Headers" headers: Headers<'a> => &Headers<'a>,
        /// The body.
        "Body" body: Body<'a> => &Body<'a>,
        "AuthID" auth_id: Text<'a>,
        "AuthProvider" auth_provider: Text<'a>,
        "StorageJSON" auth_storage: Body<'a>,
        "Metadata" auth_metadata: Fields<'a>,
        "Attributes" auth_attributes: Fields<'a>,
        "host_callback_id" callback_id: Text<'a>,
    }
}

impl<'a> ExecuteRequest<'a> {
    /// The model, without its [thinking suffix](Self::thinking_suffix).
    pub fn model(&self) -> &str {
        split_suffix(&self.model).0
    }

    /// What a client that asked for `model(high)` or `model(8192)` wrote in the brackets. v7 hosts
    /// leave it to the executor to put that in the body.
    pub fn thinking_suffix(&self) -> Option<&str> {
        // v8 hosts strip it from the model.
        split_suffix(&self.model)
            .1
            .or_else(|| split_suffix(self.metadata.text("requested_model")?).1)
    }

    /// The messages and tools of the body, whatever its format.
    ///
    /// Where the host has translated the body and lost the prompt, the system text or a setting
    /// such as the temperature, they are taken from the [original](Self::original_request).
    pub fn conversation(&self) -> Result<Conversation<'_>> {
        let format = self.input_format();
        let mut conversation = Conversation::parse(&format, self.body())?;
        let client = self.client_format().filter(|client| *client != format);
        if let Some(Ok(original)) =
            client.map(|client| Conversation::parse(&client, self.original_request()))
        {
            conversation.restore_from(original);
        }
        Ok(conversation)
    }

    /// The credential that the host chose, or `None` for a request that was routed here without one.
    pub fn credential(&self) -> Option<Credential<'_, 'a>> {
        (!self.auth_id.is_empty()).then(|| credential_of!(self))
    }

    /// The format that the client speaks, where that can be told.
    pub fn client_format(&self) -> Option<Format> {
        protocol::client_format(
            self.metadata(),
            self.query(),
            &self.input_format(),
            self.body(),
            self.original_request(),
        )
    }

    /// Says whose account served a request that has no credential, for the usage records of v8
    /// hosts. The first call counts, and in a stream it must come before the first send.
    pub fn attribute_usage(&self, attribution: Attribution) {
        self.attribution.lock().get_or_insert(attribution.0);
    }
}

pub(super) fn split_suffix(model: &str) -> (&str, Option<&str>) {
    const WORDS: [&str; 8] = ["none", "auto", "minimal", "low", "medium", "high", "xhigh", "max"];
    let is_setting = |text: &str| {
        text.parse::<i64>().is_ok() || WORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
    };
    match model.strip_suffix(')').and_then(|rest| rest.rsplit_once('(')) {
        Some((name, setting)) if is_setting(setting) => (name, Some(setting)),
        _ => (model, None),
    }
}

impl<'a> ForwardedRequest<'a> {
    /// The credential to send the request with.
    pub fn credential(&self) -> Option<Credential<'_, 'a>> {
        (!self.auth_id.is_empty()).then(|| credential_of!(self))
    }

    /// The request with its method, URL, headers and body, ready for the credential's key. Check
    /// that the URL is your upstream's before you add one.
    pub fn to_http<'c>(&self, cx: &'c Context) -> Result<HttpRequest<'c>> {
        let call = cx.http().request(self.method().parse()?, self.url());
        let headers = self.headers().iter();
        let call = headers.fold(call, |call, (name, value)| call.append_header(name, value));
        Ok(call.body(self.body().bytes()?.clone()))
    }
}

/// The account that served a request. See [`ExecuteRequest::attribute_usage`].
#[derive(Clone, Debug)]
pub struct Attribution(Value);

impl Attribution {
    /// A stable handle for the account, its type, such as `oauth` or `apikey`, and its name in reports.
    pub fn new(index: &str, credential_type: &str, name: &str) -> Self {
        Self(json!({ "auth_index": index, "auth_type": credential_type, "source": name }))
    }
}

/// Filled by the handler, never by the host, and read when the host's call returns.
#[derive(Clone, Debug, Default)]
pub(crate) struct Slot<T>(Arc<Mutex<T>>);

impl<T: Default> Slot<T> {
    pub fn lock(&self) -> MutexGuard<'_, T> {
        lock(&self.0)
    }

    pub fn take(&self) -> T {
        std::mem::take(&mut self.lock())
    }
}

impl<'de, T: Default> Deserialize<'de> for Slot<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        IgnoredAny::deserialize(deserializer).map(|_| Self::default())
    }
}
