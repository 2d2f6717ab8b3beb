//! Which strings are structure, and how texts grow in a stream.

use super::Responses;
use crate::error::Result;
use crate::protocol::TextKind::{Message, Reasoning, ToolArguments};
use crate::protocol::json::Json;
use crate::protocol::rewrite::TextDialect;
use crate::protocol::rewrite::places::*;
use crate::protocol::rewrite::steps::{End, Lane, Steps, index, pruned};
use crate::types::Event;

/// A request or a response, which repeats its request. Codex's comes inside its last event.
pub(in crate::protocol) static BODY: Place = Place {
    structure: keys! {
        id type object status model user safety_identifier previous_response_id prompt_cache_key
        prompt_cache_retention service_tier truncation include
    },
    inner: &[
        ("input", &ITEM),
        ("output", &ITEM),
        ("instructions", &ITEM),
        ("tools", &TOOL),
        ("text", &TOOL),
        ("response", &BODY),
        ("client_metadata", &METADATA),
        (
            "prompt",
            &Place {
                structure: keys! { id version },
                inner: &[("variables", &VARIABLES)],
                ..Place::TEXT
            },
        ),
        ("error", &ERROR),
        ("tool_choice", &NO_TEXT),
        ("reasoning", &NO_TEXT),
        ("conversation", &NO_TEXT),
        ("context_management", &NO_TEXT),
        ("incomplete_details", &NO_TEXT),
        ("usage", &NO_TEXT),
    ],
    ..Place::TEXT
};

static VARIABLES: Place = Place { others: Some(&PART), ..Place::TEXT };

/// What Codex says of its turn and its items.
static METADATA: Place = Place {
    structure: &[
        "type",
        "namespace",
        "session_id",
        "thread_id",
        "turn_id",
        "root_turn_id",
        "content_item_kinds",
        "x-codex-installation-id",
        "x-codex-window-id",
    ],
    inner: &[("content_item_metadata", &METADATA), ("provenance", &METADATA)],
    ..Place::TEXT
};

/// Also the settings of the answer's format, which have the same keys.
static TOOL: Place = Place {
    structure: keys! {
        type name syntax execution verbosity model server_label connector_id vector_store_ids file_ids
        search_context_size search_content_types size quality background output_format moderation
    },
    inner: &[
        ("tools", &TOOL),
        ("format", &TOOL),
        ("parameters", &SCHEMA),
        ("schema", &SCHEMA),
        ("input_schema", &SCHEMA),
        ("output_schema", &SCHEMA),
        ("user_location", &TYPED),
        ("environment", &Place { structure: keys! { type container_id }, ..Place::WORD }),
        ("input_image_mask", &PART),
        ("container", &NO_TEXT),
        ("allowed_tools", &NO_TEXT),
        ("require_approval", &NO_TEXT),
    ],
    ..Place::TEXT
};

static ITEM: Place = Place {
    structure: keys! {
        type role id call_id status name namespace phase execution encrypted_content server_label
        container_id approval_request_id
    },
    inner: &[
        ("content", &PART),
        ("output", &PART),
        ("outputs", &PART),
        ("results", &PART),
        ("arguments", &ARGUMENTS),
        ("input", &ARGUMENTS),
        ("action", &ACTION),
        ("actions", &ACTION),
        ("operation", &ACTION),
        ("tools", &TOOL),
        ("reasoning", &NO_TEXT),
        ("internal_chat_message_metadata_passthrough", &METADATA),
    ],
    select: Some(|item| {
        Ok(match &*item.get("type")?.text()? {
            "reasoning" => Some(&THOUGHT),
            "image_generation_call" => Some(&IMAGE),
            _ => None,
        })
    }),
    ..Place::TEXT
};

static THOUGHT: Place = Place {
    kind: Some(Reasoning),
    structure: keys! { type id status encrypted_content },
    inner: &[
        ("summary", &TYPED),
        ("content", &TYPED),
        ("internal_chat_message_metadata_passthrough", &METADATA),
    ],
    signature: Some("encrypted_content"),
    ..Place::TEXT
};

static IMAGE: Place = Place {
    structure: keys! { type id status result action size quality background output_format },
    ..Place::TEXT
};

static ACTION: Place = Place {
    kind: Some(ToolArguments),
    structure: keys! { type button },
    inner: &[("sources", &TYPED)],
    ..Place::TEXT
};

static PART: Place = Place {
    structure: keys! { type detail file_id file_data container_id encrypted_content },
    inner: &[
        ("image_url", &URL),
        ("url", &URL),
        ("annotations", &PART),
        ("logprobs", &LOGPROBS),
        ("outcome", &TYPED),
        ("input_audio", &NO_TEXT),
    ],
    ..Place::TEXT
};

static EVENT: Place = Place {
    structure: keys! {
        type item_id response_id call_id name obfuscation partial_image_b64 size quality background
        output_format
    },
    inner: &[
        ("response", &BODY),
        ("item", &ITEM),
        ("part", &PART),
        ("annotation", &PART),
        ("arguments", &ARGUMENTS),
        ("input", &ARGUMENTS),
        ("logprobs", &LOGPROBS),
        ("error", &ERROR),
    ],
    select: Some(|event| {
        Ok(match &*event.get("type")?.text()? {
            "error" => Some(&FAILURE),
            name if is_audio(name) => Some(&NO_TEXT),
            name if name.starts_with("response.reasoning") => Some(&THOUGHT_EVENT),
            _ => None,
        })
    }),
    ..Place::TEXT
};

static THOUGHT_EVENT: Place = Place {
    kind: Some(Reasoning),
    structure: keys! { type item_id obfuscation },
    inner: &[("part", &TYPED)],
    ..Place::TEXT
};

static FAILURE: Place =
    Place { structure: keys! { type code param }, inner: &[("error", &ERROR)], ..Place::TEXT };

fn is_audio(event: &str) -> bool {
    event.ends_with("audio.delta")
}

impl TextDialect for Responses {
    const REQUEST: &Place = &BODY;
    const REPLY: &Place = &BODY;
    const EVENT: &Place = &EVENT;

    fn read_event<'a>(event: Json<'_, 'a>, steps: &mut Steps<'a>) -> Result<()> {
        let [name, item, part, summary, delta] =
            event.fields(["type", "output_index", "content_index", "summary_index", "delta"])?;
        let name = name.text()?;
        match name.strip_prefix("response.").unwrap_or(&name) {
            "completed" | "incomplete" | "failed" | "done" | "error" => steps.end(End::All),
            done if done.ends_with(".done") => {
                steps.end(item.present().map_or(End::All, |item| End::Group(index(item))));
            }
            audio if is_audio(audio) => {}
            short => {
                let kind = match short {
                    _ if short.starts_with("reasoning") => Reasoning,
                    _ if short.contains("_call") => ToolArguments,
                    _ => Message,
                };
                let lane = Lane::new(index(item), kind, name);
                steps.piece(Lane { index: index(part.or(summary)), ..lane }, delta);
            }
        }
        Ok(())
    }

    fn continuation(event: Json, piece: &str, text: &str) -> Event {
        let kept = keys! { type sequence_number item_id output_index content_index summary_index };
        Event::new(pruned(event, piece, text, kept, &[]))
    }
}
