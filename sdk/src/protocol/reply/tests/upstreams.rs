//! Upstreams as public bug reports show them.

use super::*;

fn events(data: &[Value]) -> Vec<Event> {
    let event = |data: &Value| data.as_str().map_or_else(|| data.clone().into(), Event::new);
    data.iter().map(event).collect()
}

pub(super) fn read(format: Format, data: &[Value]) -> Heard {
    heard_from(&format, &events(data)).unwrap()
}

pub(super) fn read_body(format: Format, body: &str) -> Result<Heard> {
    let mut heard = Heard::default();
    ReplyReader::read(&format, body.as_bytes(), |event| heard.hear(event)).map(|()| heard)
}

pub(super) fn passed(format: Format, data: &[Value]) -> Vec<Value> {
    let (mut passthrough, mut sent) = (Passthrough::new(&format).unwrap(), Vec::new());
    let mut sink = |_: &str, json: &str| {
        sent.push(json.parse()?);
        Ok(())
    };
    events(data).iter().for_each(|event| passthrough.event(event, &mut sink).unwrap());
    passthrough.finish(&mut sink).unwrap();
    sent
}

pub(super) fn delta(delta: Value) -> Value {
    json!({"choices": [{"delta": delta}]})
}

pub(super) fn finish(reason: &str) -> Value {
    json!({"choices": [{"delta": {}, "finish_reason": reason}]})
}

/// A piece of a call. An index of -1 is left out.
pub(super) fn piece(index: i8, id: &str, name: &str, arguments: impl Into<Value>) -> Value {
    let mut call = json!({"id": id, "function": {"name": name, "arguments": arguments.into()}});
    if index >= 0 {
        call["index"] = index.into();
    }
    delta(json!({"tool_calls": [call]}))
}

/// The calls as OpenAI's clients collect them: by index, joining every string.
pub(super) fn accumulated(chunks: &[Value]) -> Vec<[String; 3]> {
    let mut calls = Vec::<[String; 3]>::new();
    for piece in chunks.iter().map(|chunk| &chunk["choices"][0]["delta"]["tool_calls"][0]) {
        let Some(index) = piece.as_object().map(|_| piece["index"].as_u64().unwrap()) else {
            continue;
        };
        calls.resize(calls.len().max(index as usize + 1), Default::default());
        let strings = [&piece["id"], &piece["function"]["name"], &piece["function"]["arguments"]];
        for (joined, string) in calls[index as usize].iter_mut().zip(strings) {
            *joined += string.as_str().unwrap_or("");
        }
    }
    calls
}

