//! `Writer::relay`, and the formats that an executor declares.

use cliproxy_sdk::{prelude::*, testing::*};

const KEY: &str = "sk-upstream-secret";

/// The model's name is the upstream's format.
#[executor]
#[plugin(export = false)]
struct Relay;

fn post<'a>(cx: &'a Context, request: &ExecuteRequest) -> cliproxy_sdk::HttpRequest<'a> {
    let format = Format::from(request.model());
    let url = request.upstream_url(&format, "http://upstream.test/v1");
    cx.http().post(url).api_key(&format, &Secret::from(KEY))
}

impl Executor for Relay {
    fn reply(&self, cx: &Context, request: &ExecuteRequest, out: &mut Writer) -> Result<()> {
        out.relay(request, request.model().into(), post(cx, request))
    }

    fn count_tokens(&self, cx: &Context, request: &ExecuteRequest) -> Result<u64> {
        request.count_upstream(request.model().into(), post(cx, request))
    }
}

const FORMATS: [&str; 4] = ["chat-completions", "responses", "anthropic", "gemini"];

fn relay(upstream: TestReply) -> Harness {
    let host = Harness::new::<Relay>("");
    host.on_http("/v1/", upstream);
    host
}

fn each_way(upstream: &str) -> impl Iterator<Item = TestRequest> {
    let requests = FORMATS.map(|client| TestRequest::prompt(client, "hi").model(upstream));
    requests.into_iter().flat_map(|request| [request.clone(), request.stream()])
}

fn calling(name: &str, arguments: Value) -> TestReply {
    let call = json!({"id": "c", "function": {"name": name, "arguments": arguments.to_string()}});
    TestReply::new(json!({"choices": [{"message": {"tool_calls": [call]}}]}))
}

#[test]
fn a_client_gets_what_it_asked_for_whether_or_not_the_upstream_streams() {
    for upstream in FORMATS {
        let (format, mut events) = (Format::from(upstream), Vec::new());
        let send = |event: cliproxy_sdk::Event| {
            events.push(event.data().to_owned());
            Ok(())
        };
        Writer::stream(&format, "m", send, |out| out.text("hello")).unwrap();
        let whole = Writer::whole(&format, "m", |out| out.text("hello")).unwrap();
        for reply in [TestReply::events(events), TestReply::new(whole.to_vec())] {
            let host = relay(reply);
            for request in each_way(upstream) {
                let outcome = host.execute(&request);
                assert_eq!((outcome.error(), &*outcome.content()), (None, "hello"), "{request:?}");
            }
        }
    }
}

#[test]
fn the_same_format_keeps_its_bytes_and_the_clients_betas() {
    let message = r#"{"content":[{"type":"new", "x":1.50}],"stop_reason":"pause_turn"}"#;
    let host = relay(TestReply::new(message));
    let body = json!({"model": "anthropic", "max_tokens": 9, "messages": [], "new": true});
    let request = TestRequest::new("anthropic", body).model("anthropic");
    let request = request.header("anthropic-beta", "b").append_header("anthropic-beta", "c");
    assert_eq!(host.execute(&request).text(), message);
    let sent = &host.http_requests()[0];
    assert_eq!(sent.json()["new"], true);
    let headers =
        ["x-api-key", "anthropic-version", "anthropic-beta"].map(|name| sent.header(name));
    assert_eq!(headers, [KEY, "2023-06-01", "b"].map(Some));
    assert_eq!(sent.header_values("anthropic-beta"), ["b", "c"]);
}

#[test]
fn the_events_of_one_read_share_a_chunk_and_the_last_ends_the_call() {
    let text = r#"data: {"choices":[{"delta":{"content":"a"}}]}"#;
    let reads = [format!("{text}\n\n{text}\n\n"), "data: [DONE]\n\n".into()];
    let host = relay(TestReply::chunks(reads).hang());
    let reply = host.execute(&TestRequest::prompt("anthropic", "hi").model("openai").stream());
    assert_eq!((reply.error(), &*reply.content(), reply.chunks().len()), (None, "aa", 3));
}

