//! What gateways do to a vendor's reply.

use super::upstreams::{accumulated, delta, finish, passed, piece, read, read_body};
use super::*;

#[test]
fn an_error_in_bare_json_ends_a_stream_wherever_it_is_split() {
    let text = json!({"candidates": [{"content": {"parts": [{"text": "Hi"}]}}]});
    let error = json!({"error": {"code": 503, "message": "overloaded"}});
    for body in [format!("data: {text}\r\n\r\n{error:#}\n"), format!(": wait\n\n{error}")] {
        for size in [1, 7, body.len()] {
            let mut reader = ReplyReader::new(&Gemini).unwrap();
            body.as_bytes().chunks(size).for_each(|it| reader.bytes(it, |_| Ok(())).unwrap());
            let error = reader.finish(|_| Ok(())).unwrap_err();
            assert!(error.client_status() == 503 && error.to_string().contains("overloaded"));
        }
    }
}

#[test]
fn a_whole_reply_may_have_a_byte_order_mark() {
    let body = "\u{feff}{\"choices\":[{\"message\":{\"content\":\"Hi\"}}]}";
    assert_eq!(read_body(ChatCompletions, body).unwrap().text, "Hi");
}

#[test]
fn a_character_that_is_cut_in_two_is_joined() {
    let text = |escaped| json!(format!(r#"{{"choices":[{{"delta":{{"content":"{escaped}"}}}}]}}"#));
    let pieces = [r"a\ud83d", r"\ude00\uD83D", "", r"\uDE00", r"\\ud83d"].map(text);
    let heard = read(ChatCompletions, &[&pieces[..], &[finish("stop")]].concat());
    assert_eq!(heard.text, r"a😀😀\ud83d");
}

#[test]
fn a_call_with_no_arguments_has_an_empty_object() {
    for end in [finish("tool_calls"), json!("[DONE]")] {
        let chunks = [delta(json!({})), piece(0, "a", "f", ""), piece(1, "b", "g", "null"), end];
        assert_eq!(read(ChatCompletions, &chunks).calls(), [("f", ""), ("g", "")]);
        let calls = accumulated(&passed(ChatCompletions, &chunks));
        assert_eq!(calls, [["a", "f", "{}"], ["b", "g", "{}"]]);
    }
    let call = json!({"id": "a", "function": {"name": "f", "arguments": ""}});
    let whole = json!({"choices": [{"message": {"tool_calls": [call]}}]});
    let sent = Passthrough::new(&ChatCompletions).unwrap().whole(whole.to_string()).unwrap();
    assert!(sent.contains(r#""arguments":"{}""#), "{sent}");
}

#[test]
fn a_call_under_two_output_indexes_is_one_call() {
    let call = json!({"type": "function_call", "call_id": "a", "name": "f", "arguments": "{}"});
    let stream = [
        json!({"type": "response.output_item.added", "output_index": 0, "item": call}),
        json!({"type": "response.output_item.done", "output_index": 1, "item": call}),
        json!({"type": "response.completed", "response": {"output": [call]}}),
    ];
    assert_eq!(read(Responses, &stream).calls(), [("f", "{}")]);
}

#[test]
fn a_paused_turn_is_not_a_complete_answer() {
    let heard = read_body(Anthropic, r#"{"content":[],"stop_reason":"pause_turn"}"#).unwrap();
    assert_eq!(heard.reason, Some(Length));
}
