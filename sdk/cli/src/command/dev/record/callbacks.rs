//! What the host answered the plugin, as a recording's entries.

use std::collections::HashMap;

use base64::{Engine, engine::general_purpose::STANDARD};
use cliproxy_abi::method::*;
use cliproxy_sdk::testing::decode_bodies;
use serde_json::Value;

use crate::{
    manifest::{field, text},
    recording::{Entry, Upstream},
};

/// How the callbacks start that the embedded host answers by itself.
const PLAYED: [&str; 5] = ["host.log", "host.stream.", "host.auth.", "host.context.", "host.http."];

#[derive(Default)]
pub struct Callbacks {
    /// By whether it is HTTP, and its id.
    streams: HashMap<(bool, String), Stream>,
}

struct Stream {
    head: Upstream,
    pieces: Vec<String>,
    /// The start of a character that the next piece ends.
    rest: Vec<u8>,
}

impl Callbacks {
    /// A stream's entry comes when it ends.
    pub fn entry(&mut self, method: String, request: &Value, mut reply: Value) -> Option<Entry> {
        let is_http = method.starts_with("host.http.");
        let (result, error) = (reply["result"].take(), &reply["error"]);
        let stream = |holder: &Value| (is_http, text(field(holder, "stream_id")).to_owned());
        let upstream = match &*method {
            HOST_HTTP_DO_STREAM | HOST_MODEL_EXECUTE_STREAM if error.is_null() => {
                let head = head(request, &result, error);
                let opened = Stream { head, pieces: Vec::new(), rest: Vec::new() };
                self.streams.insert(stream(&result), opened);
                return None;
            }
            HOST_HTTP_DO | HOST_MODEL_EXECUTE | HOST_HTTP_DO_STREAM | HOST_MODEL_EXECUTE_STREAM => {
                head(request, &result, error)
            }
            HOST_HTTP_STREAM_READ | HOST_MODEL_STREAM_READ => {
                let open = self.streams.get_mut(&stream(request))?;
                open.push(STANDARD.decode(text(&result["payload"])).unwrap_or_default());
                if result["done"] != true && error.is_null() {
                    return None;
                }
                let cause = [text(&result["error"]), text(&error["message"])].concat();
                open.head.error = Some(cause).filter(|cause| !cause.is_empty());
                self.streams.remove(&stream(request))?.finish()
            }
            HOST_HTTP_STREAM_CLOSE | HOST_MODEL_STREAM_CLOSE => {
                self.streams.remove(&stream(request))?.finish()
            }
            _ if PLAYED.iter().any(|start| method.starts_with(start)) => return None,
            _ => {
                let error = error["message"].as_str().map(String::from);
                return Some(Entry::Answer { method, result: decode_bodies(result), error });
            }
        };
        Some(if is_http { Entry::Http(upstream) } else { Entry::Model(upstream) })
    }
}

impl Stream {
    fn push(&mut self, bytes: Vec<u8>) {
        self.rest.extend(bytes);
        let whole = match str::from_utf8(&self.rest) {
            Err(error) if error.error_len().is_none() => error.valid_up_to(),
            _ => self.rest.len(),
        };
        if whole > 0 {
            self.pieces.push(String::from_utf8_lossy(self.rest.drain(..whole).as_slice()).into());
        }
    }

    fn finish(self) -> Upstream {
        Upstream { body: self.pieces.into(), ..self.head }
    }
}

fn head(request: &Value, result: &Value, error: &Value) -> Upstream {
    let request = request.get("request").unwrap_or(request);
    // A query holds keys and nonces, and the rest of the URL tells requests apart.
    let url = text(field(request, "url")).split('?').next().unwrap_or_default();
    let to = [url, text(field(request, "model"))].concat();
    let status = |value: &Value| value.as_u64().and_then(|status| status.try_into().ok());
    if let Some(message) = error["message"].as_str() {
        return match status(&error["http_status"]) {
            status @ Some(_) => {
                Upstream { to, status, body: message.into(), ..Upstream::default() }
            }
            None => Upstream { to, error: Some(message.into()), ..Upstream::default() },
        };
    }
    let headers = field(result, "headers").as_object().into_iter().flatten();
    Upstream {
        to,
        status: status(&result["StatusCode"]).or(status(&result["status_code"])),
        headers: headers.map(|(name, values)| (name.clone(), text(&values[0]).into())).collect(),
        body: field(&decode_bodies(result.clone()), "body").clone(),
        error: None,
    }
}
