//! Where each format keeps its text.

use super::TextKind::{self, Message, Reasoning, ToolArguments};
use crate::types::Format;

/// What to do with a JSON value. An array's elements are each treated as the array is.
pub(super) enum Place {
    /// A string is text. In an object, these keys lead on.
    Text(TextKind, Keys),
    /// Only these keys lead on.
    Inside(Keys),
    /// Every string at any depth is text.
    All(TextKind),
    /// A string holds a tool call's arguments as JSON.
    EncodedArguments,
}

type Keys = &'static [(&'static str, &'static Place)];

static TEXT: Place = Place::Text(Message, &[]);
static REASONING: Place = Place::Text(Reasoning, &[("text", &REASONING), ("summary", &REASONING)]);
pub(super) static ARGUMENTS: Place = Place::All(ToolArguments);
static ENCODED: Place = Place::EncodedArguments;

static TOOL: Place = Place::Inside(&[
    ("description", &TEXT),
    ("function", &TOOL),
    ("custom", &TOOL),
    ("functionDeclarations", &TOOL),
    ("function_declarations", &TOOL),
]);

static CALL: Place = Place::Inside(&[
    ("function", &CALL),
    ("custom", &CALL),
    ("arguments", &ENCODED),
    ("input", &ARGUMENTS),
    ("args", &ARGUMENTS),
]);

/// A message, an item or a part in the OpenAI and Anthropic formats, which agree on these keys.
static CONTENT: Place = Place::Text(
    Message,
    &[
        ("content", &CONTENT),
        ("output", &CONTENT),
        ("text", &TEXT),
        ("refusal", &TEXT),
        ("thinking", &REASONING),
        ("reasoning", &REASONING),
        ("reasoning_content", &REASONING),
        ("reasoning_details", &REASONING),
        ("summary", &REASONING),
        ("tool_calls", &CALL),
        ("function_call", &CALL),
        ("arguments", &ENCODED),
        ("input", &ARGUMENTS),
        ("source", &Place::Inside(&[("content", &CONTENT)])),
    ],
);

static OUTPUT: Place = Place::Inside(&[("response", &Place::All(Message))]);
static GEMINI_CONTENT: Place = Place::Text(
    Message,
    &[
        ("parts", &GEMINI_CONTENT),
        ("text", &TEXT),
        ("functionCall", &CALL),
        ("function_call", &CALL),
        ("functionResponse", &OUTPUT),
        ("function_response", &OUTPUT),
    ],
);

/// One table for all formats: the host converts a body that is sent to the wrong route.
static REQUEST: Place = Place::Inside(&[
    ("messages", &CONTENT),
    ("system", &CONTENT),
    ("instructions", &CONTENT),
    ("input", &CONTENT),
    ("prediction", &CONTENT),
    ("contents", &GEMINI_CONTENT),
    ("systemInstruction", &GEMINI_CONTENT),
    ("system_instruction", &GEMINI_CONTENT),
    ("generateContentRequest", &REQUEST),
    ("tools", &TOOL),
]);

/// A response repeats the request's instructions.
static RESPONSE: Place =
    Place::Inside(&[("output", &CONTENT), ("output_text", &TEXT), ("instructions", &CONTENT)]);

/// The Responses events that have a whole item, part or text.
pub(super) static RESPONSES_EVENT: Place = Place::Inside(&[
    ("response", &RESPONSE),
    ("item", &CONTENT),
    ("part", &CONTENT),
    ("text", &TEXT),
    ("refusal", &TEXT),
    ("arguments", &ENCODED),
    ("input", &ARGUMENTS),
]);
pub(super) static RESPONSES_REASONING_EVENT: Place =
    Place::Inside(&[("part", &REASONING), ("text", &REASONING)]);

/// The Messages events that open a message or a block.
pub(super) static MESSAGES_EVENT: Place = Place::Inside(&[
    ("message", &CONTENT),
    ("content_block", &Place::Inside(&[("content", &CONTENT), ("input", &ARGUMENTS)])),
]);

static CHAT_REPLY: Place = Place::Inside(&[("choices", &Place::Inside(&[("message", &CONTENT)]))]);
static MESSAGES_REPLY: Place = Place::Inside(&[("content", &CONTENT)]);
/// A part's `text` is left to the reader of events, which can see `thought` beside it.
pub(super) static GEMINI_REPLY: Place = Place::Inside(&[
    ("candidates", &GEMINI_REPLY),
    ("content", &GEMINI_REPLY),
    ("parts", &GEMINI_REPLY),
    ("functionCall", &CALL),
]);

pub(super) fn of_request(format: &Format) -> Option<&'static Place> {
    (!matches!(format, Format::Custom(_))).then_some(&REQUEST)
}

pub(super) fn of_reply(format: &Format) -> Option<&'static Place> {
    match format {
        Format::ChatCompletions => Some(&CHAT_REPLY),
        Format::Responses => Some(&RESPONSE),
        Format::Codex => Some(&RESPONSES_EVENT),
        Format::Anthropic => Some(&MESSAGES_REPLY),
        Format::Gemini => Some(&GEMINI_REPLY),
        Format::Custom(_) => None,
    }
}
