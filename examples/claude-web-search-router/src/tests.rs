use cliproxy_sdk::testing::*;

use super::*;

const TAVILY: &str = "tavily_api_keys: [key-1, ' ', key-2]";

fn request(tools: Value, prompt: &str) -> TestRequest {
    let messages = json!([{"role": "user", "content": prompt}]);
    TestRequest::new("anthropic", json!({"model": "claude", "tools": tools, "messages": messages}))
}

fn search() -> TestRequest {
    let tool = json!({"type": "web_search_20250305", "name": "web_search", "max_uses": 8});
    request(json!([tool]), "Perform a web search for the query: 北京 <weather> ")
}

fn found() -> TestReply {
    let hits = json!([{"title": "A", "url": "https://a.test/1", "content": "one"}, {"url": "https://b.test/2"}]);
    TestReply::new(json!({"answer": null, "results": hits}))
}

#[test]
fn only_searches_that_something_can_answer_are_taken() {
    let route = |config, request: &TestRequest| Harness::new::<WebSearch>(config).route(request);
    assert_eq!(route("", &search()), Routed::Pass);
    assert_eq!(route("", &search().providers(["antigravity"])), Routed::Pass);
    assert_eq!(route("", &search().providers(["xai"])), Routed::Own);
    assert_eq!(route("route: codex_web_search", &search().providers(["xai"])), Routed::Pass);
    assert_eq!(route(TAVILY, &search()), Routed::Own);
    assert_eq!(route(TAVILY, &TestRequest::prompt("anthropic", "hi")), Routed::Pass);
    assert_eq!(route(TAVILY, &search().field("SourceFormat", "openai")), Routed::Pass);
    let config = "route: default_provider\ndefault_provider: Claude\ndefault_provider_model: m";
    let provider = Routed::Provider { name: "claude".into(), model: "m".into() };
    assert_eq!(route(config, &search().providers(["claude"])), provider);
}

#[test]
fn settings_are_read_as_the_go_plugin_reads_them() {
    for settings in ["route: ''", "route: Fallback", "tavily_api_keys:\n  -\n  - ''"] {
        let routed = Harness::new::<WebSearch>(settings).route(&search().providers(["xai"]));
        assert_eq!(routed, Routed::Own, "{settings}");
    }
}

#[test]
fn other_tools_need_the_setting_and_claude_codes_wording() {
    let tools = json!([{"type": "web_search_20260209"}, {"name": "Bash"}]);
    let worded = request(tools.clone(), "perform a web search for the query: x");
    let host = Harness::new::<WebSearch>(TAVILY);
    assert_eq!(host.route(&worded), Routed::Pass);
    host.configure(&format!("{TAVILY}\nrequire_web_search_only: false")).unwrap();
    assert_eq!(host.route(&worded), Routed::Own);
    assert_eq!(host.route(&request(tools, "hello")), Routed::Pass);
}

#[test]
fn tavily_answers_whole_and_streamed_with_its_keys_in_turn() {
    let host = Harness::new::<WebSearch>(&format!("route: tavily\n{TAVILY}"));
    host.on_http("api.tavily.com", found());
    let (whole, streamed) = (host.execute(&search()), host.execute(&search().stream()));
    assert_eq!(whole.content(), "A\nhttps://a.test/1\none\n\nhttps://b.test/2\n");
    assert_eq!(whole.json()["content"][1]["content"][1]["title"], "b.test");
    assert_eq!((streamed.content(), streamed.error()), (whole.content(), None));
    let sent: Vec<_> = host.http_requests().iter().map(Sent::json).collect();
    assert_eq!([&sent[0]["api_key"], &sent[1]["api_key"]], ["key-1", "key-2"]);
    assert_eq!((&sent[0]["query"], &sent[0]["max_results"]), (&json!("北京 <weather>"), &json!(8)));
}

#[test]
fn an_overloaded_backend_moves_back_on_old_and_new_hosts() {
    for schema in [3, 11] {
        let host = Harness::plugin::<WebSearch>().schema(schema).start().unwrap();
        host.on_model("gpt-5.4-mini", TestReply::new("status 429").status(429));
        host.on_model("grok", TestReply::new(json!({"content": [{"text": "found"}]})));
        assert_eq!(
            [host.execute(&search()).content(), host.execute(&search()).content()],
            ["found"; 2]
        );
        let sent = host.model_requests();
        assert_eq!(
            sent.iter().map(Sent::model).collect::<Vec<_>>(),
            ["gpt-5.4-mini", "grok-4.3", "grok-4.3"]
        );
    }
}

#[test]
fn a_stream_falls_back_only_before_its_first_event() {
    let host = Harness::new::<WebSearch>(TAVILY);
    host.on_model("gpt", TestReply::events([json!({"type": "response.created"})]));
    host.on_model(
        "grok",
        TestReply::events([json!({"type": "message_start", "message": {}})]).cut(),
    );
    let reply = host.execute(&search().stream());
    assert_eq!(reply.events()[0]["type"], "message_start");
    assert!(reply.error().is_some() && host.http_requests().is_empty(), "{reply:?}");
    assert_eq!(host.open_upstreams(), 0);
}

#[test]
fn tavilys_refusal_does_not_show_the_key() {
    let host = Harness::new::<WebSearch>(&format!("route: tavily\n{TAVILY}"));
    host.on_http("tavily", TestReply::new("bad key key-1").status(401));
    assert_eq!(host.execute(&search()).text(), "Tavily answered 401 Unauthorized");
    assert!(!host.logged("key-1"));
}
