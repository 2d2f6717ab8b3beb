//! The parts that the replies of interceptors, translators and normalizers share.

use bytes::Bytes;
use serde::Serialize;

use super::{Reply, reply};
use crate::error::Result;
use crate::types::document::Splice;
use crate::types::{Body, Edit, Headers};
use crate::wire::Base64;

#[derive(Clone, Debug, Default, Serialize)]
pub(super) struct HeaderChanges {
    #[serde(rename = "Headers", skip_serializing_if = "Headers::is_empty")]
    pub set: Headers<'static>,
    #[serde(rename = "ClearHeaders", skip_serializing_if = "Vec::is_empty")]
    pub removed: Vec<String>,
}

impl HeaderChanges {
    pub fn remove(&mut self, name: &str) {
        self.set.remove(name);
        self.removed.push(name.into());
    }
}

/// A reply that may carry a new body.
#[derive(Default, Serialize)]
pub(super) struct NewBody {
    #[serde(rename = "Body", skip_serializing_if = "Option::is_none")]
    pub body: Option<Base64<Bytes>>,
}

impl NewBody {
    pub fn new(body: impl Into<Bytes>) -> Self {
        Self { body: Some(Base64(body.into())) }
    }

    pub fn of(edit: &Edit, body: &Body) -> Result<Self> {
        Ok(Self { body: edit.changed(body)?.map(Base64) })
    }
}

/// Frees the old body before the new one is encoded, which keeps the peak at two copies.
pub(super) fn edited(edit: Edit, body: Body) -> Reply {
    let new = NewBody::of(&edit, &body)?;
    drop((edit, body));
    reply(&new)
}

/// A byte range to replace, for hosts that take patches.
#[derive(Serialize)]
pub(super) struct Patch {
    pub start: usize,
    pub end: usize,
    pub replacement: String,
}

impl From<Splice> for Patch {
    fn from(splice: Splice) -> Self {
        Self { start: splice.range.start, end: splice.range.end, replacement: splice.text }
    }
}
