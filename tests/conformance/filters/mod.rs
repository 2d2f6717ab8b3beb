//! `Texts`, `#[stream_rewriter]` and `Matcher` miss no text and lose none.

mod matcher;
mod places;
mod planted;
mod streams;
mod wrappers;

use std::sync::LazyLock;

use cliproxy_sdk::protocol::Matcher;
use cliproxy_sdk::{
    Chunk, Passage, StreamRewriter, Texts, prelude::*, stream_rewriter, testing::*,
};
use cliproxy_tests::{Client, Recorded};

const WORDS: [&str; 2] = ["hunter2", "机密"];
/// It needs escaping at every level.
const REPLACEMENT: &str = "\"X\"";

fn censor(passage: &mut Passage) -> Result<()> {
    static MATCHER: LazyLock<Matcher> = LazyLock::new(|| Matcher::words(WORDS).unwrap());
    MATCHER.replace(passage, |_, _| REPLACEMENT);
    Ok(())
}

#[stream_rewriter]
#[plugin(export = false)]
struct Censor;

impl StreamRewriter for Censor {
    const TOOL_ARGUMENTS: bool = true;

    fn rewrite_text(&self, _: &Context, _: &Chunk, passage: &mut Passage) -> Result<()> {
        censor(passage)
    }
}

fn format_of(recorded: &Recorded) -> Format {
    match recorded.format {
        Client::Chat => Format::ChatCompletions,
        Client::Responses => Format::Responses,
        Client::Messages => Format::Anthropic,
        Client::Gemini => Format::Gemini,
    }
}

fn parse(json: impl AsRef<[u8]>) -> Value {
    serde_json::from_slice(json.as_ref()).unwrap()
}

fn events_of(stream: &Recorded) -> Vec<Value> {
    let data = stream.body.lines().filter_map(|line| line.strip_prefix("data: "));
    data.filter(|data| *data != "[DONE]").map(parse).collect()
}

/// An event as the host hands it to an interceptor.
fn framed(format: &Format, event: &Value) -> String {
    match format {
        Format::ChatCompletions | Format::Gemini => event.to_string(),
        _ => format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()),
    }
}

/// The events that a client gets.
fn streamed(host: &Harness, format: &Format, events: &[Value]) -> Vec<Value> {
    let request = TestRequest::prompt(format.clone(), "hi").stream().id("stream");
    let sent = host.intercept_chunks(&request, events.iter().map(|event| framed(format, event)));
    let lines = sent.chunks().iter().flat_map(|chunk| chunk.lines());
    let data = lines.map(|line| line.trim_start_matches("data: "));
    data.filter(|data| data.starts_with('{')).map(parse).collect()
}

fn in_request(format: &Format, request: &Value) -> Value {
    let body = Body::from(request.to_string());
    parse(Texts::of_request(format, &body).unwrap().rewrite(censor).unwrap().apply(&body).unwrap())
}
