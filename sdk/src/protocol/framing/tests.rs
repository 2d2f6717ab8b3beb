use serde_json::{Value, json};

use super::*;
use crate::error::ErrorCode;
use crate::protocol::Passthrough;
use crate::types::Event;
use Format::*;

fn frame(output: Format, client: Format, events: &[&str]) -> (Vec<String>, Result<()>) {
    let mut chunks = Vec::new();
    let mut emit = |chunk: &[u8]| {
        chunks.push(String::from_utf8(chunk.to_vec()).unwrap());
        Ok(())
    };
    let mut passthrough = Passthrough::new(&output).unwrap();
    let mut framer = Framer::new(output, Some(client));
    let sink = &mut framer.to(&mut emit);
    let sent = events.iter().try_for_each(|&data| passthrough.event(&Event::new(data), sink));
    let outcome =
        sent.and_then(|()| passthrough.finish(sink)).and_then(|()| framer.finish(&mut emit));
    (chunks, outcome)
}

fn chunks(output: Format, client: Format, events: &[&str]) -> Vec<String> {
    let (chunks, outcome) = frame(output, client, events);
    outcome.unwrap();
    chunks
}

fn data(chunks: &[String]) -> Vec<Value> {
    let parse = |chunk: &String| serde_json::from_str(chunk.trim_start_matches("data: ")).unwrap();
    chunks.iter().map(parse).collect()
}

const CHAT_TEXT: &str = r#"{"choices":[{"delta":{"content":"a"},"finish_reason":null}]}"#;
const CHAT_END: &str = r#"{"choices":[{"delta":{},"finish_reason":"stop"}]}"#;
const GEMINI_END: &str = r#"{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{}}"#;
const STOP: &str = r#"{"type":"message_stop"}"#;
const COMPLETED: &str = r#"{"type":"response.completed"}"#;

#[test]
fn each_pair_has_its_framing_and_no_relayed_done() {
    let line = |data: &str| format!("data: {data}\n\n");
    for (output, client, event, expected) in [
        (ChatCompletions, ChatCompletions, CHAT_END, vec![CHAT_END.into()]),
        (ChatCompletions, Anthropic, CHAT_END, vec![line(CHAT_END)]),
        (Gemini, Gemini, GEMINI_END, vec![GEMINI_END.into()]),
        (Gemini, Responses, GEMINI_END, vec![GEMINI_END.into()]),
        (Gemini, Anthropic, GEMINI_END, vec![GEMINI_END.into(), "[DONE]".into()]),
        (Anthropic, Anthropic, STOP, vec![format!("event: message_stop\n{}", line(STOP))]),
        (Anthropic, Gemini, STOP, vec![line(STOP)]),
        (Codex, Responses, COMPLETED, vec![line(COMPLETED)]),
        (
            Responses,
            Responses,
            COMPLETED,
            vec![format!("event: response.completed\n{}", line(COMPLETED))],
        ),
    ] {
        assert_eq!(chunks(output, client, &["", event, "[DONE]"]), expected);
    }
}

