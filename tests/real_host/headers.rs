//! Headers, from the client to the upstream and back.

use cliproxy_tests::*;
use serde_json::json;

#[test]
fn each_step_adds_a_value_and_loses_none() {
    let upstream = Upstream::new(|_| {
        Answer::json(200, json!({})).header("x-steps", "up").append_header("x-steps", "stream")
    });
    let host = Host::builder().plugin(fixture("headers"), "").start();
    let ask = |stream| {
        host.post("/v1/chat/completions", &chat_request("steps", "hi", stream))
            .header("x-upstream", &upstream.url())
            .header("x-steps", "a, b")
            .append_header("x-steps", "c")
    };
    for call in [ask(false), ask(true), ask(false).header("x-own", "1")] {
        let reply = call.send().ok();
        assert_eq!(upstream.last().header_values("x-steps"), ["a", "b", "c", "request", "call"]);
        assert_eq!(reply.header_values("x-steps"), ["up", "stream", "executor", "reply"]);
    }

    ask(false).header("x-do", "replace").send().ok();
    assert_eq!(upstream.last().header_values("x-steps"), ["new", "request", "call"]);
    ask(false).header("x-do", "remove").send().ok();
    assert_eq!(upstream.last().header_values("x-steps"), ["request", "call"]);
    if host_schema() >= 2 {
        let refusal = ask(false).header("x-do", "refuse").send();
        assert_eq!(refusal.header_values("x-steps"), ["no", "request"]);
    }
}

#[test]
fn an_upstreams_headers_reach_the_client_if_the_operator_asks_for_that() {
    let upstream = Upstream::new(|request| {
        let answer = Answer::chat(request, &["hello"]).header("x-request-id", "req-7");
        answer.header("set-cookie", "session=1").header("x-caller", "sk-relay")
    });
    let settings = format!("base_url: {}/v1/\napi_key: sk-relay\nmodels: [a]", upstream.url());
    for (setting, id) in [("false", None), ("true", Some("req-7"))] {
        let setup = Host::builder().plugin(example("relay"), &settings);
        let host = setup.set("passthrough-headers", setting).start();
        host.wait_for_model("a");
        let message = json!([{"role": "user", "content": "hi"}]);
        for path in ["/v1/chat/completions", "/v1/messages"] {
            for (stream, kind) in [(false, "application/json"), (true, "text/event-stream")] {
                let body = json!({"model": "a", "messages": message, "stream": stream});
                let reply = host.post(path, &body).send().ok();
                let headers = ["x-request-id", "set-cookie", "x-caller"];
                assert_eq!(headers.map(|name| reply.header(name)), [id, None, None], "{path}");
                assert!(reply.header("content-type").unwrap().starts_with(kind), "{path}");
            }
        }
    }
}