#[test]
fn two_chat_calls_stay_two_however_they_are_labelled() {
    let (x, y, start, end) = (r#"{"x":1}"#, r#"{"y":2}"#, r#"{"x""#, ":1}");
    for (case, mut chunks) in [
        ("no index", vec![piece(-1, "a", "f", x), piece(-1, "b", "g", y)]),
        (
            "no index or id",
            vec![piece(-1, "", "f", start), piece(-1, "", "", end), piece(-1, "", "g", y)],
        ),
        ("one index", vec![piece(0, "a", "f", x), piece(0, "b", "g", y)]),
        (
            "one index, in turns",
            vec![piece(0, "a", "f", start), piece(0, "b", "g", y), piece(0, "a", "", end)],
        ),
        ("one id", vec![piece(0, "a", "f", x), piece(1, "a", "g", y)]),
        ("from 1", vec![piece(1, "a", "f", x), piece(2, "b", "g", y)]),
        (
            "an index a piece",
            vec![piece(0, "a", "f", start), piece(1, "", "", end), piece(2, "b", "g", y)],
        ),
        (
            "an id a piece",
            vec![piece(0, "a", "f", start), piece(0, "c", "", end), piece(1, "b", "g", y)],
        ),
        (
            "repeated labels",
            vec![piece(0, "a", "f", start), piece(0, "a", "f", end), piece(1, "b", "g", y)],
        ),
        (
            "repeated whole",
            vec![piece(0, "a", "f", x), piece(0, "a", "f", x), piece(1, "b", "g", y)],
        ),
        (
            "late name",
            vec![piece(0, "a", "", start), piece(0, "", "f", end), piece(1, "b", "g", y)],
        ),
        ("objects", vec![piece(0, "a", "f", json!({"x": 1})), piece(1, "b", "g", json!({"y": 2}))]),
    ] {
        chunks.push(finish("stop"));
        assert_eq!(read(ChatCompletions, &chunks).calls(), [("f", x), ("g", y)], "{case}");

        let sent = passed(ChatCompletions, &chunks);
        let calls = accumulated(&sent);
        assert_eq!(
            calls.iter().map(|call| &call[1..]).collect::<Vec<_>>(),
            [["f", x], ["g", y]],
            "{case}"
        );
        assert!(
            calls[0][0] != calls[1][0] && calls.iter().all(|call| !call[0].is_empty()),
            "{case}"
        );
        assert_eq!(sent.last().unwrap()["choices"][0]["finish_reason"], "tool_calls");
    }
}

#[test]
fn a_chat_call_may_open_with_a_placeholder_or_half_its_name() {
    for opening in [piece(0, "a", "get_time", "{}"), piece(0, "a", "get_", "")] {
        let rest = if opening.to_string().contains("time") { "" } else { "time" };
        let chunks = [opening, piece(0, "", rest, r#"{"x":1}"#), finish("tool_calls")];
        assert_eq!(read(ChatCompletions, &chunks).calls(), [("get_time", r#"{"x":1}"#)]);
    }
}

#[test]
fn chat_reasoning_is_read_once_under_any_name() {
    for fields in [
        json!({"reasoning": "Hm.", "content": "Hi"}),
        json!({"reasoning": "Hm.", "reasoning_content": "Hm.", "content": "Hi"}),
        json!({"reasoning": "Hm.", "reasoning_details": [{"text": "Hm."}], "content": "Hi"}),
        json!({"reasoning_details": [{"summary": "Hm."}], "content": "Hi"}),
        json!({"content": [{"thinking": [{"text": "Hm."}]}, {"type": "text", "text": "Hi"}]}),
    ] {
        let chunks = [delta(fields), finish("stop")];
        let heard = read(ChatCompletions, &chunks);
        assert_eq!((&*heard.reasoning, &*heard.text), ("Hm.", "Hi"));
        let sent = &passed(ChatCompletions, &chunks)[0]["choices"][0]["delta"];
        assert_eq!([&sent["reasoning_content"], &sent["content"]], ["Hm.", "Hi"]);
    }
}

#[test]
fn half_a_call_is_a_reply_cut_short() {
    for ending in [finish("length"), finish("tool_calls"), "[DONE]".into()] {
        let heard = read(ChatCompletions, &[piece(0, "a", "f", r#"{"x":"#), ending]);
        assert_eq!(heard.reason, Some(Length));
    }
}

#[test]
fn chat_usage_means_the_same_however_it_is_counted() {
    let details = json!({"reasoning_tokens": 3});
    for usage in [
        json!({"prompt_tokens": 10, "completion_tokens": 8, "prompt_cache_hit_tokens": 4}),
        json!({"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 18, "cached_tokens": 4}),
        json!({"prompt_tokens": 6, "completion_tokens": 8, "total_tokens": 18, "cache_read_input_tokens": 4}),
        json!({"prompt_tokens": 10.0, "completion_tokens": "8", "prompt_tokens_details": {"cached_tokens": 4}}),
    ] {
        let mut last = json!({"choices": [], "usage": usage});
        last["usage"]["completion_tokens_details"] = details.clone();
        let zeros = json!({"choices": null, "usage": {"prompt_tokens": 0}});
        let heard =
            read(ChatCompletions, &[delta(json!({"content": "Hi"})), last, zeros, "[DONE]".into()]);
        assert_eq!(
            heard.usage,
            Some(Usage::new(10, 8).with_cached(4).with_reasoning(3)),
            "{usage}"
        );
        assert_eq!((&*heard.text, heard.reason), ("Hi", Some(Stop)));
    }
}

#[test]
fn a_supplied_finish_chunk_repeats_the_usage() {
    let usage = json!({"choices": [], "usage": {"prompt_tokens": 3}});
    let sent = passed(ChatCompletions, &[delta(json!({"content": "Hi"})), usage, "[DONE]".into()]);
    assert_eq!(sent[2]["choices"][0]["finish_reason"], "stop");
    assert_eq!(sent[2]["usage"], sent[1]["usage"]);
}

#[test]
fn a_failure_under_status_200_is_an_error_in_every_format() {
    for (body, status) in [
        (r#"{"error":{"message":"why","code":"rate_limit_exceeded"}}"#, 429),
        ("data: {\"object\":\"error\",\"message\":\"why\",\"code\":400}\n\n", 400),
        ("event: error\ndata: why\n\n", 502),
        (r#"{"detail":"why"}"#, 502),
        (r#"[{"error":{"code":503,"message":"why"}}]"#, 503),
    ] {
        for format in FORMATS {
            let error = read_body(format, body).unwrap_err();
            assert!(error.client_status() == status && error.to_string().contains("why"), "{body}");
        }
    }
    for format in FORMATS {
        assert!(read_body(format, "<html>").unwrap_err().to_string().contains("is not in the"));
    }
}

#[test]
fn a_model_that_gave_up_is_no_complete_answer() {
    let malformed = json!({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]});
    for (format, chunk) in [(ChatCompletions, finish("error")), (Gemini, malformed)] {
        let chunks = [chunk];
        assert!(heard_from(&format, &events(&chunks)).unwrap_err().to_string().contains("gave up"));
        assert_eq!(passed(format, &chunks), chunks);
    }
}

#[test]
fn a_response_is_read_once_whichever_events_tell_of_it() {
    let message = json!({"type": "message", "content": [{"type": "output_text", "text": "Hi"}]});
    let call =
        json!({"type": "function_call", "call_id": "a", "name": "f", "arguments": "{\"x\":1}"});
    let event = |kind: &str, index: u8, key: &str, value: &Value| json!({"type": format!("response.{kind}"), "output_index": index, key: value});
    let deltas = [
        event("output_text.delta", 0, "delta", &json!("Hi")),
        event("output_item.added", 1, "item", &call),
        event("function_call_arguments.delta", 1, "delta", &json!("{\"x\"")),
    ];
    let items = [
        event("output_item.done", 0, "item", &message),
        event("output_item.done", 1, "item", &call),
    ];
    let closing = |output: Value| [event("completed", 0, "response", &json!({"output": output}))];
    let (full, empty) = (closing(json!([message, call])), closing(json!([])));
    for stream in [
        [&deltas[..], &items, &full].concat(),
        [&deltas[..], &items, &empty].concat(),
        [&deltas[..], &full].concat(),
        [&items[..], &empty].concat(),
        full.to_vec(),
    ] {
        let heard = read(Responses, &stream);
        assert_eq!((&*heard.text, heard.calls()), ("Hi", vec![("f", r#"{"x":1}"#)]), "{stream:?}");
    }
}

#[test]
fn a_messages_gateway_may_skip_deltas_and_stops() {
    let block = json!({"type": "tool_use", "id": "a", "name": "f", "input": {"x": 1}});
    let usage =
        json!({"input_tokens": 2, "cache_read_input_tokens": 5, "cache_creation_input_tokens": 3});
    let stream = [
        json!({"type": "message_start", "message": {"usage": usage}}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"},
               "usage": {"input_tokens": 0, "output_tokens": 4}}),
    ];
    let heard = read(Anthropic, &stream);
    assert_eq!(heard.calls(), [("f", r#"{"x":1}"#)]);
    assert_eq!(heard.usage, Some(Usage::new(10, 4).with_cached(5).with_cache_writes(3)));
    let sent = passed(Anthropic, &stream);
    assert_eq!([&sent[2]["delta"]["stop_reason"], &sent[3]["type"]], ["tool_use", "message_stop"]);
}

#[test]
fn a_gemini_stream_may_be_one_list() {
    let call = json!({"functionCall": {"name": "f"}});
    let usage = json!({"promptTokenCount": 9, "candidatesTokenCount": 2, "thoughtsTokenCount": 3});
    let list = json!([
        {"candidates": [{"content": {"parts": [{"text": "Hi"}, call, call]}}]},
        {"candidates": [{"finishReason": "STOP"}], "usageMetadata": usage},
    ]);
    let heard = read_body(Gemini, &format!("{list:#}")).unwrap();
    assert_eq!((&*heard.text, heard.calls()), ("Hi", vec![("f", "{}"); 2]));
    assert_eq!(heard.usage, Some(Usage::new(9, 5).with_reasoning(3)));
}
