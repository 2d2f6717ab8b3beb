//! What the host does before and after it calls an executor.

use serde_json::{Value, json};

use super::go::{self, Struct};
use super::{Failure, Harness, Outcome, TestRequest, since};
use crate::types::Format;

const CODES_THAT_SPARE: &str =
    "request_scoped stream_truncated connection_lifecycle transient_transport not_implemented";
const REQUEST_FAULT_TYPES: [&str; 4] =
    ["invalid_request", "invalid_request_error", "bad_request_error", "invalid_prompt"];

impl Harness {
    /// Whether the executor can be reached, and its models listed, with no credential.
    pub(super) fn serves_without_credential(&self) -> bool {
        match self.manifest().field("capabilities").text("executor_model_scope") {
            "static" => true,
            "oauth" => false,
            _ => self.host.schema < since::V8_1 || !self.declares("auth_provider"),
        }
    }

    /// v8 takes the suffix off a listed model's name, and strips the thinking settings of one that
    /// has none. It also writes the suffix into the body, which is not played here.
    pub(super) fn apply_thinking(&self, request: &TestRequest, fields: &mut Value) {
        let name = request.model.strip_suffix(')').and_then(|rest| rest.rsplit_once('('));
        let name = name.map_or(&*request.model, |(name, _)| name);
        let payload = fields.bytes("Payload").unwrap_or_default();
        let mut body: Value = serde_json::from_slice(&payload).unwrap_or_default();
        let had_settings = strip_thinking(&mut body);
        if self.host.schema < since::V8_1 || !had_settings && name == request.model {
            return;
        }
        let by_credential = request.credential.as_ref().and_then(|it| self.listed_for(it).ok());
        let listed = by_credential.or_else(|| self.listed().ok()).unwrap_or_default();
        let Some(model) = listed.iter().find(|model| model.text("ID") == name) else { return };
        fields["Model"] = name.into();
        if had_settings && model["Thinking"].is_null() && !model.flag("UserDefined") {
            fields["Payload"] = go::bytes(body.to_string());
        }
    }

    /// v8 reads a count in the executor's format, and writes it in the client's.
    pub(super) fn translate_count(&self, client: &Format, output: &Format, outcome: &mut Outcome) {
        let places = [
            "/usage/prompt_tokens",
            "/response/usage/input_tokens",
            "/input_tokens",
            "/totalTokens",
        ];
        let reply: Value = serde_json::from_slice(&outcome.body).unwrap_or_default();
        let count = places.iter().find_map(|place| reply.pointer(place)?.as_u64());
        let translated = match (count, client) {
            _ if self.host.schema < since::V8_1 || client == output => return,
            (Some(count), Format::Anthropic) => json!({"input_tokens": count}),
            (Some(count), Format::Gemini) => json!({"totalTokens": count}),
            _ => return,
        };
        outcome.body = translated.to_string().into_bytes();
    }

    /// v8 reads the usage of a credential's whole reply from its JSON, and finds none in SSE.
    pub(super) fn recorded_tokens(&self, outcome: &Outcome) -> Option<(u64, u64)> {
        let reply: Value = serde_json::from_slice(&outcome.body).unwrap_or_default();
        let places = ["/usage", "/response/usage", "/message/usage", "/usageMetadata"];
        let usage = places.iter().find_map(|place| reply.pointer(place)).unwrap_or(&Value::Null);
        let count = |keys: [&str; 3]| keys.iter().find_map(|key| usage[key].as_u64()).unwrap_or(0);
        (self.host.schema >= since::V8_1).then(|| {
            (
                count(["prompt_tokens", "input_tokens", "promptTokenCount"]),
                count(["completion_tokens", "output_tokens", "candidatesTokenCount"]),
            )
        })
    }

    /// Whether this failure takes the credential out of service, with the host's default cooling.
    pub(super) fn cools(&self, failure: &Failure) -> bool {
        if self.host.schema < since::TERMINATE {
            return matches!(failure.status, Some(401..=404 | 408 | 429 | 500 | 502..=504));
        }
        if self.host.schema >= since::V8_1
            && CODES_THAT_SPARE.split(' ').any(|it| it == failure.code)
        {
            return false;
        }
        let body: Value = serde_json::from_str(&failure.message).unwrap_or_default();
        let types = [body.text("type"), body.field("error").text("type")];
        match failure.status {
            Some(402 | 429) => true,
            Some(400 | 409 | 413 | 422) => false,
            _ if types.iter().any(|kind| REQUEST_FAULT_TYPES.contains(kind)) => false,
            Some(_) => true,
            None => !failure.message.to_lowercase().contains("unexpected eof"),
        }
    }
}

/// Says whether there was anything to strip.
fn strip_thinking(body: &mut Value) -> bool {
    let places = [
        ("", "reasoning_effort"),
        ("", "reasoning"),
        ("", "thinking"),
        ("/generationConfig", "thinkingConfig"),
    ];
    let stripped = places.map(|(owner, key)| body.pointer_mut(owner)?.as_object_mut()?.remove(key));
    stripped.iter().any(Option::is_some)
}
