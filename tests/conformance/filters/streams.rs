//! A stream can end after any event, and only the held bytes are lost.

use cliproxy_sdk::protocol::{ReplyEvent, ReplyReader};
use cliproxy_sdk::{Event, Writer};
use proptest::collection::vec;
use proptest::sample::select;

use super::*;
use crate::safety::properties::for_any;

/// Answers with a stream that the test's prompt describes.
#[request_interceptor]
#[plugin(export = false)]
struct Model;

impl RequestInterceptor for Model {
    fn intercept_request(&self, _: &Context, request: &InterceptRequest) -> Result<RequestChange> {
        let (text, size): (String, usize) = serde_json::from_slice(request.body().bytes()?)?;
        let pieces = |text: &str| {
            Vec::from_iter(Vec::from_iter(text.chars()).chunks(size).map(String::from_iter))
        };
        RequestChange::reply(request, |out: &mut Writer| {
            pieces(&text).iter().try_for_each(|piece| out.reasoning(piece))?;
            pieces(&text).iter().try_for_each(|piece| out.text(piece))?;
            out.tool_call("c", "f")?;
            pieces(&json!({"a": text}).to_string()).iter().try_for_each(|it| out.arguments(it))
        })
    }
}

/// The reasoning, the answer and the arguments so far.
fn heard(format: &Format, events: &[Value]) -> [String; 3] {
    let (mut sums, mut reader) = (<[String; 3]>::default(), ReplyReader::new(format).unwrap());
    for event in events {
        let add = |event: ReplyEvent| {
            match event {
                ReplyEvent::Reasoning(text) => sums[0] += text,
                ReplyEvent::Text(text) => sums[1] += text,
                ReplyEvent::Arguments { json, .. } => sums[2] += json,
                _ => {}
            }
            Ok(())
        };
        reader.event(&Event::new(event.to_string()), add).unwrap();
    }
    sums
}

/// The test's own filter, for texts whose words have spaces or commas between them.
fn censored(text: &str) -> String {
    let words = text.split_inclusive([' ', ',']);
    let censor = |word: &str| match word.strip_prefix("hunter2") {
        Some(gap @ ("" | " " | ",")) => format!("{REPLACEMENT}{gap}"),
        _ => word.replace("机密", REPLACEMENT),
    };
    words.map(censor).collect()
}

/// `text` without an end that could still become a word.
fn without_held(text: &str) -> &str {
    let last = text.rsplit([' ', ',']).next().unwrap();
    let is_held = WORDS.iter().any(|word| word.starts_with(last));
    if is_held { &text[..text.len() - last.len()] } else { text }
}

#[test]
fn a_stream_that_ends_after_any_event_loses_only_the_held_bytes() {
    let (host, model) = (Harness::new::<Censor>(""), Harness::new::<Model>(""));
    let formats = [Format::ChatCompletions, Format::Responses, Format::Anthropic, Format::Gemini];
    let words = select(&["hunter2", "hunt", "hunter22", "机密", "机", "a,", "sentence"][..]);
    for_any((select(formats.to_vec()), vec(words, 1..4), 2..12usize), |(format, words, size)| {
        let text = words.join(" ");
        let request = TestRequest::new(format.clone(), json!([text, size])).stream();
        let body = model.intercept_before(&request).text();
        let events = events_of(&Recorded { format: Client::Chat, name: String::new(), body });
        let expected =
            [censored(&text), censored(&text), json!({"a": censored(&text)}).to_string()];
        assert_eq!(heard(&format, &streamed(&host, &format, &events)), expected);

        for end in 1..events.len() {
            let [reasoning, answer, arguments] = heard(&format, &events[..end]);
            let got = heard(&format, &streamed(&host, &format, &events[..end]));
            for (got, sent) in got.iter().zip([reasoning, answer]) {
                let is_whole = sent == text && *got == censored(&sent);
                assert!(is_whole || *got == censored(without_held(&sent)), "{got:?} of {sent:?}");
            }
            assert_eq!(got[2], if arguments.ends_with('}') { &expected[2] } else { "" });
        }
    });
}

#[test]
fn recorded_streams_with_nothing_to_hold_pass_byte_for_byte() {
    #[stream_rewriter]
    #[plugin(export = false)]
    struct Idle;
    impl StreamRewriter for Idle {}

    let host = Harness::new::<Idle>("");
    for stream in Recorded::replies().iter().filter(|reply| reply.name.ends_with(".sse")) {
        let format = format_of(stream);
        let chunks = Vec::from_iter(events_of(stream).iter().map(|event| framed(&format, event)));
        let request = TestRequest::prompt(format, "hi").stream();
        assert_eq!(host.intercept_chunks(&request, chunks.clone()).chunks(), chunks);
    }
}

fn chat(delta: Value) -> Value {
    json!({"choices": [{"delta": delta}]})
}

#[test]
fn a_word_is_found_around_other_events_and_in_lists_of_parts() {
    let (host, format) = (Harness::new::<Censor>(""), Format::ChatCompletions);
    let events = [
        chat(json!({"content": [{"type": "text", "text": "hu"}]})),
        json!({"choices": [], "usage": {"total_tokens": 1}}),
        chat(json!({"content": "nt"})),
        chat(json!({"reasoning_content": "Hm."})),
        chat(json!({"content": [{"type": "text", "text": "er2."}]})),
    ];
    assert_eq!(heard(&format, &streamed(&host, &format, &events)), ["Hm.", "\"X\".", ""]);
}

#[test]
fn a_ping_is_never_held_and_held_thinking_goes_ahead_of_its_signature() {
    let block = json!({"type": "thinking", "thinking": "a hun"});
    let delta = |delta| json!({"type": "content_block_delta", "index": 3, "delta": delta});
    let events = [
        json!({"type": "content_block_start", "index": 3, "content_block": block}),
        json!({"type": "ping"}),
        delta(json!({"type": "signature_delta", "signature": "c2ln"})),
    ];
    let sent = streamed(&Harness::new::<Censor>(""), &Format::Anthropic, &events);
    let rest = delta(json!({"type": "thinking_delta", "thinking": "hun"}));
    assert_eq!(sent[0]["content_block"]["thinking"], "a ");
    assert_eq!(sent[1..], [events[1].clone(), rest, events[2].clone()]);
}

#[test]
fn an_answer_in_json_is_decoded_however_it_is_split() {
    let (host, format) = (Harness::new::<Censor>(""), Format::ChatCompletions);
    let answer =
        r#"{"a":"\nhunter2 \u673a\u5bc6 \ud83d\ude00","b":"[\"\\thunter2\"]"} "hunter2" \"#;
    let expected = r#"{"a":"\n\"X\" \"X\" \ud83d\ude00","b":"[\"\\t\\\"X\\\"\"]"} ""X"" \"#;
    for size in 1..=answer.len() {
        let pieces = answer.as_bytes().chunks(size).map(|it| str::from_utf8(it).unwrap());
        let events = pieces.map(|piece| chat(json!({"content": piece})));
        let events =
            Vec::from_iter(events.chain([json!({"choices": [{"finish_reason": "stop"}]})]));
        assert_eq!(heard(&format, &streamed(&host, &format, &events))[1], expected, "{size}");
    }
}
