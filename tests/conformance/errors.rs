//! Errors and shutdown on each generation of host, and what v8 does around an executor.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::mpsc;

use cliproxy_sdk::{
    CredentialRequest, ModelList, ModelProvider, ThinkingSupport, UsageObserver, UsageRecord,
    model_provider, prelude::*, sync::Mutex, testing::*, usage_observer,
};

#[executor(input = "chat-completions", output = "chat-completions", models = Self::models)]
#[plugin(export = false, provider = "acme")]
struct Acme;

impl Acme {
    fn models(&self) -> [Model; 3] {
        let mut plain = Model::from("never-thinks");
        plain.user_defined = false;
        [
            "by-id".into(),
            Model::from("leveled").with_thinking(ThinkingSupport::levels(["high"])),
            plain,
        ]
    }
}

impl Executor for Acme {
    fn reply(&self, cx: &Context, request: &ExecuteRequest, out: &mut Writer) -> Result<()> {
        match &*request.conversation()?.last_user_text() {
            "panic" => panic!("told to"),
            "late panic" => out.text("Half").map(|()| panic!("told to")),
            "overloaded" => Err(Error::new(StatusCode::SERVICE_UNAVAILABLE, "overloaded")),
            "anyhow" => {
                let failed: anyhow::Result<()> = Err(anyhow::anyhow!("inner").context("outer"));
                failed.context("asking")
            }
            "public" => Err::<(), _>(Error::new(StatusCode::CONFLICT, "taken")).context("booking"),
            "endless" => loop {
                out.text("more").inspect_err(|error| log::info!("ended as {:?}", error.kind()))?;
            },
            "model" => {
                let call = cx.models().request("inner", Format::ChatCompletions, "{}");
                let error = match request.is_stream() {
                    true => call.stream().err(),
                    false => call.send().err(),
                };
                error.iter().try_for_each(|error| out.text(format!("{:?}: {error}", error.kind())))
            }
            _ => out.text(request.body().json::<Value>()?["reasoning_effort"].to_string()),
        }
    }
}

#[executor(input = "chat-completions", output = "chat-completions")]
#[model_provider]
#[plugin(export = false, provider = "acme")]
struct Silent;

impl Executor for Silent {}

impl ModelProvider for Silent {
    fn credential_models(&self, _: &Context, _: &CredentialRequest) -> Result<ModelList> {
        Err(Error::new(StatusCode::UNAUTHORIZED, "the key has expired"))
    }
}

fn on<P: cliproxy_sdk::Plugin>(schema: u32) -> Harness {
    Harness::plugin::<P>().schema(schema).start().unwrap()
}

fn with_credential(prompt: &str) -> TestRequest {
    TestRequest::chat(prompt).credential(TestCredential::new("a.json", json!({"type": "acme"})))
}

#[test]
fn only_the_credentials_own_failures_cool_it_down() {
    for schema in [1, 3, 8, 11] {
        let host = on::<Acme>(schema);
        for (prompt, cools) in [("panic", false), ("late panic", false), ("overloaded", true)] {
            for request in [with_credential(prompt), with_credential(prompt).stream()] {
                let outcome = host.execute(&request);
                assert!(outcome.error().is_some());
                assert_eq!(outcome.cools_credential(), cools, "{prompt} at {schema}: {outcome:?}");
            }
        }
        let malformed = host.execute(&with_credential("hi").field("Payload", 7));
        assert!(malformed.status() == 500 && !malformed.cools_credential(), "{malformed:?}");
        let missing = on::<Silent>(schema).execute(&with_credential("hi"));
        assert!(missing.status() == 501 && !missing.cools_credential(), "{missing:?}");
    }
}

#[test]
fn context_is_for_the_log_and_not_for_the_client() {
    let host = Harness::new::<Acme>("");
    assert!(host.execute(&TestRequest::chat("anyhow")).text().starts_with("a plugin failed"));
    assert!(host.logged(&format!("asking: outer: inner (at {}:", file!())), "{:?}", host.logs());

    let refused = host.execute(&TestRequest::chat("public"));
    assert_eq!((refused.status(), &*refused.text()), (409, "taken"));
    assert!(host.logged("booking: taken (at "));
}

#[test]
fn a_public_error_is_logged_only_where_no_client_gets_it() {
    let host = Harness::new::<Acme>("");
    host.execute(&TestRequest::chat("overloaded"));
    assert!(!host.logged("overloaded"));

    let host = Harness::new::<Silent>("");
    host.models_for(&"a.json".into()).unwrap_err();
    assert!(host.logged("model.for_auth: the key has expired"));
}

#[test]
fn an_upstream_that_was_canceled_is_not_a_client_that_left() {
    for schema in [3, 11] {
        for text in ["Post \"https://inner\": context canceled", "the session is not open"] {
            let host = on::<Acme>(schema);
            host.on_model("inner", TestReply::fail(text));
            for request in [TestRequest::chat("model"), TestRequest::chat("model").stream()] {
                let got = host.execute(&request).content();
                assert!(got.starts_with("Host: "), "{got}");
            }
        }
    }
    let host = Harness::new::<Acme>("");
    host.on_model("inner", TestReply::new("context canceled").status(502));
    assert!(host.execute(&TestRequest::chat("model")).content().starts_with("Host: "));
}

#[test]
fn model_requests_nest_four_deep_and_no_deeper() {
    let host = Harness::new::<Acme>("");
    host.on_model("inner", TestReply::new("{}"));
    host.execute(&TestRequest::chat("model"));
    assert_eq!(host.model_requests()[0].wire()["query"], json!({}));

    let mut request = TestRequest::chat("model").nested();
    for sent in 1..=3 {
        assert_eq!(host.execute(&request).content(), "");
        let query = host.model_requests()[sent].wire()["query"].clone();
        let (name, values) = query.as_object().unwrap().iter().next().unwrap();
        request = TestRequest::chat("model").nested().query(name, values[0].as_str().unwrap());
    }
    assert!(host.execute(&request).content().contains("nested too deep"));
    assert_eq!(host.model_requests().len(), 4);
}

