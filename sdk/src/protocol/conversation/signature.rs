//! A vendor's proof that reasoning is its own, and how that travels through another format's client.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD_INDIFFERENT};
use serde::{Serialize, de::DeserializeOwned};

use crate::error::Result;

/// How everything that the SDK has wrapped begins: `cliproxy1` in base64. Gemini clients decode a
/// signature, so the whole wrapper must be base64.
pub(crate) const WRAPPED: &str = "Y2xpcHJveHkx";

/// A signature in a wrapper: its issuer, value, item id and signed text.
type Packed = (String, String, String, Option<String>);

/// Who made a [`Signature`], and so the only kind of upstream that gets it back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Issuer {
    /// A chat upstream, in a tool call's `extra_content`.
    Chat,
    /// A Responses upstream, as a reasoning item's `encrypted_content`.
    Responses,
    /// A Messages upstream, on a `thinking` block.
    Anthropic,
    /// A Messages upstream, as a `redacted_thinking` block.
    Redacted,
    /// A Gemini upstream, as a part's `thoughtSignature`.
    Gemini,
}

impl Issuer {
    /// Clients store wrappers, so these names never change.
    const NAMES: [(Self, &str); 5] = [
        (Self::Chat, "chat"),
        (Self::Responses, "responses"),
        (Self::Anthropic, "anthropic"),
        (Self::Redacted, "redacted"),
        (Self::Gemini, "gemini"),
    ];
}

/// An opaque value that a vendor sends with its reasoning, and wants back on the next turn. It comes
/// after the reasoning that it signs, and before the text or call that follows from it.
///
/// ```
/// use cliproxy_sdk::protocol::{Issuer, Signature};
///
/// assert_eq!(Signature::gemini("CiQB").issuer(), Issuer::Gemini);
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Signature {
    issuer: Issuer,
    value: String,
    id: String,
    /// The exact text that was signed, where a client cannot be trusted to return it.
    pub(crate) signed_text: Option<String>,
}

impl Signature {
    pub(crate) fn new(issuer: Issuer, value: impl Into<String>) -> Self {
        Self { issuer, value: value.into(), id: String::new(), signed_text: None }
    }

    /// A chat tool call's `extra_content.google.thought_signature`.
    pub fn chat(signature: impl Into<String>) -> Self {
        Self::new(Issuer::Chat, signature)
    }

    /// A Responses reasoning item's `id` and `encrypted_content`.
    pub fn responses(id: impl Into<String>, encrypted_content: impl Into<String>) -> Self {
        Self { id: id.into(), ..Self::new(Issuer::Responses, encrypted_content) }
    }

    /// A `thinking` block's `signature`.
    pub fn anthropic(signature: impl Into<String>) -> Self {
        Self::new(Issuer::Anthropic, signature)
    }

    /// A `redacted_thinking` block's `data`.
    pub fn redacted(data: impl Into<String>) -> Self {
        Self::new(Issuer::Redacted, data)
    }

    /// A Gemini part's `thoughtSignature`.
    pub fn gemini(signature: impl Into<String>) -> Self {
        Self::new(Issuer::Gemini, signature)
    }

    /// Who made it.
    pub fn issuer(&self) -> Issuer {
        self.issuer
    }

    /// The vendor's own value.
    pub fn value(&self) -> &str {
        &self.value
    }

    /// The id of a Responses reasoning item. It is empty for the other vendors.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The signatures that this stands for: those in it if a [`Carrier`] made it, else itself.
    pub(crate) fn unpack(self) -> Vec<Self> {
        if !self.value.starts_with(WRAPPED) {
            return if self.value.is_empty() { Vec::new() } else { vec![self] };
        }
        let packed: Vec<Packed> = unwrap(&self.value).unwrap_or_default();
        let known = packed.into_iter().filter_map(|(name, value, id, signed_text)| {
            let &(issuer, _) = Issuer::NAMES.iter().find(|known| known.1 == name)?;
            Some(Self { issuer, value, id, signed_text })
        });
        known.collect()
    }
}

impl fmt::Debug for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Signature({:?}, {} bytes)", self.issuer, self.value.len())
    }
}

/// Turns a reply's signatures into the one string that a client has room for, and will send back.
#[derive(Default)]
pub(crate) struct Carrier {
    reasoning: String,
    waiting: Vec<Signature>,
}

