//! Adds the meter's one edit to whatever the plugin's own interceptor answered.

use bytes::Bytes;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::capability::change::Patch;
use crate::capability::{Reply, reply};
use crate::error::Result;
use crate::types::Body;
use crate::wire::{Base64, Decode, envelope};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Answer<'a> {
    #[serde(skip)]
    envelope: &'a [u8],
    #[serde(rename = "Terminate", alias = "DropChunk")]
    pub goes_no_further: bool,
    #[serde(rename = "Body", borrow, deserialize_with = "Decode::decode")]
    body: Body<'a>,
    body_edits: Vec<Patch>,
}

impl<'a> Answer<'a> {
    /// The host takes a failure for no change.
    pub fn read(answer: &'a Reply) -> Result<Self> {
        let envelope = answer.as_deref().unwrap_or(envelope::EMPTY);
        Ok(Self { envelope, ..envelope::open("an interceptor", envelope)? })
    }

    /// The body as the host would pass it on.
    pub fn body(&self, original: &Body) -> Result<Bytes> {
        if !self.body.is_empty() {
            return self.body.bytes().cloned();
        }
        let original = original.bytes()?;
        if self.body_edits.is_empty() {
            return Ok(original.clone());
        }
        let mut patches: Vec<_> = self.body_edits.iter().collect();
        patches.sort_by_key(|patch| (patch.start, patch.end));
        let (mut body, mut copied) = (Vec::new(), 0);
        for Patch { start, end, replacement } in patches {
            body.extend_from_slice(&original[copied..*start]);
            body.extend_from_slice(replacement.as_bytes());
            copied = *end;
        }
        body.extend_from_slice(&original[copied..]);
        Ok(body.into())
    }

    /// The same answer with another body, of which an empty one drops the chunk, and a header.
    pub fn amend(&self, body: Option<Bytes>, header: Option<(&str, &str)>) -> Reply {
        #[derive(serde::Serialize)]
        struct Amended {
            #[serde(flatten)]
            rest: Value,
            #[serde(rename = "Body", skip_serializing_if = "Option::is_none")]
            body: Option<Base64<Bytes>>,
        }

        let mut fields: Map<String, Value> = envelope::open("an interceptor", self.envelope)?;
        if body.is_some() {
            fields.retain(|key, _| key != "Body" && key != "body_edits");
        }
        let mut rest = Value::Object(fields);
        if body.as_ref().is_some_and(Bytes::is_empty) {
            rest["DropChunk"] = true.into();
        }
        if let Some((name, value)) = header {
            rest["Headers"][name] = json!([value]);
        }
        reply(&Amended { rest, body: body.map(Base64) })
    }
}
