//! Chat upstreams as public bug reports show them, through `examples/relay`, for every client.

use cliproxy_tests::*;
use serde_json::{Value, json};

use super::relay;
use crate::executors::Checks;

fn usage() -> Value {
    json!({"prompt_tokens": 3, "completion_tokens": 5, "total_tokens": 8})
}

fn call(id: &str, name: &str, arguments: &str) -> Value {
    json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}})
}

/// A chunk for each delta, or all of them as one message.
fn reply(request: &Received, deltas: &[Value], finish: Option<&str>) -> Answer {
    if request.json()["stream"] == true {
        let mut last = chat_chunk(json!({}), finish);
        last["usage"] = usage();
        let chunks = deltas.iter().map(|delta| chat_chunk(delta.clone(), None));
        return chunks.fold(Answer::sse(), Answer::data).data(last).data("[DONE]");
    }
    let mut message = json!({"role": "assistant"});
    for (key, value) in deltas.iter().flat_map(|delta| delta.as_object().unwrap()) {
        match &mut message[key] {
            Value::Array(calls) => calls.push(value[0].clone()),
            other => *other = value.clone(),
        }
    }
    let choice = json!({"index": 0, "message": message, "finish_reason": finish});
    Answer::json(200, json!({"object": "chat.completion", "choices": [choice], "usage": usage()}))
}

#[test]
fn every_client_gets_what_an_odd_upstream_meant() {
    let upstream = Upstream::saying("");
    let host = relay(Client::Chat, &upstream.url(), &["m"]);
    let mut checks = Checks::default();
    for (client, stream) in Client::each_way() {
        let name = |case| (case, client, stream);
        let ask = || client.ask(&host, "m", "hi").stream(stream).tools(&["f", "g"]).send();
        let ask_with = |deltas: Vec<Value>, finish| {
            upstream.answer_with(move |request| reply(request, &deltas, finish));
            ask()
        };

        let calls = [call("c0", "f", r#"{"a":1}"#), call("c1", "g", r#"{"b":2}"#)];
        let got = ask_with(calls.map(|call| json!({"tool_calls": [call]})).into(), Some("stop"));
        let calls = json!([["c0", "f", {"a": 1}], ["c1", "g", {"b": 2}]]);
        checks.has(name("calls with no index"), &got, json!({"calls": calls}));

        let deltas = vec![json!({"reasoning": "Hm."}), json!({"content": "Yes."})];
        let got = ask_with(deltas, Some("stop"));
        checks.has(name("`reasoning`"), &got, json!({"reasoning": "Hm.", "text": "Yes."}));

        let mut half = call("c0", "f", r#"{"a":"unfini"#);
        half["index"] = 0.into();
        let got = ask_with(vec![json!({"tool_calls": [half]})], Some("length"));
        let cut = ["length", "incomplete", "max_tokens", "MAX_TOKENS"][client as usize];
        checks.has(name("half a call"), &got, json!({"finish": cut}));

        let got = ask_with(vec![json!({"content": "Yes."})], None);
        checks.has(name("no finish reason"), &got, json!({"text": "Yes.", "usage": [3, 5]}));

        let error = json!({"error": {"message": "quota used up", "code": "rate_limit_exceeded"}});
        upstream.answer_with(move |_| Answer::json(200, error.clone()));
        let got = ask();
        checks.raised(name("an error with status 200"), &got, "quota used up");
        if !stream {
            checks.has(name("an error with status 200"), &got, json!({"status": 429}));
            continue;
        }

        let error = || json!({"object": "error", "message": "prompt too long", "code": 400});
        upstream.answer_with(move |_| Answer::sse().data(error()).data("[DONE]"));
        let got = ask();
        checks.raised(name("an error event"), &got, "prompt too long");
        checks.has(name("an error event"), &got, json!({"status": 400}));

        let half = || chat_chunk(json!({"content": "Half"}), None);
        upstream.answer_with(move |_| Answer::sse().data(half()).data(error()).data("[DONE]"));
        checks.raised(name("an error event after text"), &ask(), "prompt too long");
    }
}
