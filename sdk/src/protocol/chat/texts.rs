//! Which strings are structure, and how texts grow in a stream.

use super::Chat;
use crate::error::Result;
use crate::protocol::TextKind::{Message, Reasoning, ToolArguments};
use crate::protocol::json::Json;
use crate::protocol::responses::texts as responses;
use crate::protocol::rewrite::TextDialect;
use crate::protocol::rewrite::join::Merging;
use crate::protocol::rewrite::places::*;
use crate::protocol::rewrite::steps::{End, Lane, Steps, index, pruned};
use crate::types::Event;

static REQUEST: Place = Place {
    structure: keys! {
        model user safety_identifier prompt_cache_key prompt_cache_retention service_tier
        reasoning_effort verbosity modalities
    },
    inner: &[
        ("messages", &MESSAGE),
        ("tools", &TOOL),
        ("functions", &TOOL),
        ("prediction", &PART),
        ("response_format", &TOOL),
        ("tool_choice", &NO_TEXT),
        ("function_call", &NO_TEXT),
        ("reasoning", &NO_TEXT),
        ("thinking", &NO_TEXT),
        ("audio", &NO_TEXT),
    ],
    // The host converts a Responses body that is sent to this route.
    select: Some(|body| {
        let has = |key| body.children().any(|member| member.key() == key);
        Ok((!has("messages")).then_some(&responses::BODY))
    }),
    ..Place::TEXT
};

/// Also a response format, which has the same keys.
static TOOL: Place = Place {
    structure: keys! { type name syntax },
    inner: &[
        ("function", &TOOL),
        ("custom", &TOOL),
        ("format", &TOOL),
        ("grammar", &TOOL),
        ("json_schema", &TOOL),
        ("parameters", &SCHEMA),
        ("schema", &SCHEMA),
        ("cache_control", &NO_TEXT),
    ],
    ..Place::TEXT
};

static MESSAGE: Place = Place {
    structure: keys! { role name tool_call_id reasoning_opaque },
    inner: &[
        ("content", &PART),
        ("tool_calls", &CALL),
        ("function_call", &CALL),
        ("reasoning_content", &REASONING),
        ("reasoning", &REASONING),
        ("reasoning_text", &REASONING),
        ("reasoning_details", &THOUGHT),
        ("thinking_blocks", &THOUGHT),
        ("images", &PART),
        ("audio", &MEDIA),
        ("annotations", &TYPED),
        ("extra_content", &EXTRA),
        ("cache_control", &NO_TEXT),
    ],
    ..Place::TEXT
};

static PART: Place = Place {
    structure: keys! { type signature },
    inner: &[
        ("content", &PART),
        ("thinking", &THOUGHT),
        ("image_url", &MEDIA),
        ("video_url", &MEDIA),
        ("input_audio", &MEDIA),
        ("file", &MEDIA),
        ("cache_control", &NO_TEXT),
    ],
    signature: Some("signature"),
    ..Place::TEXT
};

static MEDIA: Place = Place {
    string: Content::Url,
    structure: keys! { id detail data format file_id file_data },
    inner: &[("url", &URL)],
    ..Place::TEXT
};

static THOUGHT: Place = Place {
    kind: Some(Reasoning),
    structure: keys! { type id format signature data },
    signature: Some("signature"),
    ..Place::TEXT
};

static CALL: Place = Place {
    structure: keys! { id type name },
    inner: &[
        ("function", &CALL),
        ("custom", &CALL),
        ("arguments", &ARGUMENTS),
        ("input", &ARGUMENTS),
        ("extra_content", &EXTRA),
    ],
    ..Place::TEXT
};

static EXTRA: Place =
    Place { structure: keys! { thought_signature }, inner: &[("google", &EXTRA)], ..Place::TEXT };

static REPLY: Place = Place {
    structure: keys! { id object model system_fingerprint service_tier obfuscation provider },
    inner: &[("choices", &CHOICE), ("usage", &NO_TEXT), ("error", &ERROR)],
    ..Place::TEXT
};

static CHOICE: Place = Place {
    structure: keys! { finish_reason native_finish_reason index },
    inner: &[
        ("delta", &MESSAGE),
        ("message", &MESSAGE),
        ("logprobs", &LOGPROBS),
        ("error", &ERROR),
    ],
    ..Place::TEXT
};

impl TextDialect for Chat {
    const REQUEST: &Place = &REQUEST;
    const REPLY: &Place = &REPLY;
    const EVENT: &Place = &REPLY;
    const BARE: Option<&Merging> = Some(&Merging {
        joined: keys! { content reasoning_content reasoning reasoning_text refusal arguments input },
        indexed: keys! { choices tool_calls },
    });

    fn read_event<'a>(event: Json<'_, 'a>, steps: &mut Steps<'a>) -> Result<()> {
        let [choices, error] = event.fields(["choices", "error"])?;
        for choice in choices.items()? {
            let [group, delta, reason] = choice.fields(["index", "delta", "finish_reason"])?;
            read_delta(index(group), delta, steps)?;
            if reason.is_set() && !reason.is("null") {
                steps.end(End::Group(index(group)));
            }
        }
        if error.is_set() {
            steps.end(End::All);
        }
        Ok(())
    }

    fn continuation(event: Json, piece: &str, text: &str) -> Event {
        let outermost = keys! { id object created model };
        Event::new(pruned(event, piece, text, outermost, keys! { index type format }))
    }
}

fn read_delta<'a>(group: u64, delta: Json<'_, 'a>, steps: &mut Steps<'a>) -> Result<()> {
    let [calls, old_call] = delta.fields(["tool_calls", "function_call"])?;
    for member in delta.children() {
        match &*member.key() {
            key if MESSAGE.structure.contains(&key) => {}
            "tool_calls" | "function_call" => {}
            "content" => read_parts(Lane::new(group, Message, "content"), member, steps)?,
            "audio" => steps.piece(Lane::new(group, Message, "audio"), member.get("transcript")?),
            key if key.starts_with("reasoning") || key.starts_with("thinking") => {
                read_parts(Lane::new(group, Reasoning, member.key()), member, steps)?;
            }
            _ => steps.piece(Lane::new(group, Message, member.key()), member),
        }
    }
    for call in calls.items()?.chain(old_call.present()) {
        let [number, function, custom] = call.fields(["index", "function", "custom"])?;
        let [arguments, input] = function.or(custom).or(call).fields(["arguments", "input"])?;
        if arguments.or(input).is_set() {
            steps.end(End::BeforeCalls(group));
        }
        let lane = Lane { index: index(number), ..Lane::new(group, ToolArguments, "") };
        steps.piece(lane, arguments.or(input));
    }
    Ok(())
}

/// A text comes as a string, or as a list of parts.
fn read_parts<'a>(lane: Lane<'a>, value: Json<'_, 'a>, steps: &mut Steps<'a>) -> Result<()> {
    if value.is_array() {
        return value.children().try_for_each(|part| read_parts(lane.clone(), part, steps));
    }
    if !value.is_object() {
        steps.piece(lane, value);
        return Ok(());
    }
    let [text, summary, refusal, thinking] =
        value.fields(["text", "summary", "refusal", "thinking"])?;
    read_parts(Lane { kind: Reasoning, ..lane.clone() }, thinking, steps)?;
    steps.piece(Lane::new(lane.group, Message, "refusal"), refusal);
    steps.piece(lane, text.or(summary));
    Ok(())
}
