//! Which strings are structure, and how texts grow in a stream.

use super::Gemini;
use crate::error::Result;
use crate::protocol::TextKind::{Message, Reasoning};
use crate::protocol::json::Json;
use crate::protocol::rewrite::TextDialect;
use crate::protocol::rewrite::join::Merging;
use crate::protocol::rewrite::places::*;
use crate::protocol::rewrite::steps::{End, Lane, Steps, index, pruned};
use crate::types::Event;

static REQUEST: Place = Place {
    structure: keys! { model cachedContent serviceTier },
    inner: &[
        ("contents", &CONTENT),
        ("systemInstruction", &CONTENT),
        ("tools", &TOOL),
        ("generationConfig", &CONFIG),
        ("generateContentRequest", &REQUEST),
        ("toolConfig", &NO_TEXT),
        ("safetySettings", &NO_TEXT),
    ],
    ..Place::TEXT
};

static TOOL: Place = Place {
    structure: keys! { name behavior },
    inner: &[
        ("functionDeclarations", &TOOL),
        ("parameters", &SCHEMA),
        ("parametersJsonSchema", &SCHEMA),
        ("response", &SCHEMA),
        ("responseJsonSchema", &SCHEMA),
        ("googleSearchRetrieval", &NO_TEXT),
        ("computerUse", &NO_TEXT),
    ],
    ..Place::TEXT
};

static CONFIG: Place = Place {
    structure: keys! { responseMimeType responseModalities mediaResolution },
    inner: &[
        ("responseSchema", &SCHEMA),
        ("responseJsonSchema", &SCHEMA),
        ("thinkingConfig", &NO_TEXT),
        ("speechConfig", &NO_TEXT),
        ("imageConfig", &NO_TEXT),
    ],
    ..Place::TEXT
};

static CONTENT: Place =
    Place { structure: keys! { role }, inner: &[("parts", &PART)], ..Place::TEXT };

static PART: Place = Place {
    structure: keys! { thoughtSignature },
    inner: &[
        ("functionCall", &CALL),
        ("functionResponse", &RESULT),
        ("inlineData", &Place { structure: keys! { mimeType data }, ..Place::TEXT }),
        (
            "fileData",
            &Place { structure: keys! { mimeType }, inner: &[("fileUri", &URL)], ..Place::TEXT },
        ),
        ("executableCode", &CODE),
        ("codeExecutionResult", &CODE),
        ("mediaResolution", &NO_TEXT),
        ("videoMetadata", &NO_TEXT),
    ],
    select: Some(|part| Ok(part.get("thought")?.is_true().then_some(&THOUGHT))),
    ..Place::TEXT
};

static THOUGHT: Place =
    Place { kind: Some(Reasoning), signature: Some("thoughtSignature"), ..PART };

static CALL: Place =
    Place { structure: keys! { id name }, inner: &[("args", &ARGUMENTS)], ..Place::TEXT };

static RESULT: Place =
    Place { structure: keys! { id name scheduling }, inner: &[("parts", &PART)], ..Place::TEXT };

static CODE: Place = Place { structure: keys! { id language outcome }, ..Place::TEXT };

static REPLY: Place = Place {
    structure: keys! { modelVersion responseId createTime },
    inner: &[
        ("candidates", &CANDIDATE),
        ("error", &ERROR),
        ("usageMetadata", &NO_TEXT),
        ("promptTokensDetails", &NO_TEXT),
        ("promptFeedback", &CANDIDATE),
    ],
    ..Place::TEXT
};

static CANDIDATE: Place = Place {
    structure: keys! { finishReason blockReason },
    inner: &[("content", &CONTENT), ("logprobsResult", &LOGPROBS), ("safetyRatings", &NO_TEXT)],
    ..Place::TEXT
};

impl TextDialect for Gemini {
    const REQUEST: &Place = &REQUEST;
    const REPLY: &Place = &REPLY;
    const EVENT: &Place = &REPLY;
    const BARE: Option<&Merging> = Some(&Merging { joined: &[], indexed: keys! { candidates } });

    fn read_event<'a>(event: Json<'_, 'a>, steps: &mut Steps<'a>) -> Result<()> {
        let [candidates, usage, error] = event.fields(["candidates", "usageMetadata", "error"])?;
        for candidate in candidates.items()? {
            let [number, content, reason] =
                candidate.fields(["index", "content", "finishReason"])?;
            let group = index(number);
            for part in content.get("parts")?.items()? {
                let [text, thought, call] = part.fields(["text", "thought", "functionCall"])?;
                let kind = if thought.is_true() { Reasoning } else { Message };
                steps.piece(Lane::new(group, kind, ""), text);
                if call.is_set() {
                    steps.end(End::BeforeCalls(group));
                }
            }
            if reason.is_set() && !reason.is("FINISH_REASON_UNSPECIFIED") {
                steps.end(End::Group(group));
            }
        }
        // A stream that the host translated from Codex ends with this, and no finish reason.
        let final_usage = usage.fields(["trafficType", "totalTokenCount"])?;
        if error.is_set() || final_usage.iter().all(|member| !member.is_null()) {
            steps.end(End::All);
        }
        Ok(())
    }

    fn continuation(event: Json, piece: &str, text: &str) -> Event {
        let outermost = keys! { modelVersion responseId };
        Event::new(pruned(event, piece, text, outermost, keys! { index role thought }))
    }
}
