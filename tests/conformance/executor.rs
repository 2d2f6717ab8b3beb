//! `#[executor]`: what the host is told, and how a stream starts and ends.

use cliproxy_sdk::{ForwardedRequest, prelude::*, testing::*};

#[executor(input = "chat-completions", output = ["chat-completions", "gemini"], models = ["m"], scope = "oauth")]
#[plugin(export = false, provider = "acme")]
struct Silent;

impl Executor for Silent {}

#[executor(input = "chat-completions", output = ["chat-completions", "gemini"])]
#[plugin(export = false)]
struct Scripted;

impl Executor for Scripted {
    fn execute_stream(
        &self,
        _: &Context,
        request: &ExecuteRequest,
        out: &mut Stream,
    ) -> Result<()> {
        out.set_header("x-early", "yes")?;
        match request.model() {
            "raw" => return out.send_raw("as it is"),
            "mute" => return Ok(()),
            "panic early" => panic!("private"),
            _ => out.send(json!({"choices": [{"delta": {"content": "a"}}]}))?,
        }
        match request.model() {
            "late header" => out.set_header("x-late", "yes"),
            _ => panic!("private"),
        }
    }

    fn count_tokens(&self, _: &Context, _: &ExecuteRequest) -> Result<u64> {
        Ok(42)
    }

    fn http_request(&self, cx: &Context, request: &ForwardedRequest) -> Result<Response> {
        request.to_http(cx)?.send()
    }
}

fn stream(host: &Harness, model: &str) -> Outcome {
    host.execute(&TestRequest::chat("hi").model(model).stream())
}

#[test]
fn a_method_that_is_left_out_answers_501() {
    let (host, request) = (Harness::new::<Silent>(""), TestRequest::chat("hi"));
    for reply in [host.execute(&request), stream(&host, "m"), host.http_request(&request)] {
        assert_eq!(reply.status(), 501);
        assert!(reply.text().contains("is not implemented"), "{reply:?}");
    }
}

#[test]
fn the_oauth_scope_offers_models_only_with_a_credential() {
    let host = Harness::new::<Silent>("");
    assert_eq!(host.manifest()["capabilities"]["executor_model_scope"], "oauth");
    assert!(!host.declares("model_router") && host.models().unwrap().is_empty());
    let credential = TestCredential::new("a.json", json!({"type": "acme"}));
    assert_eq!(host.models_for(&credential).unwrap(), ["m"]);
}

#[test]
fn raw_chunks_and_early_headers_go_out_as_they_are() {
    let reply = stream(&Harness::new::<Scripted>(""), "raw");
    assert_eq!((reply.header("x-early"), reply.error()), (Some("yes"), None));
    assert_eq!(reply.chunks(), ["as it is"]);
}

#[test]
fn a_failure_has_a_status_until_the_first_chunk_and_its_detail_goes_to_the_log() {
    let host = Harness::new::<Scripted>("");
    for (model, status, chunks) in
        [("mute", 502, 0), ("panic early", 500, 0), ("panic late", 200, 1), ("late header", 200, 1)]
    {
        let reply = stream(&host, model);
        assert_eq!((reply.status(), reply.chunks().len()), (status, chunks), "{model}");
        assert!(!reply.error().unwrap().message.contains("private"));
    }
    assert!(host.logged("panicked: private") && host.logged("after the first chunk"));
}

#[test]
fn a_count_is_refused_only_where_the_host_cannot_translate_it() {
    let count = |schema, client| {
        let host = Harness::plugin::<Scripted>().schema(schema).start().unwrap();
        host.count_tokens(&TestRequest::prompt(client, "hi"))
    };
    assert_eq!(count(3, Format::Gemini).json(), json!({"totalTokens": 42}));
    assert!(count(3, Format::Anthropic).text().contains("needs the output `anthropic`"));
    assert_eq!(count(11, Format::Anthropic).json(), json!({"input_tokens": 42}));
}

#[test]
fn a_forwarded_request_keeps_the_upstreams_status() {
    let host = Harness::new::<Scripted>("");
    host.on_http("/teapot", TestReply::new("short").status(418));
    let request = TestRequest::post("http://upstream.test/teapot", json!(["tea"]));
    let reply = host.http_request(&request.header("x-cup", "large"));
    assert_eq!((reply.status(), reply.text()), (418, "short".into()));
    let sent = &host.http_requests()[0];
    assert_eq!((sent.method(), sent.header("x-cup")), ("POST", Some("large")));
    assert_eq!(sent.json(), json!(["tea"]));
}
