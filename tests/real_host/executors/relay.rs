//! `examples/relay`, in front of an upstream that behaves and one that does not.

use cliproxy_tests::*;
use serde_json::{Value, json};

use super::Checks;

fn text(piece: &str) -> Value {
    chat_chunk(json!({"role": "assistant", "content": piece}), None)
}

#[test]
fn the_relay_serves_every_client() {
    let upstream = Upstream::saying("one two three");
    let settings = format!("base_url: {}/v1/\napi_key: sk-relay\nmodels: [a, b]", upstream.url());
    let host = Host::builder().plugin(example("relay"), &settings).start();
    host.wait_for_model("b");
    let checks = &mut Checks::default();
    let mut each_way = |case: &str,
                        only_streams: bool,
                        check: &dyn Fn(&mut Checks, String, &Value)| {
        for (client, stream) in Client::each_way().filter(|&(_, stream)| stream || !only_streams) {
            let got = client.ask(&host, "b", "hi").stream(stream).tools(&["f", "g"]).send();
            check(checks, format!("{case}: {client:?}, stream {stream}"), &got);
        }
    };

    each_way("text", false, &|checks, name, got| {
        checks.has(name, got, json!({"text": "one two three", "usage": [3, 5]}));
        let sent = upstream.last();
        assert_eq!((&*sent.path, sent.bearer()), ("/v1/chat/completions", "sk-relay"));
        assert_eq!(sent.json()["model"], "b");
        assert_eq!(
            sent.json()["stream"] == true,
            sent.json()["stream_options"]["include_usage"] == true
        );
    });

    upstream.answer_with(|_| awkward_but_valid());
    each_way("awkward", false, &|checks, name, got| {
        let mut got = got.clone();
        got["calls"]
            .as_array_mut()
            .into_iter()
            .for_each(|calls| calls.sort_by_key(Value::to_string));
        let calls = json!([["c0", "f", {"a": 1}], ["c1", "g", {"b": 2}]]);
        checks.has(name, &got, json!({"text": "é!", "calls": calls, "usage": [3, 5]}));
    });

    for status in [401, 429] {
        let refusal = json!({"error": {"message": "upstream says no"}});
        upstream.answer_with(move |_| Answer::json(status, refusal.clone()));
        each_way("refusal", false, &|checks, name, got| {
            checks.has(&name, got, json!({"status": status}));
            checks.raised(name, got, "upstream says no");
        });
    }

    let failure = || json!({"error": {"message": "out of quota", "code": "rate_limit_exceeded"}});
    upstream.answer_with(move |_| Answer::sse().data(failure()));
    each_way("error first", false, &|checks, name, got| {
        checks.has(name, got, json!({"status": 429}))
    });
    upstream.answer_with(move |_| Answer::sse().data(text("Half")).data(failure()).data("[DONE]"));
    each_way("error later", false, &|checks, name, got| checks.raised(name, got, "out of quota"));
    upstream.answer_with(|_| Answer::sse().data(text("Half")));
    each_way("early end", false, &|checks, name, got| checks.raised(name, got, "cut off"));
    upstream.answer_with(|_| Answer::sse().data(text("Half")).cut());
    each_way("cut", false, &|checks, name, got| checks.raised(name, got, "upstream call failed"));

    // The upstream is silent, so only the host's cancellation can end the call.
    upstream.answer_with(|_| Answer::sse().data(text("Half")).hang());
    let abandoned = upstream.abandoned();
    assert_eq!(host.chat_stream("a", "hi").open().next().unwrap().chat_text(), "Half");
    wait_until("the upstream call to end", || upstream.abandoned() > abandoned);

    host.reload(|setup| setup.settings("relay", &settings.replace("[a, b]", "[c]")));
    upstream.answer_with(|request| Answer::chat(request, &["new"]));
    assert_eq!(host.chat("c", "hi").send().ok().chat_text(), "new");
    assert_ne!(host.chat("a", "hi").send().status, 200);
    assert!(!host.log().contains("sk-relay"));
}

/// CRLF, a comment, data over two lines, a character split across writes, interleaved calls, and
/// the last arguments, the finish reason and the usage in one chunk.
fn awkward_but_valid() -> Answer {
    let call = |index: u8, name: &str, arguments: &str| {
        let function = json!({"name": name, "arguments": arguments});
        json!({"index": index, "id": format!("c{index}"), "type": "function", "function": function})
    };
    let more = |index: u8, rest: &str| json!({"index": index, "function": {"arguments": rest}});
    let first =
        format!(": hello\r\n\r\ndata: {}\r\n\r\n", text("é")).replacen(',', ",\r\ndata: ", 1);
    let (start, rest) = first.as_bytes().split_at(first.find('é').unwrap() + 1);
    let mut last = chat_chunk(json!({"tool_calls": [more(1, "2}")]}), Some("tool_calls"));
    last["usage"] = json!({"prompt_tokens": 3, "completion_tokens": 5, "total_tokens": 8});
    Answer::sse()
        .raw(start)
        .pause(std::time::Duration::from_millis(10))
        .raw(rest)
        .data(chat_chunk(json!({"content": "!", "tool_calls": [call(0, "f", "{\"a\":")]}), None))
        .data(chat_chunk(json!({}), None))
        .data(chat_chunk(json!({"tool_calls": [call(1, "g", "{\"b\":")]}), None))
        .data(chat_chunk(json!({"tool_calls": [more(0, "1}")]}), None))
        .data(last)
        .data("[DONE]")
}
