use cliproxy_sdk::testing::*;

use super::*;

fn post(host: &Harness, body: Value) -> Outcome {
    host.manage(&TestRequest::post("/plugins/host-model-callback/run", body))
}

#[test]
fn a_prompt_becomes_a_chat_request() {
    let host = Harness::new::<ModelCaller>("");
    host.on_model("gpt-5.5", TestReply::new(json!({"id": "r-1"})));
    let run = json!({"prompt": "hi", "exit_protocol": "anthropic", "headers": {"x-a": ["1"]}});
    assert_eq!(post(&host, run).json()["body"]["id"], "r-1");
    let sent = &host.model_requests()[0];
    assert_eq!(sent.json()["messages"][0]["content"], "hi");
    assert_eq!((&sent.wire()["exit_protocol"], sent.header("x-a")), (&json!("claude"), Some("1")));
}

#[test]
fn a_cut_stream_keeps_its_chunks_and_is_closed() {
    let host = Harness::new::<ModelCaller>("");
    host.on_model("m", TestReply::chunks(["a", "b"]).cut());
    let reply = post(&host, json!({"model": "m", "mode": "streaming"})).json();
    assert_eq!(reply["chunks"], json!(["a", "b"]));
    assert!(reply["error"].as_str().unwrap().contains("unexpected EOF"));
    assert_eq!(host.open_upstreams(), 0);
}

#[test]
fn an_unknown_model_is_named() {
    // Hosts before v8 give no status with a failed call.
    for (schema, status) in [(3, 502), (11, 400)] {
        let host = Harness::plugin::<ModelCaller>().schema(schema).start().unwrap();
        let reply = post(&host, json!({"model": "nope"}));
        assert!(reply.status() == status && reply.text().contains("model nope"), "{reply:?}");
    }
}
