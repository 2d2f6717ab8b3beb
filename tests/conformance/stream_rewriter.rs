//! `#[stream_rewriter]`: its hooks, and what a client gets when one fails.

use cliproxy_sdk::{
    Chunk, Event, EventChange, InterceptResponse, Passage, StreamRewriter, TextKind, prelude::*,
    stream_rewriter, testing::*,
};

#[stream_rewriter]
#[plugin(export = false)]
struct Scripted;

impl StreamRewriter for Scripted {
    fn applies_to(&self, _: &Context, response: &InterceptResponse) -> Result<bool> {
        match response.model() {
            "broken" => Err(Error::internal("cannot tell")),
            model => Ok(model != "skipped"),
        }
    }

    fn rewrite_event(&self, _: &Context, _: &Chunk, event: &Event) -> Result<EventChange> {
        Ok(match event.name() {
            Some("drop") => EventChange::Drop,
            Some("edit") => EventChange::Edit(Edit::new().set("delta.text", "edited.")),
            Some("twice") => EventChange::Replace(vec![event.clone(), event.clone()]),
            _ => EventChange::Keep,
        })
    }

    /// Shouts, a sentence at a time.
    fn rewrite_text(&self, _: &Context, _: &Chunk, passage: &mut Passage) -> Result<()> {
        let text = passage.text();
        assert!(!text.contains("panic") && passage.kind() != TextKind::ToolArguments);
        passage.replace(0..text.len(), text.to_uppercase());
        if !text.ends_with('.') {
            passage.hold_from(0);
        }
        Ok(())
    }
}

const STOP: &str = "event: message_stop\ndata: {\"type\":\"message_stop\"}\n\n";

fn event(name: &str, key: &str, text: &str) -> String {
    let data = json!({"type": "content_block_delta", "index": 0, "delta": {key: text}});
    format!("event: {name}\ndata: {data}\n\n")
}

fn text(text: &str) -> String {
    event("content_block_delta", "text", text)
}

fn request() -> TestRequest {
    TestRequest::prompt(Format::Anthropic, "hi").stream()
}

#[test]
fn events_are_changed_before_their_text() {
    let chunks = ["drop", "edit", "twice"].map(|name| event(name, "text", "a."));
    let sent = Harness::new::<Scripted>("").intercept_chunks(&request(), chunks);
    assert_eq!(
        sent.chunks(),
        [event("edit", "text", "EDITED."), event("twice", "text", "A.").repeat(2)]
    );
}

#[test]
fn held_text_goes_out_ahead_of_the_closing_event() {
    let sent =
        Harness::new::<Scripted>("").intercept_chunks(&request(), [&*text("a"), &text("b"), STOP]);
    assert_eq!(sent.chunks(), [text(""), text(""), text("AB") + STOP]);
}

#[test]
fn tool_arguments_and_skipped_streams_pass_at_once() {
    let host = Harness::new::<Scripted>("");
    let arguments = [event("content_block_delta", "partial_json", "{\"a")];
    assert_eq!(host.intercept_chunks(&request(), arguments.clone()).chunks(), arguments);
    assert_eq!(host.intercept_chunks(&request().model("skipped"), ["a"]).chunks(), ["a"]);
}

#[test]
fn after_a_failure_the_client_gets_one_error_and_no_more() {
    let host = Harness::new::<Scripted>("");
    for (model, cause) in [("fine", "panicked"), ("broken", "cannot tell")] {
        let chunks = [text("held"), text("panic"), text("later."), STOP.into()];
        let sent = host.intercept_chunks(&request().model(model), chunks);
        let rest = Vec::from_iter(sent.chunks().iter().filter(|chunk| **chunk != text("")));
        assert!(matches!(rest[..], [only] if only.starts_with("event: error\n")), "{sent:?}");
        assert!(!sent.text().contains("held"));
        assert!(host.logged(cause));
    }
}

#[test]
fn a_retry_starts_afresh_and_completion_frees_the_stream() {
    let (host, request) = (Harness::new::<Scripted>(""), request().id("r1"));
    assert_eq!(host.intercept_chunks(&request, [text("first")]).text(), text(""));
    assert_eq!(host.intercept_chunks(&request, [text("second."), text("x")]).content(), "SECOND.");

    host.complete(&request, "succeeded").unwrap();
    assert!(host.logged("no closing event"));
    let midway = |id| {
        let chunk =
            json!({"RequestID": id, "SourceFormat": "claude", "ChunkIndex": 5, "Body": STOP});
        host.call("response.intercept_stream_chunk", chunk).unwrap()
    };
    assert_eq!(midway("r1")["DropChunk"], true);
    let answer = midway("unknown");
    assert!(answer["Body"].as_str().unwrap().starts_with("event: error\n"), "{answer}");
    assert!(host.logged("began before this plugin was loaded"));
}

#[test]
fn a_host_without_request_ids_gets_no_unread_text() {
    let host = Harness::plugin::<Scripted>().schema(1).start().unwrap();
    let sent = host.intercept_chunks(&request(), [text("private."), STOP.into()]);
    assert!(sent.text().starts_with("event: error\n") && !sent.text().contains("private"));
    assert!(host.logged("v7.2.103"));
}
