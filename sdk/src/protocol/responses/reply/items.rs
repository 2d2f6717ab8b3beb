//! A draft as a response and its output items.

use serde_json::{Value, json};

use crate::protocol::reply::draft::{Block, Call, Draft, Kind, Purpose};
use crate::protocol::{ClientTools, FinishReason, ToolKind, seal_summary};

pub(super) fn item_id(reply: &Draft, block: &Block) -> String {
    let prefix = match &block.kind {
        Kind::Text | Kind::Refusal => "msg",
        Kind::Reasoning | Kind::Redacted => "rs",
        Kind::Summary => "cmp",
        Kind::Image { .. } => "ig",
        Kind::Call(Call { tool: ToolKind::Custom, .. }) => "ctc",
        Kind::Call(Call { tool: ToolKind::Search, .. }) => "tsc",
        Kind::Call(_) => "fc",
    };
    format!("{prefix}_{}_{}", reply.id, block.index)
}

/// The one part of an item that has parts.
pub(super) fn part(block: &Block, text: &str) -> Option<Value> {
    match block.kind {
        Kind::Text => Some(json!({"type": "output_text", "text": text, "annotations": []})),
        Kind::Refusal => Some(json!({"type": "refusal", "refusal": text})),
        Kind::Reasoning => Some(json!({"type": "summary_text", "text": text})),
        _ => None,
    }
}

/// An item as it is added, or as it is when done.
pub(super) fn item(reply: &Draft, block: &Block, is_done: bool) -> Value {
    let content = if is_done { block.content.as_str() } else { "" };
    let parts =
        Value::Array(part(block, content).filter(|_| !content.is_empty()).into_iter().collect());
    let mut item = match &block.kind {
        Kind::Text | Kind::Refusal => {
            json!({"type": "message", "role": "assistant", "content": parts})
        }
        Kind::Reasoning | Kind::Redacted => json!({"type": "reasoning", "summary": parts}),
        Kind::Summary => json!({"type": "compaction", "encrypted_content": seal_summary(content)}),
        Kind::Image { media_type, .. } => {
            let format = media_type.strip_prefix("image/").unwrap_or(media_type);
            json!({"type": "image_generation_call", "output_format": format, "result": content})
        }
        Kind::Call(call) => call_item(call, content),
    };
    item["id"] = item_id(reply, block).into();
    if block.kind == Kind::Summary {
        return item;
    }
    let may_be_cut = block.index + 1 == reply.blocks.len() || block.awaits_arguments();
    item["status"] = match is_done {
        false => "in_progress",
        true if may_be_cut => status(reply),
        true => "completed",
    }
    .into();
    if let Some(signature) = block.signature.as_deref().filter(|_| is_done) {
        item["encrypted_content"] = signature.into();
        if !block.signed_id.is_empty() {
            item["id"] = block.signed_id.as_str().into();
        }
    }
    item
}

fn call_item(Call { id, name, namespace, tool, .. }: &Call, arguments: &str) -> Value {
    let mut item = match tool {
        ToolKind::Custom => {
            let input = ClientTools::custom_input(arguments);
            json!({"type": "custom_tool_call", "name": name, "input": input})
        }
        ToolKind::Search => {
            let arguments: Value = arguments.parse().unwrap_or(json!({}));
            json!({"type": "tool_search_call", "execution": "client", "arguments": arguments})
        }
        _ => json!({"type": "function_call", "name": name, "arguments": arguments}),
    };
    item["call_id"] = id.as_str().into();
    if let Some(namespace) = namespace {
        item["namespace"] = namespace.as_str().into();
    }
    item
}

pub(super) fn status(reply: &Draft) -> &'static str {
    if reply.reason == FinishReason::Stop { "completed" } else { "incomplete" }
}

pub(super) fn in_progress(reply: &Draft) -> Value {
    let is_compaction = reply.purpose == Purpose::CompactRoute;
    json!({
        "id": format!("resp_{}", reply.id),
        "object": if is_compaction { "response.compaction" } else { "response" },
        "created_at": reply.created,
        "model": reply.model,
        "status": "in_progress",
        "error": null,
        "incomplete_details": null,
        "output": [],
        "parallel_tool_calls": true,
        "tool_choice": "auto",
        "tools": [],
    })
}

pub(super) fn finished(reply: &Draft) -> Value {
    let mut response = in_progress(reply);
    response["status"] = status(reply).into();
    response["incomplete_details"] = match reply.reason {
        FinishReason::Stop => Value::Null,
        FinishReason::Length => json!({"reason": "max_output_tokens"}),
        FinishReason::ContentFilter => json!({"reason": "content_filter"}),
    };
    response["output"] = reply.blocks.iter().map(|block| item(reply, block, true)).collect();
    if let Some(usage) = reply.usage {
        response["usage"] = json!({
            "input_tokens": usage.input(),
            "input_tokens_details":
                {"cached_tokens": usage.cached(), "cache_write_tokens": usage.cache_writes()},
            "output_tokens": usage.output(),
            "output_tokens_details": {"reasoning_tokens": usage.reasoning()},
            "total_tokens": usage.total(),
        });
    }
    response
}