#[test]
fn data_over_several_lines_stays_valid() {
    let event = "{\r\n\"choices\":\n[{\"finish_reason\":\"stop\"}]}";
    let sent = chunks(ChatCompletions, ChatCompletions, &[event]);
    assert_eq!(sent, [r#"{  "choices": [{"finish_reason":"stop"}]}"#]);
    let mut text = Vec::new();
    sse::write(&mut text, "", "a\r\nb\rc");
    assert_eq!(text, b"data: a\ndata: b\ndata: c\n\n");
}

#[test]
fn gathered_events_after_the_first_share_a_chunk_where_they_may() {
    let named = "event: a\ndata: {}\n\n";
    for (output, may_join_bare, expected) in [
        (Anthropic, false, &[named, &named.repeat(2)][..]),
        (Responses, false, &[named, &named.repeat(2)]),
        (ChatCompletions, true, &["{}", "{}\n\ndata: {}"]),
        (Gemini, true, &["{}", "{}\n\ndata: {}"]),
        (ChatCompletions, false, &["{}"; 3]),
        (Codex, true, &["data: {}\n\n"; 3]),
    ] {
        let (mut framer, mut chunks) = (Framer::new(output, None).joining(may_join_bare), vec![]);
        let mut emit = |chunk: &[u8]| {
            chunks.push(String::from_utf8(chunk.to_vec()).unwrap());
            Ok(())
        };
        let mut sink = framer.to(&mut emit);
        sink.gather();
        (0..3).try_for_each(|_| sink.send("a", "{}")).and(sink.flush()).unwrap();
        assert_eq!(chunks, expected);
    }
}

#[test]
fn a_stream_that_never_closed_fails() {
    let second_choice = r#"{"choices":[{"index":1,"delta":{"content":"b"}}]}"#;
    for (output, events) in [
        (ChatCompletions, &[][..]),
        (ChatCompletions, &["[DONE]"]),
        (ChatCompletions, &[CHAT_TEXT]),
        (ChatCompletions, &[second_choice, CHAT_END]),
        (Anthropic, &[r#"{"type":"message_delta"}"#, "[DONE]"]),
        (Responses, &[r#"{"type":"response.created"}"#]),
        (Gemini, &[r#"{"candidates":[{}]}"#]),
    ] {
        let error = frame(output, Anthropic, events).1.unwrap_err();
        assert_eq!(error.code(), Some(ErrorCode::StreamTruncated), "{events:?}");
    }
}

#[test]
fn done_closes_a_chat_stream_that_gave_no_reason() {
    let events = [CHAT_TEXT, "[DONE]"];
    let closing = r#"{"choices":[{"delta":{},"finish_reason":"stop","index":0}]}"#;
    assert_eq!(chunks(ChatCompletions, ChatCompletions, &events), [CHAT_TEXT, closing]);
    let translated = data(&chunks(ChatCompletions, Anthropic, &events));
    assert_eq!(translated[1]["choices"][0]["finish_reason"], "stop");
}

#[test]
fn an_error_event_or_a_foreign_one_is_an_error_and_no_chunk() {
    let failure = r#"{"error":{"message":"why","code":429}}"#;
    for output in [ChatCompletions, Responses, Codex, Anthropic, Gemini] {
        for (event, status) in [(failure, 429), ("<html>", 502)] {
            let (chunks, outcome) = frame(output.clone(), Gemini, &[event]);
            assert_eq!((chunks.len(), outcome.unwrap_err().client_status().as_u16()), (0, status));
        }
    }
    let error = frame(Anthropic, Anthropic, &[CHAT_TEXT]).1.unwrap_err();
    assert!(error.to_string().contains("not in the anthropic format"), "{error}");
    let error = frame(Responses, Responses, &[r#"{"type":"a\ndata: b"}"#]).1.unwrap_err();
    assert!(error.to_string().contains("line break"), "{error}");
}

#[test]
fn a_gemini_client_gets_one_thing_a_chunk() {
    let calls = json!([{"index": 0, "id": "c", "type": "function", "function": {"name": "f"}}]);
    let choice =
        json!({"delta": {"content": "a", "tool_calls": calls}, "finish_reason": "tool_calls"});
    let all = json!({"choices": [choice], "usage": {"total_tokens": 3}}).to_string();
    let role = r#"{"choices":[{"delta":{"role":"assistant","content":""},"finish_reason":null}]}"#;
    let sent = data(&chunks(ChatCompletions, Gemini, &[role, &all]));
    assert_eq!(sent.len(), 4);
    assert_eq!(sent[0]["choices"][0]["delta"], json!({"content": "a"}));
    assert_eq!(sent[1]["choices"][0]["delta"], json!({"tool_calls": calls}));
    assert_eq!(sent[2]["choices"][0]["finish_reason"], "tool_calls");
    assert_eq!((&sent[3]["choices"], &sent[3]["usage"]["total_tokens"]), (&json!([]), &json!(3)));
}

#[test]
fn messages_events_are_completed_for_the_translators() {
    let events = [
        r#"{"type":"message_start","message":{"usage":{"input_tokens":7,"output_tokens":1}}}"#,
        r#"{"type":"content_block_start","index":2,"content_block":{"type":"tool_use"}}"#,
        r#"{"type":"content_block_stop","index":2}"#,
        r#"{"type":"message_delta","usage":{"input_tokens":null,"output_tokens":5}}"#,
        STOP,
    ];
    let sent = data(&chunks(Anthropic, ChatCompletions, &events));
    assert_eq!((&sent[1]["index"], &sent[2]["index"]), (&json!(0), &json!(0)));
    assert_eq!(sent[3]["usage"], json!({"input_tokens": 7, "output_tokens": 5}));
}

#[test]
fn a_blocked_gemini_prompt_ends_a_translated_reply() {
    let blocked = [r#"{"promptFeedback":{"blockReason":"OTHER"}}"#];
    assert_eq!(chunks(Gemini, Gemini, &blocked), blocked);
    let sent = data(&chunks(Gemini, ChatCompletions, &blocked));
    assert_eq!(sent[0]["candidates"][0]["finishReason"], "SAFETY");
    assert_eq!(sent[0]["usageMetadata"], json!({}));
}

#[test]
fn usage_alone_closes_a_gemini_stream_only_as_its_last_chunk() {
    let usage = r#"{"usageMetadata":{"trafficType":"PROVISIONED_THROUGHPUT","totalTokenCount":3}}"#;
    assert_eq!(data(&chunks(Gemini, Gemini, &[usage]))[1]["candidates"][0]["finishReason"], "STOP");
    assert!(frame(Gemini, Gemini, &[usage, r#"{"candidates":[]}"#]).1.is_err());
    assert!(frame(Gemini, Gemini, &[r#"{"usageMetadata":{"totalTokenCount":3}}"#]).1.is_err());
}

#[test]
fn whole_replies_take_the_shape_that_the_host_translates() {
    let whole = |output, client, body: &'static str| {
        let framed = frame_whole(&output, Some(&client), false, body.into())?;
        Ok::<_, Error>(String::from_utf8(framed.into()).unwrap())
    };
    let message = r#"{"content":[{"type":"tool_use","input":{"z":1.50,"a":2}}]}"#;
    assert_eq!(whole(Anthropic, Anthropic, message).unwrap(), message);
    let transcript = whole(Anthropic, Gemini, message).unwrap();
    assert!(transcript.contains(r#""partial_json":"{\"z\":1.50,\"a\":2}""#), "{transcript}");
    assert_eq!(whole(Anthropic, Gemini, "data: {}\n\n").unwrap(), "data: {}\n\n");
    assert_eq!(whole(Anthropic, Gemini, "{}").unwrap_err().client_status(), 502);

    for (client, is_json) in [(ChatCompletions, true), (Responses, true), (Gemini, false)] {
        let framed = frame_whole(&Anthropic, Some(&client), true, message.into()).unwrap();
        assert_eq!(framed == message, is_json, "{client}");
    }

    for output in [ChatCompletions, Codex, Anthropic, Gemini] {
        let error = whole(output, Responses, r#"{"error":{"code":429}}"#).unwrap_err();
        assert_eq!(error.client_status(), 429);
    }

    assert_eq!(whole(Codex, Gemini, COMPLETED).unwrap(), COMPLETED);
    assert_eq!(
        whole(Codex, Gemini, r#"{"status":"incomplete"}"#).unwrap(),
        r#"{"type":"response.incomplete","response":{"status":"incomplete"}}"#
    );
    assert_eq!(whole(Codex, Gemini, r#"{"status":"failed"}"#).unwrap_err().client_status(), 502);
}
