//! Gemini output.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};

use super::{Out, edited, read};
use crate::error::Result;
use crate::protocol::failure::reported_in;
use crate::types::{Edit, Format};
use crate::wire::Text;

#[derive(Default)]
pub(super) struct Progress {
    pub closed: bool,
    pub started: bool,
    /// The latest chunk, if it has the kind of usage that comes only at the end.
    final_usage: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Chunk<'a> {
    #[serde(borrow)]
    candidates: Option<Vec<Candidate<'a>>>,
    prompt_feedback: Option<Feedback>,
    usage_metadata: Option<Usage>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Candidate<'a> {
    #[serde(borrow, default)]
    finish_reason: Text<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Usage {
    total_token_count: Option<IgnoredAny>,
    traffic_type: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Feedback {
    block_reason: Option<IgnoredAny>,
}

impl Progress {
    pub fn event(&mut self, json: &str, out: &mut Out) -> Result<()> {
        let chunk: Chunk = read("gemini", json)?;
        if chunk.error.is_some() {
            return Err(reported_in(json));
        }
        let finishes = chunk.candidates.iter().flatten().any(|one| !one.finish_reason.is_empty());
        let blocked = chunk.prompt_feedback.is_some_and(|feedback| feedback.block_reason.is_some());
        self.closed |= finishes || blocked;
        self.started = true;
        let usage = chunk.usage_metadata.as_ref();
        let is_final = usage.and_then(|usage| usage.traffic_type.and(usage.total_token_count));
        self.final_usage = is_final.and_then(|_| serde_json::from_str(json).ok());
        if *out.client == Format::Gemini || !(finishes || blocked) {
            return out.bare(json);
        }
        // The translators end a reply only on a finish reason that comes with usage.
        let mut edit = Edit::new();
        if !finishes {
            let content = json!({"role": "model", "parts": [{"text": ""}]});
            edit = edit.set("candidates", json!([{"content": content, "finishReason": "SAFETY"}]));
        }
        if chunk.usage_metadata.is_none() {
            edit = edit.set("usageMetadata", json!({}));
        }
        out.bare(&edited(json, edit)?)
    }

    /// A stream that the host translated from Codex ends with its usage, and no finish reason.
    pub fn finish(&mut self, out: &mut Out) -> Result<()> {
        let Some(last) = self.final_usage.take().filter(|_| !self.closed) else { return Ok(()) };
        let candidate = json!({"content": {"role": "model", "parts": []}, "finishReason": "STOP"});
        let closing = json!({"candidates": [candidate], "usageMetadata": last["usageMetadata"]});
        self.event(&closing.to_string(), out)
    }
}
