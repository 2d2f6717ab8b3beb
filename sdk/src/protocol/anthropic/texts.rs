//! Which strings are structure, and how texts grow in a stream.

use serde_json::json;

use super::Anthropic;
use crate::error::Result;
use crate::protocol::TextKind::{Message, Reasoning, ToolArguments};
use crate::protocol::json::{Json, Output, Tree};
use crate::protocol::rewrite::TextDialect;
use crate::protocol::rewrite::blocks::{Block, Blocks, Boundary};
use crate::protocol::rewrite::places::*;
use crate::protocol::rewrite::steps::{End, Lane, Steps, index, pruned};
use crate::types::Event;

static REQUEST: Place = Place {
    structure: keys! { model service_tier speed inference_geo betas anthropic_version },
    inner: &[
        ("messages", &MESSAGE),
        ("system", &BLOCK),
        ("tools", &TOOL),
        ("mcp_servers", &TOOL),
        ("output_config", &OUTPUT),
        ("output_format", &OUTPUT),
        ("metadata", &Place { structure: keys! { user_id }, ..Place::TEXT }),
        ("context_management", &CONTEXT),
        ("thinking", &NO_TEXT),
        ("tool_choice", &NO_TEXT),
        ("container", &NO_TEXT),
        ("cache_control", &NO_TEXT),
    ],
    ..Place::TEXT
};

static TOOL: Place = Place {
    structure: keys! { type name model allowed_callers mcp_server_name },
    inner: &[
        ("input_schema", &SCHEMA),
        ("user_location", &TYPED),
        ("tool_configuration", &NO_TEXT),
        ("cache_control", &NO_TEXT),
    ],
    ..Place::TEXT
};

static OUTPUT: Place = Place {
    structure: keys! { type effort },
    inner: &[("format", &OUTPUT), ("task_budget", &TYPED), ("schema", &SCHEMA)],
    ..Place::TEXT
};

static CONTEXT: Place = Place {
    structure: keys! { type exclude_tools clear_tool_inputs },
    inner: &[
        ("edits", &CONTEXT),
        ("applied_edits", &CONTEXT),
        ("keep", &NO_TEXT),
        ("trigger", &NO_TEXT),
        ("clear_at_least", &NO_TEXT),
    ],
    ..Place::TEXT
};

/// In a request, or as a whole reply.
static MESSAGE: Place = Place {
    structure: keys! { role type id model stop_reason request_id },
    inner: &[
        ("content", &BLOCK),
        ("error", &ERROR),
        ("stop_details", &TYPED),
        ("context_management", &CONTEXT),
        ("output_config", &OUTPUT),
        ("usage", &NO_TEXT),
        ("container", &NO_TEXT),
    ],
    ..Place::TEXT
};

static BLOCK: Place = Place {
    structure: keys! {
        type id name tool_use_id tool_name server_name file_id file_type error_code signature
        encrypted_content encrypted_index encrypted_stdout stop_reason
    },
    inner: &[
        ("content", &BLOCK),
        ("input", &ARGUMENTS),
        ("thinking", &REASONING),
        ("source", &SOURCE),
        ("citations", &BLOCK),
        ("citation", &BLOCK),
        ("tool_references", &BLOCK),
        ("stop_details", &TYPED),
        ("caller", &NO_TEXT),
        ("container", &NO_TEXT),
        ("cache_control", &NO_TEXT),
    ],
    signature: Some("signature"),
    select: Some(|block| Ok(block.get("type")?.is("redacted_thinking").then_some(&NO_TEXT))),
    ..Place::TEXT
};

/// `data` is text in a plain text document.
static SOURCE: Place = Place {
    structure: keys! { type media_type file_id },
    inner: &[("content", &BLOCK), ("url", &URL)],
    select: Some(|source| Ok(source.get("type")?.is("base64").then_some(&NO_TEXT))),
    ..Place::TEXT
};

static EVENT: Place = Place {
    structure: keys! { type request_id },
    inner: &[
        ("delta", &BLOCK),
        ("content_block", &BLOCK),
        ("message", &MESSAGE),
        ("error", &ERROR),
        ("context_management", &CONTEXT),
        ("usage", &NO_TEXT),
    ],
    ..Place::TEXT
};

impl TextDialect for Anthropic {
    const REQUEST: &Place = &REQUEST;
    const REPLY: &Place = &MESSAGE;
    const EVENT: &Place = &EVENT;
    const BLOCKS: Option<&Blocks> = Some(&Blocks { boundary, of_text });

    fn read_event<'a>(event: Json<'_, 'a>, steps: &mut Steps<'a>) -> Result<()> {
        let [name, number, delta, block] =
            event.fields(["type", "index", "delta", "content_block"])?;
        let group = index(number);
        match &*name.text()? {
            "content_block_start" => {
                let [text, thinking] = block.fields(["text", "thinking"])?;
                steps.piece(Lane::new(group, Message, "text"), text);
                steps.piece(Lane::new(group, Reasoning, "thinking"), thinking);
            }
            "content_block_delta" => {
                let signature = delta.get("signature")?;
                for member in delta.children() {
                    let kind = match &*member.key() {
                        "thinking" => Reasoning,
                        "partial_json" => ToolArguments,
                        key if BLOCK.structure.contains(&key) => continue,
                        _ => Message,
                    };
                    steps.piece(Lane::new(group, kind, member.key()), member);
                }
                if signature.is_set() {
                    steps.end(End::Group(group));
                }
            }
            "content_block_stop" => steps.end(End::Group(group)),
            "message_delta" | "message_stop" | "error" => steps.end(End::All),
            _ => {}
        }
        Ok(())
    }

    fn continuation(event: Json, piece: &str, text: &str) -> Event {
        let member = |name| event.children().find(|member| member.key() == name);
        let mut opening = member("content_block").into_iter().flat_map(Json::children);
        let Some(first) = opening.find(|it| std::ptr::eq(it.source(), piece)) else {
            return Event::new(pruned(event, piece, text, keys! { type index }, keys! { type }));
        };
        let (mut out, key) = (Output::default(), first.key());
        out.raw(r#"{"type":"content_block_delta""#).field("index", member("index").map(index));
        out.raw(&format!(r#","delta":{{"type":"{key}_delta","{key}":"#)).string(text).raw("}}");
        Event::new(out.finish()).with_name("content_block_delta")
    }
}

fn boundary(event: &Event) -> Option<Boundary> {
    if event.name() == Some("content_block_delta") {
        return None;
    }
    let tree = Tree::parse(event.data(), &[]).ok()?;
    let [name, number, block] = tree.root().fields(["type", "index", "content_block"]).ok()?;
    let [kind, text] = block.fields(["type", "text"]).ok()?;
    let block = match &*kind.text().ok()? {
        "text" if text.text().ok()?.is_empty() => Block::Text,
        "thinking" | "redacted_thinking" => Block::Reasoning,
        _ => Block::Other,
    };
    match &*name.text().ok()? {
        "content_block_start" => Some(Boundary::Opens(index(number), block)),
        "content_block_stop" => Some(Boundary::Closes(index(number))),
        "message_delta" | "message_stop" | "error" => Some(Boundary::EndsReply),
        _ => None,
    }
}

fn of_text(index: u64, text: &str) -> [Event; 3] {
    [
        ("content_block_start", json!({"content_block": {"type": "text", "text": ""}})),
        ("content_block_delta", json!({"delta": {"type": "text_delta", "text": text}})),
        ("content_block_stop", json!({})),
    ]
    .map(|(name, mut data)| {
        (data["type"], data["index"]) = (name.into(), index.into());
        Event::new(data.to_string()).with_name(name)
    })
}
