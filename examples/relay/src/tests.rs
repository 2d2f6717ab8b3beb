use cliproxy_sdk::testing::*;

use super::Relay;

const SETTINGS: &str = "base_url: http://upstream.test/v1/\napi_key: sk-fake\nmodels: [a, b]";
const TEXT: &str = r#"{"choices":[{"delta":{"content":"hello"}}]}"#;
const END: &str = r#"{"choices":[{"delta":{},"finish_reason":"stop"}]}"#;

fn relay(upstream: TestReply) -> Harness {
    let host = Harness::new::<Relay>(SETTINGS);
    host.on_http("/v1/chat/completions", upstream);
    host
}

#[test]
fn it_relays_with_its_own_key() {
    let host = relay(TestReply::new(json!({"choices": [{"message": {"content": "hello"}}]})));
    assert_eq!(host.models().unwrap(), ["a", "b"]);
    let reply = host.execute(&TestRequest::chat("hi").model("b").bearer("client-key"));
    assert_eq!(reply.content(), "hello");

    let sent = &host.http_requests()[0];
    assert_eq!(sent.url(), "http://upstream.test/v1/chat/completions");
    assert_eq!(sent.header("authorization"), Some("Bearer sk-fake"));
    assert_eq!(sent.json()["model"], "b");
}

#[test]
fn it_asks_for_usage_only_for_clients_that_cannot() {
    let host = relay(TestReply::events([TEXT, END, "[DONE]"]));
    assert_eq!(host.execute(&TestRequest::chat("hi").stream()).chunks(), [TEXT, END]);
    assert_eq!(host.execute(&TestRequest::prompt("anthropic", "hi").stream()).content(), "hello");
    let sent = host.http_requests();
    let options: Vec<_> = sent.iter().map(|sent| sent.json()["stream_options"].take()).collect();
    assert_eq!(options, [Value::Null, json!({"include_usage": true})]);
}

#[test]
fn the_protocol_chooses_the_route_and_the_header() {
    for (protocol, path, header) in [
        ("responses", "responses", "authorization"),
        ("anthropic", "messages", "x-api-key"),
        ("gemini", "models/a:generateContent", "x-goog-api-key"),
    ] {
        let host = Harness::new::<Relay>(&format!("{SETTINGS}\nprotocol: {protocol}"));
        let reply = cliproxy_sdk::Writer::whole(&protocol.into(), "a", |out| out.text("hello"));
        host.on_http(path, TestReply::new(reply.unwrap().to_vec()));
        assert_eq!(host.execute(&TestRequest::chat("hi").model("a")).content(), "hello");
        let sent = &host.http_requests()[0];
        assert_eq!(sent.url(), format!("http://upstream.test/v1/{path}"));
        assert!(sent.header(header).unwrap().ends_with("sk-fake"));
    }
}

#[test]
fn a_refusal_keeps_its_status_and_retry_time() {
    let host = relay(TestReply::new("slow down").status(429).header("retry-after", "7"));
    for request in [TestRequest::chat("hi"), TestRequest::chat("hi").stream()] {
        let reply = host.execute(&request);
        assert_eq!((reply.status(), reply.error().unwrap().retry_after_seconds), (429, Some(7)));
    }
}

#[test]
fn an_upstream_that_stops_early_fails_the_stream() {
    for upstream in [TestReply::events([TEXT]), TestReply::events([TEXT]).cut()] {
        let host = relay(upstream);
        let reply = host.execute(&TestRequest::chat("hi").stream());
        assert_eq!(reply.content(), "hello");
        // Older hosts take only a message.
        let code = if host.manifest()["schema_version"] == 3 { "" } else { "stream_truncated" };
        assert_eq!(reply.error().unwrap().code, code);
    }
}

#[test]
fn a_client_that_leaves_ends_the_upstream_call() {
    let host = relay(TestReply::events([TEXT]).hang());
    let mut stream = host.open_stream(&TestRequest::chat("hi")).unwrap();
    assert_eq!(stream.next().unwrap().unwrap(), TEXT);
    assert_eq!(host.open_upstreams(), 1);
    drop(stream);
    host.wait_until(|host| host.open_upstreams() == 0);
}

#[test]
fn a_thinking_suffix_becomes_the_reasoning_effort() {
    let host = relay(TestReply::events([TEXT, END]));
    host.execute(&TestRequest::chat("hi").model("a(high)").stream());
    let sent = host.http_requests()[0].json();
    assert_eq!([&sent["model"], &sent["reasoning_effort"]], ["a", "high"]);
}

#[test]
fn a_stream_may_end_without_its_blank_line_or_its_finish_reason() {
    for ending in [format!("data: {END}\n"), "data: [DONE]\n\n".into()] {
        let host = relay(TestReply::chunks([format!("data: {TEXT}\n\n"), ending]));
        let reply = host.execute(&TestRequest::chat("hi").model("a").stream());
        assert_eq!((reply.error(), reply.content()), (None, "hello".into()));
        assert_eq!(reply.events().last().unwrap()["choices"][0]["finish_reason"], "stop");
    }
}
