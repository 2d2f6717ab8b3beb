//! A header with several values, from the client to the upstream and back.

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
