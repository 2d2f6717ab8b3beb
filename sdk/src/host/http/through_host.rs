//! Requests that the host's client makes.

use std::sync::Arc;

use bytes::Bytes;
use cliproxy_abi::{feature, method};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::stream::{Opened, Source};
use super::{Message, WireProfile, without_credentials};
use crate::error::{Error, Result};
use crate::host::Link;
use crate::host::reader::{self, Reader};
use crate::host::watch::{Deadline, Watch, Watched};
use crate::types::{Body, Headers, Response};
use crate::wire::{Base64, envelope, message};

pub(super) struct HostRequest {
    pub message: Arc<Message>,
    pub callback_id: String,
    pub wire_profile: Option<WireProfile>,
    /// For the harness, which also stands in for the SDK's own client.
    pub own_route: Option<String>,
}

#[derive(Serialize)]
struct Outgoing<'a> {
    #[serde(skip_serializing_if = "str::is_empty")]
    host_callback_id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    operation_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    wire_profile: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    own_route: Option<&'a str>,
    method: &'a str,
    url: &'a str,
    headers: &'a Headers<'static>,
    body: Base64<&'a Bytes>,
}

message! {
    struct Incoming<'a> {
        "StatusCode" status: Option<i64>,
        "Headers" headers: Headers<'a>,
        "Body" body: Body<'a>,
    }
}

impl HostRequest {
    pub fn send(self, watch: &Watch, deadline: Deadline) -> Result<Response> {
        let operation = self.open_operation(watch)?;
        let call = move |link: &Arc<Link>| {
            link.call_with(method::HOST_HTTP_DO, &self.outgoing(operation), |reply| {
                let reply: Incoming = envelope::open(method::HOST_HTTP_DO, reply)?;
                reader::response(reply.status, &reply.headers, &reply.body)
            })
        };
        watch.call(deadline, call).map_err(without_urls_keys)
    }

    pub fn stream(self, watch: Arc<Watch>, deadline: Deadline) -> Result<Opened> {
        let methods = [
            method::HOST_HTTP_DO_STREAM,
            method::HOST_HTTP_STREAM_READ,
            method::HOST_HTTP_STREAM_CLOSE,
        ];
        let operation = self.open_operation(&watch)?;
        let open = move |link: &Arc<Link>| Reader::open(link, methods, &self.outgoing(operation));
        let mut stream = watch.open(deadline, open).map_err(without_urls_keys)?;
        let (status, headers) = (stream.reader.status, std::mem::take(&mut stream.reader.headers));
        Ok(Opened { status, headers, body: Box::new(stream) })
    }

    /// With an operation, a v8 host closes the connection as soon as the call is interrupted.
    fn open_operation(&self, watch: &Watch) -> Result<Option<String>> {
        #[derive(Deserialize)]
        struct Operation {
            operation_id: String,
        }

        let (link, callback_id) = (&watch.link, &self.callback_id);
        if !link.has(feature::HTTP_CANCEL) {
            return Ok(None);
        }
        let request = json!({ "host_callback_id": callback_id });
        let opened = link.call(method::HOST_HTTP_OPERATION_OPEN, &request);
        let Operation { operation_id: id } = watch.judge(opened)?;
        let cancel = json!({ "operation_id": id, "host_callback_id": callback_id });
        let lease = link.lease(method::HOST_HTTP_CANCEL, &cancel)?;
        watch.on_interrupt(move || drop(lease));
        Ok(Some(id))
    }

    fn outgoing(&self, operation_id: Option<String>) -> Outgoing<'_> {
        let Message { method, url, headers, body } = &*self.message;
        Outgoing {
            host_callback_id: &self.callback_id,
            operation_id,
            wire_profile: self.wire_profile.as_ref().map(spell),
            own_route: self.own_route.as_deref(),
            method: method.as_str(),
            url,
            headers,
            body: Base64(body),
        }
    }
}

impl Source for Watched {
    fn chunk(&mut self) -> Result<Option<Bytes>> {
        Watched::chunk(self)
    }
}

fn spell(profile: &WireProfile) -> Value {
    json!({
        "http1_only": profile.http1_only,
        "disable_auto_compression": profile.disable_auto_compression,
        "header_profile": profile.header_order,
    })
}

/// The host's message quotes the URL, whose query or user part may hold a key.
fn without_urls_keys(error: Error) -> Error {
    error.map_message(|message| {
        let quoted = message.split('"').map(|part| match part.contains(['?', '@']) {
            true => without_credentials(part),
            false => part,
        });
        quoted.collect::<Vec<_>>().join("\"")
    })
}
