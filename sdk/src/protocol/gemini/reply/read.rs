//! Reads chunks and whole replies, which have the same shape.

use std::borrow::Cow;

use crate::error::Result;
use crate::protocol::failure::{foreign, refuse_reported};
use crate::protocol::reply::calls::CallIds;
use crate::protocol::reply::decoder::{Decoder, Lane, Reading, cut_off, parse};
use crate::protocol::reply::literal::{Literal, shapes};
use crate::protocol::{FinishReason, ReplyEvent, Signature, Usage};

const FORMAT: &str = "gemini";
const FILTERS: [&str; 7] =
    ["SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR"];
/// Finish reasons after which another format's client would see an empty or partial answer.
const FAILURES: [&str; 4] =
    ["OTHER", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS", "MISSING_THOUGHT_SIGNATURE"];

shapes! {
    #[serde(rename_all = "camelCase")]
    struct Chunk<'a> {
        candidates: Option<Vec<Candidate<'a>>>,
        prompt_feedback: Option<Feedback<'a>>,
        usage_metadata: Literal<'a>,
        error: Literal<'a>,
    }

    #[serde(rename_all = "camelCase")]
    struct Candidate<'a> {
        index: Literal<'a>,
        content: Option<Content<'a>>,
        finish_reason: Literal<'a>,
    }

    struct Content<'a> {
        parts: Option<Vec<Part<'a>>>,
    }

    #[serde(rename_all = "camelCase")]
    struct Part<'a> {
        text: Literal<'a>,
        thought: Literal<'a>,
        thought_signature: Literal<'a>,
        function_call: Option<Call<'a>>,
        inline_data: Option<Blob<'a>>,
    }

    struct Call<'a> {
        id: Literal<'a>,
        name: Literal<'a>,
        args: Literal<'a>,
    }

    #[serde(rename_all = "camelCase")]
    struct Blob<'a> {
        #[serde(alias = "mime_type")]
        mime_type: Literal<'a>,
        data: Literal<'a>,
    }

    #[serde(rename_all = "camelCase")]
    struct Feedback<'a> {
        block_reason: Literal<'a>,
    }

    #[serde(rename_all = "camelCase")]
    struct Counts<'a> {
        prompt_token_count: Literal<'a>,
        tool_use_prompt_token_count: Literal<'a>,
        cached_content_token_count: Literal<'a>,
        candidates_token_count: Literal<'a>,
        thoughts_token_count: Literal<'a>,
        total_token_count: Literal<'a>,
        traffic_type: Literal<'a>,
    }
}

#[derive(Default)]
pub(crate) struct Reader {
    ids: CallIds,
    has_finished: bool,
    /// The latest chunk's usage, if it is of the kind that comes only at the end.
    final_usage: Option<String>,
}

impl Decoder for Reader {
    fn event<'j>(&mut self, json: &'j str, out: &mut Reading) -> Result<Cow<'j, str>> {
        self.read(&parse(FORMAT, json)?, json, out).map(|()| "".into())
    }

    fn whole(&mut self, json: &str, out: &mut Reading) -> Result<()> {
        let chunk: Chunk = parse(FORMAT, json)?;
        let has_usage = chunk.usage_metadata.is_present();
        if chunk.candidates.is_none() && chunk.prompt_feedback.is_none() && !has_usage {
            return Err(foreign(FORMAT, "candidates", json));
        }
        self.read(&chunk, json, out)?;
        if self.has_finished { Ok(()) } else { out.finish(FinishReason::Stop) }
    }

    /// A stream that the host translated from Codex ends with its usage, and no finish reason.
    fn end(&mut self, out: &mut Reading) -> Result<()> {
        if self.has_finished {
            return Ok(());
        }
        let usage = self.final_usage.take().ok_or_else(|| cut_off("`finishReason`"))?;
        let candidate = r#"{"content":{"role":"model","parts":[]},"finishReason":"STOP"}"#;
        out.supply("", format!(r#"{{"candidates":[{candidate}],"usageMetadata":{usage}}}"#));
        out.finish(FinishReason::Stop)
    }
}

impl Reader {
    fn read(&mut self, chunk: &Chunk, json: &str, out: &mut Reading) -> Result<()> {
        if chunk.error.is_present() || chunk.candidates.is_none() {
            refuse_reported(json)?;
        }
        let counts: Counts = chunk.usage_metadata.parse();
        let is_final = counts.traffic_type.is_present() && counts.total_token_count.is_present();
        self.final_usage = is_final.then(|| chunk.usage_metadata.json().into());
        out.usage(counts.usage())?;
        for candidate in chunk.candidates.iter().flatten() {
            out.choice = candidate.index.count();
            let parts = candidate.content.as_ref().and_then(|content| content.parts.as_ref());
            parts.into_iter().flatten().try_for_each(|part| self.part(part, out))?;
            let word = candidate.finish_reason.text();
            let reason = match &*word {
                "" | "FINISH_REASON_UNSPECIFIED" => continue,
                "MAX_TOKENS" => FinishReason::Length,
                word if FILTERS.contains(&word.trim_start_matches("IMAGE_")) => {
                    FinishReason::ContentFilter
                }
                word if FAILURES.contains(&word) || word.starts_with("MALFORMED_") => {
                    out.broke_off(word).map(|()| FinishReason::Stop)?
                }
                _ => FinishReason::Stop,
            };
            self.has_finished = true;
            out.finish(reason)?;
        }
        if chunk.prompt_feedback.as_ref().is_some_and(|it| it.block_reason.is_present()) {
            self.has_finished = true;
            out.finish(FinishReason::ContentFilter)?;
        }
        Ok(())
    }

    fn part(&mut self, part: &Part, out: &mut Reading) -> Result<()> {
        let signature = Signature::gemini(part.thought_signature.text());
        if part.thought.json() == "true" && part.function_call.is_none() {
            out.piece(Lane::Reasoning, part.text)?;
            return out.signature(signature);
        }
        out.signature(signature)?;
        out.piece(Lane::Text, part.text)?;
        if let Some(Blob { mime_type, data }) = &part.inline_data {
            out.emit(ReplyEvent::Image { media_type: &mime_type.text(), base64: &data.text() })?;
        }
        let Some(call) = &part.function_call else { return Ok(()) };
        let id = &self.ids.unique(&call.id.text());
        out.emit(ReplyEvent::ToolCall { id, name: &call.name.text() })?;
        let json = call.args.arguments();
        out.arguments(id, if json.is_empty() { "{}" } else { &json })
    }
}

impl Counts<'_> {
    fn usage(&self) -> Usage {
        let input = self.prompt_token_count.count() + self.tool_use_prompt_token_count.count();
        let (answer, thoughts) =
            (self.candidates_token_count.count(), self.thoughts_token_count.count());
        // Google counts thoughts apart from the answer. Gateways count them in both.
        let counts_twice = input + answer == self.total_token_count.count() && thoughts <= answer;
        Usage::new(input, if counts_twice { answer } else { answer + thoughts })
            .with_cached(self.cached_content_token_count.count())
            .with_reasoning(thoughts)
    }
}