#[test]
fn a_quiesce_closes_streams_since_a_v8_shutdown_cannot() {
    let host = Harness::new::<Acme>("");
    let stream = host.open_stream(&TestRequest::chat("endless")).unwrap();
    host.quiesce().unwrap();
    assert!(stream.finish().error().unwrap().message.contains("before its reply was complete"));
    host.wait_until(|host| host.logged("ended as ShuttingDown"));

    host.configure("").unwrap();
    assert_eq!(host.execute(&TestRequest::chat("hi").stream()).content(), "null");
}

#[test]
fn a_stream_that_opens_during_shutdown_is_closed() {
    let host = on::<Acme>(3);
    let (opening, is_opening) = mpsc::channel();
    let (resume, resumed) = mpsc::channel();
    let resumed = Mutex::new(resumed);
    host.on_callback("host.model.execute_stream", move |_| {
        opening.send(()).unwrap();
        resumed.lock().recv().unwrap();
        Ok(json!({"status_code": 200, "stream_id": "late"}))
    });
    // Shutdown closes this one first, which shows that it has begun.
    let witness = host.open_stream(&TestRequest::chat("endless")).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| host.execute(&TestRequest::chat("model").stream()));
        is_opening.recv().unwrap();
        scope.spawn(|| host.shutdown());
        witness.finish();
        resume.send(()).unwrap();
    });
    let close = ("host.model.stream_close".to_owned(), json!({"stream_id": "late"}));
    assert!(host.callbacks().contains(&close), "{:?}", host.callbacks().last());
}

#[test]
fn v8_keeps_the_reasoning_of_a_model_given_by_id() {
    let body = json!({"reasoning_effort": "high", "messages": [{"role": "user", "content": "hi"}]});
    let effort = |schema, model| {
        let request = TestRequest::new("chat-completions", &body).model(model);
        on::<Acme>(schema).execute(&request).content()
    };
    assert_eq!(effort(11, "by-id"), r#""high""#);
    assert_eq!(effort(11, "leveled"), r#""high""#);
    assert_eq!(effort(11, "never-thinks"), "null");
    assert_eq!(effort(3, "never-thinks"), r#""high""#);
}

static RECORDS: AtomicU32 = AtomicU32::new(0);

#[usage_observer]
#[plugin(export = false)]
struct CountsThenFails;

impl UsageObserver for CountsThenFails {
    fn observe_usage(&self, _: &Context, _: &UsageRecord) -> Result<()> {
        RECORDS.fetch_add(1, SeqCst);
        Err(Error::new(StatusCode::BAD_GATEWAY, "the report was not sent"))
    }
}

#[test]
fn a_usage_record_that_fails_around_an_update_is_logged_and_counted_once() {
    let host = Harness::new::<CountsThenFails>("");
    host.quiesce().unwrap();
    host.configure("").unwrap();
    host.usage(&TestRequest::chat("hi")).unwrap();
    assert_eq!(RECORDS.load(SeqCst), 1);
    assert!(host.logged("usage.handle: the report was not sent"));
}

#[executor(input = "chat-completions", output = "chat-completions", models = ["m"])]
#[cliproxy_sdk::auth_provider]
#[plugin(export = false, provider = "acme")]
struct WithLogin;

impl Executor for WithLogin {}
impl cliproxy_sdk::AuthProvider for WithLogin {}

#[test]
fn v8_sends_an_auth_provider_of_scope_both_nothing_without_a_credential() {
    let request = TestRequest::chat("hi").model("m");
    assert_eq!(on::<WithLogin>(3).route(&request), Routed::Own);
    assert_eq!(on::<WithLogin>(3).models().unwrap(), ["m"]);
    assert_eq!(on::<WithLogin>(11).route(&request), Routed::Pass);
    assert!(on::<WithLogin>(11).models().unwrap().is_empty());
}

#[executor(input = "chat-completions", output = "anthropic")]
#[cliproxy_sdk::extension]
#[plugin(export = false, provider = "acme")]
struct Verbatim;

impl Executor for Verbatim {}

/// Answers with the request's payload, past the SDK's framing.
impl cliproxy_sdk::Extension for Verbatim {
    fn extend(extensions: &mut cliproxy_sdk::Extensions<Self>) {
        for method in ["executor.execute", "executor.count_tokens"] {
            extensions.method(method, |_, _, call: Value| Ok(json!({"Payload": call["Payload"]})));
        }
    }
}

#[test]
fn the_harness_reads_usage_and_translates_counts_as_v8_does() {
    let usage = r#"{"usage":{"input_tokens":3,"output_tokens":5}}"#;
    let recorded = |schema, payload: &str| {
        let request = TestRequest::new("chat-completions", payload).credential("a.json");
        on::<Verbatim>(schema).execute(&request).recorded_tokens()
    };
    assert_eq!(recorded(11, usage), Some((3, 5)));
    assert_eq!(recorded(11, &format!("data: {usage}\n\n")), Some((0, 0)));
    assert_eq!(recorded(3, usage), None);

    let payload = cliproxy_tests::go_bytes(r#"{"input_tokens":7}"#);
    let count = TestRequest::prompt("gemini", "hi").field("Payload", payload);
    assert_eq!(on::<Verbatim>(11).count_tokens(&count).json(), json!({"totalTokens": 7}));
    assert_eq!(on::<Verbatim>(3).count_tokens(&count).json(), json!({"input_tokens": 7}));
}
