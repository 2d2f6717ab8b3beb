//! Responses output, and its Codex flavour.

use bytes::Bytes;
use serde::{Deserialize, de::IgnoredAny};

use super::{Out, bad_gateway, read, refuse_failure};
use crate::error::Result;
use crate::protocol::failure::reported_in;
use crate::types::Format;
use crate::wire::Text;

pub(super) struct Progress {
    pub closed: bool,
    is_codex: bool,
    /// The `response.created` event, kept for a Gemini client.
    created: Option<String>,
    has_called: bool,
}

#[derive(Deserialize)]
struct Head<'a> {
    #[serde(borrow, default, rename = "type")]
    kind: Text<'a>,
    #[serde(borrow)]
    item: Option<Item<'a>>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Item<'a> {
    #[serde(borrow, default, rename = "type")]
    kind: Text<'a>,
}

impl Progress {
    pub fn new(is_codex: bool) -> Self {
        Self { closed: false, is_codex, created: None, has_called: false }
    }

    pub fn event(&mut self, name: Option<&str>, json: &str, out: &mut Out) -> Result<()> {
        let Head { kind, item, error } = read("responses", json)?;
        let for_gemini = *out.client == Format::Gemini;
        match &*kind {
            _ if error.is_some() => return Err(reported_in(json)),
            "error" | "response.error" | "response.failed" => return Err(reported_in(json)),
            "" => return Err(bad_gateway("the reply is not in the responses format: no `type`")),
            "response.completed" | "response.incomplete" | "response.done" => self.closed = true,
            "response.created" if for_gemini => self.created = Some(json.to_owned()),
            "response.output_item.done"
                if for_gemini && item.is_some_and(|item| &*item.kind == "function_call") =>
            {
                // That translator holds a call back until its next output, and a second call
                // overwrites it. Repeating the opening event makes an output that says nothing.
                if let (true, Some(created)) = (self.has_called, &self.created) {
                    out.sse(None, created)?;
                }
                self.has_called = true;
            }
            _ => {}
        }
        // The Codex translators drop a chunk that starts with `event:`.
        out.sse((!self.is_codex).then(|| name.unwrap_or(&kind)), json)
    }
}

/// The host reads a whole Codex reply only from the event that would close its stream.
pub(super) fn closing_event(body: Bytes) -> Result<Bytes> {
    #[derive(Deserialize)]
    struct Response<'a> {
        #[serde(borrow, default, rename = "type")]
        kind: Text<'a>,
        #[serde(borrow, default)]
        status: Text<'a>,
    }
    refuse_failure("codex", &body)?;
    let response: Response = read("codex", &body)?;
    let head: &[u8] = match (&*response.kind, &*response.status) {
        ("response.completed" | "response.incomplete", _) => return Ok(body),
        ("error" | "response.failed", _) | (_, "failed") => {
            return Err(reported_in(&String::from_utf8_lossy(&body)));
        }
        (_, "incomplete") => br#"{"type":"response.incomplete","response":"#,
        _ => br#"{"type":"response.completed","response":"#,
    };
    Ok([head, &body, b"}"].concat().into())
}
