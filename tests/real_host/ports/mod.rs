//! The effect of each example that was ported from Go.

mod access;
mod management;
mod payloads;
mod providers;
mod web_search;

use cliproxy_tests::*;
use serde_json::{Value, json};

/// A proxy with the mock provider and one example.
fn with(upstream: &Upstream, name: &str, settings: &str) -> Setup {
    Host::builder().upstream(upstream).plugin(example(name), settings)
}

/// The `codex-api-key` setting that serves these models from `upstream`.
fn codex_key(upstream: &Upstream, models: &[&str]) -> String {
    let models: Value = models.iter().map(|name| json!({"name": name, "alias": name})).collect();
    json!([{"api-key": "codex-fake", "base-url": upstream.url(), "models": models}]).to_string()
}

fn codex_says(text: &str) -> Answer {
    let content = json!([{"type": "output_text", "text": text}]);
    let output = json!([{"type": "message", "role": "assistant", "content": content}]);
    let response = json!({"id": "r", "status": "completed", "output": output, "usage": {}});
    Answer::sse()
        .data(json!({"type": "response.created", "response": {"id": "r", "model": "m"}}))
        .data(json!({"type": "response.content_part.added", "part": {"type": "output_text"}}))
        .data(json!({"type": "response.output_text.delta", "delta": text}))
        .data(json!({"type": "response.content_part.done", "part": content[0]}))
        .data(json!({"type": "response.completed", "response": response}))
}