#[test]
fn bare_events_share_a_chunk_only_where_the_host_writes_it_out_unread() {
    let text = r#"data: {"choices":[{"delta":{"content":"a"},"finish_reason":"stop"}]}"#;
    let upstream = TestReply::chunks([format!("{text}\n\n").repeat(3)]);
    let chat = || TestRequest::chat("hi").model("openai").stream();
    for (schema, request, chunks) in [
        (3, chat(), 2),
        (6, chat(), 3),
        (3, chat().metadata("request_path", "/v1/completions"), 3),
        (3, chat().nested(), 3),
    ] {
        let host = Harness::plugin::<Relay>().schema(schema).start().unwrap();
        host.on_http("/v1/", upstream.clone());
        let reply = host.execute(&request);
        assert_eq!((&*reply.content(), reply.chunks().len()), ("aaa", chunks), "{request:?}");
    }
}

#[test]
fn a_call_gets_a_new_id_only_if_an_earlier_turn_has_its_own() {
    let host = relay(calling("f", json!({})));
    for (earlier, is_kept) in [("b", true), ("c", false)] {
        let call = json!({"type": "tool_use", "id": earlier, "name": "f", "input": {}});
        let result = json!({"type": "tool_result", "tool_use_id": earlier});
        let messages = json!([{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]);
        let request = TestRequest::new("anthropic", json!({"messages": messages})).model("openai");
        let reply = host.execute(&request).json();
        assert_eq!(reply["content"][0]["id"].as_str().unwrap() == "c", is_kept, "{reply}");
    }
}

#[test]
fn choices_that_a_client_asked_for_are_not_run_together() {
    let choice = |index, text| json!({"index": index, "message": {"content": text}});
    let host = relay(TestReply::new(json!({"choices": [choice(0, "a"), choice(1, "b")]})));
    let chat = json!({"messages": [], "n": 2});
    assert_eq!(
        host.execute(&TestRequest::new("openai", chat).model("openai").stream()).content(),
        "a"
    );
    assert_eq!(
        host.execute(&TestRequest::prompt("anthropic", "hi").model("openai")).content(),
        "ab"
    );
}

#[test]
fn an_error_is_in_the_clients_format_and_has_no_key() {
    let error = json!({"error": {"message": format!("bad key {KEY}"), "code": "invalid_api_key"}});
    for upstream in [
        TestReply::new(error.clone()).status(401),
        TestReply::new(error.clone()),
        TestReply::events([error]),
        TestReply::new(json!({"code": 401, "msg": format!("bad key {KEY}")})),
    ] {
        let host = relay(upstream);
        for reply in each_way("chat-completions").map(|request| host.execute(&request)) {
            assert_eq!(reply.status(), 401, "{reply:?}");
            assert_eq!(reply.json()["error"]["message"], "bad key [redacted]");
        }
        let gemini = host.execute(&TestRequest::prompt("gemini", "hi").model("chat-completions"));
        assert_eq!(gemini.json()["error"]["status"], "UNAUTHENTICATED");
    }
}

#[test]
fn codex_gets_its_own_kinds_of_call() {
    let tools = json!([
        {"type": "custom", "name": "apply_patch"},
        {"type": "namespace", "name": "mcp", "tools": [{"type": "function", "name": "read"}]},
    ]);
    let request = TestRequest::new("responses", json!({"input": "hi", "tools": tools}));
    let item = |upstream| {
        let events = relay(upstream).execute(&request.clone().model("openai").stream()).events();
        events.into_iter().find(|it| it["type"] == "response.output_item.done").unwrap()["item"]
            .take()
    };
    let custom = item(calling("apply_patch", json!({"input": "*** Begin"})));
    assert_eq!([&custom["type"], &custom["input"]], ["custom_tool_call", "*** Begin"]);
    let grouped = item(calling("mcp__read", json!({})));
    assert_eq!([&grouped["namespace"], &grouped["name"]], ["mcp", "read"]);
}

#[test]
fn reasoning_returns_once_whether_or_not_a_gemini_client_keeps_its_thoughts() {
    let call = json!({"id": "c", "function": {"name": "f", "arguments": "{}"}});
    let message = json!({"reasoning_content": "Hm.", "tool_calls": [call]});
    let host = relay(TestReply::new(json!({"choices": [{"message": message}]})));
    let ask = |contents: Value| {
        host.execute(&TestRequest::new("gemini", json!({"contents": contents})).model("openai"))
    };
    let question = json!({"role": "user", "parts": [{"text": "hi"}]});
    let reply = ask(json!([question])).json();
    let parts = reply["candidates"][0]["content"]["parts"].as_array().unwrap();
    for kept in [&parts[..], &parts[1..]] {
        let result = json!({"functionResponse": {"name": "f", "response": {}}});
        ask(
            json!([question, {"role": "model", "parts": kept}, {"role": "user", "parts": [result]}]),
        );
        let sent = host.http_requests().pop().unwrap().json()["messages"][1].take();
        assert_eq!(sent["reasoning_content"], "Hm.");
        assert_eq!(sent["tool_calls"][0].get("extra_content"), None);
    }
}

#[test]
fn a_compaction_item_holds_the_summary_for_the_next_turn() {
    let message = json!({"reasoning_content": "Hm.", "content": "We chose tabs."});
    let host = relay(TestReply::new(json!({"choices": [{"message": message}]})));
    let ask = |input: Value| {
        host.execute(&TestRequest::new("responses", json!({"input": input})).model("openai")).json()
    };
    let reply = ask(json!([{"role": "user", "content": "hi"}, {"type": "compaction_trigger"}]));
    let [item] = &reply["output"].as_array().unwrap()[..] else { panic!("{reply}") };
    assert_eq!(item["type"], "compaction");
    ask(json!([item, {"role": "user", "content": "go on"}]));
    assert!(host.http_requests()[1].json().to_string().contains("We chose tabs."));
}

#[test]
fn a_count_is_the_upstreams_or_else_the_estimate() {
    let count = |upstream: &str, reply: TestReply| {
        let host = relay(reply);
        let request = TestRequest::prompt("anthropic", &"word ".repeat(80)).model(upstream);
        let tokens = host.count_tokens(&request).json()["input_tokens"].as_u64().unwrap();
        (tokens, host.http_requests().first().map(|sent| sent.url().to_owned()))
    };
    let (tokens, url) = count("gemini", TestReply::new(json!({"totalTokens": 7})));
    assert_eq!((tokens, &*url.unwrap()), (7, "http://upstream.test/v1/models/gemini:countTokens"));
    assert!(matches!(count("responses", TestReply::new("").status(404)), (100..120, Some(_))));
    assert!(matches!(count("chat-completions", TestReply::new("")), (100..120, None)));
}

#[test]
fn a_calling_plugin_gets_its_exit_protocol_framed_as_its_own() {
    let host = relay(TestReply::new(json!({"choices": [{"message": {"content": "hello"}}]})));
    let request = TestRequest::chat("hi").model("openai").nested().field("Format", "claude");
    assert_eq!(host.execute(&request).json()["content"][0]["text"], "hello");
    assert!(host.execute(&request.stream()).text().starts_with("event: message_start\n"));
}

#[executor(input = "chat-completions", output = "responses")]
#[plugin(export = false)]
struct SaysItsFormat;

impl Executor for SaysItsFormat {
    fn reply(&self, _: &Context, request: &ExecuteRequest, out: &mut Writer) -> Result<()> {
        out.text(request.output_format().name())
    }
}

#[test]
fn responses_output_is_also_codex_to_the_host_alone() {
    let host = Harness::new::<SaysItsFormat>("");
    let declared =
        |host: &Harness| host.manifest()["capabilities"]["executor_output_formats"].take();
    assert_eq!(declared(&host), json!(["codex", "responses"]));
    assert_eq!(declared(&Harness::new::<Relay>("")), json!(FORMATS));
    for request in each_way("m") {
        assert_eq!(host.execute(&request).content(), "responses");
    }
    assert_eq!(host.execute(&TestRequest::chat("hi")).json()["type"], "response.completed");
}

#[executor(input = "anthropic", output = "anthropic")]
#[plugin(export = false)]
struct Messages;

impl Executor for Messages {
    fn reply(&self, _: &Context, _: &ExecuteRequest, out: &mut Writer) -> Result<()> {
        out.usage(Usage::new(11, 7));
        out.text("hello")
    }
}

#[test]
fn a_newer_host_gets_a_whole_message_that_it_can_count() {
    let body = |schema| {
        let host = Harness::plugin::<Messages>().schema(schema).start().unwrap();
        host.execute(&TestRequest::chat("hi"))
    };
    assert_eq!(body(11).json()["usage"]["input_tokens"], 11);
    assert!(body(3).text().starts_with("data: "));
}
