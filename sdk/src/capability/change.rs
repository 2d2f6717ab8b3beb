//! The parts that the replies of interceptors, translators and normalizers share.

use bytes::Bytes;
use serde::Serialize;

use super::{Reply, reply};
use crate::error::Result;
use crate::types::document::{self, Splice};
use crate::types::{Body, Edit, Headers};
use crate::wire::Base64;

/// The host replaces all the values of each name that it is sent.
#[derive(Clone, Debug, Default, Serialize)]
pub(super) struct HeaderChanges {
    #[serde(rename = "Headers", skip_serializing_if = "Headers::is_empty")]
    set: Headers<'static>,
    #[serde(rename = "ClearHeaders", skip_serializing_if = "Vec::is_empty")]
    removed: Vec<String>,
    #[serde(skip)]
    appended: Headers<'static>,
}

impl HeaderChanges {
    pub fn set(&mut self, name: &str, value: &str) {
        self.appended.remove(name);
        self.set.set(name, value);
    }

    pub fn append(&mut self, name: &str, value: &str) {
        self.appended.append(name, value);
    }

    pub fn remove(&mut self, name: &str) {
        self.appended.remove(name);
        self.set.remove(name);
        self.removed.push(name.into());
    }

    /// For the host, whose headers are `current`: a name that is appended to repeats its values.
    pub fn against(mut self, current: &Headers) -> Self {
        for (name, value) in self.appended.iter() {
            let is_removed = self.removed.iter().any(|it| it.eq_ignore_ascii_case(name));
            if self.set.get(name).is_none() && !is_removed {
                current.get_all(name).for_each(|kept| self.set.append(name, kept));
            }
            self.set.append(name, value);
        }
        self
    }

    /// For a reply that the SDK makes, and so changes itself.
    pub fn add_to(&self, headers: &mut Headers) {
        self.set.iter().for_each(|(name, value)| headers.set(name, value));
        self.appended.iter().for_each(|(name, value)| headers.append(name, value));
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
#[derive(Serialize, serde::Deserialize)]
pub(super) struct Patch {
    pub start: usize,
    pub end: usize,
    pub replacement: String,
}

impl Patch {
    /// The edit as byte ranges, or `None` if it replaces the body or the host would discard them.
    pub fn all_of(edit: &Edit, body: &Body) -> Result<Option<Vec<Self>>> {
        let Some(splices) = edit.splices(body)? else { return Ok(None) };
        if !splices.is_empty() {
            let old = body.bytes()?;
            let added: usize = splices.iter().map(|splice| brackets(splice.text.as_bytes())).sum();
            if brackets(old) + added > GO_MAX_DEPTH && is_too_deep(&document::apply(old, &splices))
            {
                return Ok(None);
            }
        }
        let patch =
            |Splice { range, text }| Self { start: range.start, end: range.end, replacement: text };
        Ok(Some(splices.into_iter().map(patch).collect()))
    }
}

/// Past this, Go calls JSON invalid, and the host then sends the body as it was before the patches.
pub(super) const GO_MAX_DEPTH: usize = 10_000;

/// A quick upper bound on the depth.
fn brackets(json: &[u8]) -> usize {
    b"[{".iter().map(|&bracket| memchr::memchr_iter(bracket, json).count()).sum()
}

pub(super) fn is_too_deep(json: &[u8]) -> bool {
    let (mut depth, mut in_string, mut bytes) = (0_usize, false, json.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => _ = bytes.next(),
            _ if in_string => {}
            b'[' | b'{' if depth == GO_MAX_DEPTH => return true,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    false
}
