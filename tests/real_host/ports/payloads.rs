//! Changes to requests and replies.

use super::*;

fn messages(stream: bool) -> Value {
    let messages = json!([{"role": "user", "content": "hi"}]);
    json!({"model": MOCK_MODEL, "max_tokens": 9, "stream": stream, "messages": messages})
}

#[test]
fn codex_service_tier_follows_its_setting() {
    let codex = Upstream::new(|_| codex_says("hi"));
    let host = Host::builder()
        .set("codex-api-key", &codex_key(&codex, &["gpt-5.5", "gpt-5.4"]))
        .plugin(example("codex-service-tier"), "fast: true")
        .start();
    let tier = |model| {
        host.wait_for_model(model);
        host.chat(model, "hi").send().ok();
        codex.last().json()["service_tier"].take()
    };
    assert_eq!([tier("gpt-5.5"), tier("gpt-5.4")], [json!("priority"), Value::Null]);
    host.reload(|setup| setup.settings("codex-service-tier", "fast: false"));
    assert_eq!(tier("gpt-5.5"), Value::Null);
}

#[test]
fn request_normalizer_renames_the_limit_after_translation() {
    let upstream = Upstream::saying("hi");
    let host = with(&upstream, "request-normalizer", "").start();
    host.post("/v1/messages", &messages(false)).send().ok();
    let sent = upstream.last().json();
    assert_eq!((&sent["max_completion_tokens"], sent.get("max_tokens")), (&json!(9), None));
}

#[test]
fn request_translator_spells_out_the_input() {
    let upstream = Upstream::new(|_| Answer::json(200, json!({"output": []})));
    let host = with(&upstream, "request-translator", "").start();
    host.post("/v1/responses/compact", &json!({"model": MOCK_MODEL, "input": "hi"})).send().ok();
    assert_eq!(upstream.last().json()["input"][0]["content"][0]["text"], "hi");
}

#[test]
fn response_normalizer_acts_on_both_sides_of_the_translation() {
    let upstream = Upstream::new(|request| {
        let said = json!({"role": "assistant", "reasoning": "pondering", "content": "hi"});
        if request.json()["stream"] == true {
            let mut chunk = chat_chunk(said, None);
            chunk["system_fingerprint"] = "fp-1".into();
            return Answer::sse()
                .data(chunk)
                .data(chat_chunk(json!({}), Some("stop")))
                .data("[DONE]");
        }
        let choices = json!([{"index": 0, "message": said, "finish_reason": "stop"}]);
        Answer::json(200, json!({"system_fingerprint": "fp-1", "choices": choices}))
    });
    let host = with(&upstream, "response-normalizer", "").start();
    for stream in [false, true] {
        let claude = host.post("/v1/messages", &messages(stream)).send().ok().body;
        assert!(claude.contains(r#""thinking":"pondering""#), "{claude}");
        let chat = host.post("/v1/chat/completions", &messages(stream)).send().ok().body;
        assert!(chat.contains("reasoning_content") && !chat.contains("fp-1"), "{chat}");
    }
}

#[test]
fn response_translator_makes_a_custom_format_readable() {
    let host = Host::builder()
        .plugin(fixture("plain-text"), "")
        .plugin(example("response-translator"), "")
        .start();
    assert_eq!(host.chat("plain", "one two").send().ok().chat_text(), "one two");
    assert_eq!(host.chat_stream("plain", "one two").send().ok().chat_text(), "one two");
}

#[test]
fn usage_logs_a_running_total() {
    let upstream = Upstream::new(|_| {
        let mut last = chat_chunk(json!({}), Some("stop"));
        last["usage"] = json!({"prompt_tokens": 5, "completion_tokens": 2, "total_tokens": 7});
        Answer::sse().data(last).data("[DONE]")
    });
    let host = with(&upstream, "usage", "").start();
    // The host loses some records.
    wait_until("two records", || {
        host.chat_stream(MOCK_MODEL, "hi").send().ok();
        host.log().contains("mock-upstream-model used 7 tokens, 14 so far")
    });
}

#[test]
fn thinking_registers() {
    let host = Host::builder().plugin(example("thinking"), "").start();
    assert_eq!(host.plugin("thinking")["registered"], true);
}