impl Carrier {
    pub fn reasoning(&mut self, text: &str) {
        self.reasoning.push_str(text);
    }

    pub fn push(&mut self, mut signature: Signature) {
        let reasoning = std::mem::take(&mut self.reasoning);
        // Only Anthropic checks the text, and chat clients and Gemini CLI do not return it.
        if signature.issuer == Issuer::Anthropic {
            signature.signed_text.get_or_insert(reasoning);
        }
        self.waiting.push(signature);
    }

    /// Carries reasoning that nobody has signed. Gemini CLI returns a call's signature but no
    /// thoughts, and DeepSeek and Kimi refuse a tool loop without them.
    pub fn push_unsigned(&mut self) {
        if !self.reasoning.is_empty() {
            let signed_text = Some(std::mem::take(&mut self.reasoning));
            self.waiting.push(Signature { signed_text, ..Signature::chat("") });
        }
    }

    /// All that was pushed since the last call, for a client whose own signatures are by `own`.
    pub fn take(&mut self, own: Issuer) -> Option<String> {
        match &mut *std::mem::take(&mut self.waiting) {
            [] => None,
            [only] if only.issuer == own => Some(std::mem::take(&mut only.value)),
            several => {
                let packed = several.iter().map(|Signature { issuer, value, id, signed_text }| {
                    let name = Issuer::NAMES.iter().find(|known| known.0 == *issuer);
                    (name.map(|known| known.1), value, id, signed_text)
                });
                Some(wrap(&packed.collect::<Vec<_>>()))
            }
        }
    }
}

/// The `encrypted_content` of a compaction item, for a summary that another vendor wrote.
pub(crate) fn seal_summary(summary: &str) -> String {
    wrap(&summary)
}

/// The summary, if [`seal_summary`] made this.
pub(crate) fn open_summary(sealed: &str) -> Option<String> {
    unwrap(sealed)
}

/// A text inside a wrapper.
pub(crate) enum Carried {
    Summary,
    Reasoning { is_signed: bool },
}

/// The wrapper with its texts rewritten, if that changes any. A signature whose text changes is
/// left out, since its issuer would refuse it.
pub(crate) fn rewrite_wrapped(
    wrapped: &str,
    mut rewrite: impl FnMut(Carried, &str) -> Result<Option<String>>,
) -> Result<Option<String>> {
    if let Some(summary) = open_summary(wrapped) {
        return Ok(rewrite(Carried::Summary, &summary)?.as_deref().map(seal_summary));
    }
    let (mut kept, mut has_changed) = (Vec::new(), false);
    for (issuer, value, id, text) in unwrap::<Vec<Packed>>(wrapped).unwrap_or_default() {
        let is_signed = !value.is_empty();
        let new = text.as_deref().map(|text| rewrite(Carried::Reasoning { is_signed }, text));
        let new = new.transpose()?.flatten();
        has_changed |= new.is_some();
        if new.is_none() || !is_signed {
            kept.push((issuer, value, id, new.or(text)));
        }
    }
    Ok(has_changed.then(|| wrap(&kept)))
}

fn wrap(value: &impl Serialize) -> String {
    let mut wrapped = WRAPPED.to_owned();
    STANDARD.encode_string(serde_json::to_vec(value).expect("strings serialize"), &mut wrapped);
    wrapped
}

fn unwrap<T: DeserializeOwned>(wrapped: &str) -> Option<T> {
    let encoded = standard_base64(wrapped.strip_prefix(WRAPPED)?);
    serde_json::from_slice(&STANDARD_NO_PAD_INDIFFERENT.decode(&*encoded).ok()?).ok()
}

/// google-genai writes bytes in the URL-safe alphabet, which only Google reads.
pub(crate) fn standard_base64(encoded: &str) -> std::borrow::Cow<'_, str> {
    if memchr::memchr2(b'-', b'_', encoded.as_bytes()).is_none() {
        return encoded.into();
    }
    let standard = encoded.bytes().map(|byte| match byte {
        b'-' => b'+',
        b'_' => b'/',
        other => other,
    });
    String::from_utf8(standard.collect()).expect("ASCII replaced ASCII").into()
}
