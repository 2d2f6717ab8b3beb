//! What v8 hosts added, and what becomes of it on older ones. The harness plays both.

use std::time::{Duration, SystemTime};

use cliproxy_sdk::{
    Attribution, CanceledPick, Continuity, ContinuityRequest, Extensions, LoginLabel, QuotaBucket,
};
use cliproxy_sdk::{
    AuthProvider, BodyPatcher, Extension, FrontendAuth, FrontendRequest, ModelRegistrar, Principal,
    Quota, QuotaProvider, QuotaRequest, UsageObserver, UsageRecord, WebSocketEvent,
    WebSocketObserver, auth_provider, body_patcher, extension, frontend_auth, model_registrar,
    prelude::*, quota_provider, testing::*, usage_observer, websocket_observer,
};

fn on<P: cliproxy_sdk::Plugin>(schema: u32) -> Harness {
    Harness::plugin::<P>().schema(schema).start().unwrap()
}

fn refusal<P: cliproxy_sdk::Plugin>(schema: u32) -> String {
    Harness::plugin::<P>().schema(schema).start().unwrap_err().message
}

#[scheduler(all_priorities, cancel, continuity)]
#[quota_provider]
#[plugin(export = false)]
struct Choosy;

impl Scheduler for Choosy {
    fn pick(&self, _: &Context, request: &PickRequest) -> Result<Pick> {
        Ok(Pick::excluding(
            request.candidates().filter(|candidate| candidate.id().starts_with("bad")),
        ))
    }

    fn pick_canceled(&self, _: &Context, canceled: &CanceledPick) -> Result<()> {
        log::info!("{} was {}", canceled.selection_id(), canceled.reason());
        Ok(())
    }

    fn continuity(&self, _: &Context, request: &ContinuityRequest) -> Result<Continuity> {
        let budget = Duration::from_secs(request.candidates().len() as u64);
        Ok(Continuity::wait(Duration::ZERO, budget))
    }
}

impl QuotaProvider for Choosy {
    fn quota(&self, _: &Context, request: &QuotaRequest) -> Result<Quota> {
        let storage: Value = request.credential().storage()?;
        let bucket = QuotaBucket::new("5h", 0.25)
            .resets_at(SystemTime::UNIX_EPOCH + Duration::from_secs(86_400));
        Ok(Quota::new()
            .plan(storage["plan"].as_str().unwrap())
            .money("left", "Left", 2.5, "USD")
            .group("all", [bucket]))
    }
}

#[test]
fn an_excluded_credential_is_never_picked_on_any_host() {
    let request = TestRequest::chat("hi").candidates(["bad-1", "good-1", "bad-2", "good-2"]);
    for schema in [0, 1, 3, 7, 10] {
        let host = on::<Choosy>(schema);
        let picks = [(); 3].map(|()| host.pick(&request).unwrap());
        assert_eq!(picks, ["good-1", "good-2", "good-1"].map(|id| Picked::Candidate(id.into())));
    }
    let Ok(Picked::Excluding { mut ids, .. }) = on::<Choosy>(11).pick(&request) else {
        panic!("no exclusion")
    };
    ids.sort();
    assert_eq!(ids, ["bad-1", "bad-2"]);
    for schema in [3, 11] {
        assert_eq!(
            on::<Choosy>(schema).pick(&request.clone().candidates(["bad"])).unwrap_err().status,
            Some(503)
        );
    }
}

#[test]
fn a_guard_registers_on_an_old_host_and_logs_what_it_lacks() {
    let host = on::<Choosy>(3);
    for version in ["v7.2.159", "v8.0.47", "v8.1.8"] {
        assert!(host.logged(version), "{:?}", host.logs());
    }
    assert!(on::<Choosy>(11).logs().is_empty());
}

#[test]
fn a_scheduler_hears_of_cancellation_and_decides_on_continuity() {
    let (host, request) =
        (on::<Choosy>(11), TestRequest::chat("hi").id("pick-7").candidates(["a", "b"]));
    host.cancel_pick(&request).unwrap();
    assert!(host.logged("pick-7 was canceled"));
    assert_eq!(
        host.continuity(&request).unwrap(),
        json!({"decision": "wait", "poll_interval_ms": 1, "wait_budget_ms": 2000})
    );
    assert!(host.declares("scheduler_across_priorities"));
}

#[test]
fn quota_has_the_hosts_keys() {
    let (host, credential) =
        (on::<Choosy>(11), TestCredential::new("a.json", json!({"type": "acme", "plan": "pro"})));
    let quota = host.quota(&credential).unwrap();
    assert_eq!(quota["subscription"]["plan"], "pro");
    assert_eq!(
        (&quota["summary"][0]["format"], &quota["summary"][0]["currency"]),
        (&json!("currency"), &json!("USD"))
    );
    let bucket = json!({"window": "5h", "remainingFraction": 0.25, "resetTime": "1970-01-02T00:00:00Z", "description": ""});
    assert_eq!(quota["groups"], json!([{"displayName": "all", "buckets": [bucket]}]));
    assert_eq!(host.reset_quota(&credential).unwrap_err().status, Some(501));
}

macro_rules! observer {
    ($name:ident $($option:ident)?) => {
        #[websocket_observer($($option)?)]
        #[usage_observer]
        #[plugin(export = false)]
        struct $name;

        impl WebSocketObserver for $name {
            fn observe_event(&self, _: &Context, event: &WebSocketEvent) -> Result<()> {
                log::info!("{} {:?}", event.event_type(), event.body().get::<u8>("n")?);
                Ok(())
            }
        }

        impl UsageObserver for $name {
            fn observe_usage(&self, _: &Context, record: &UsageRecord) -> Result<()> {
                log::info!("{:?} {:?}", record.session_id(), record.tokens().audio_input());
                Ok(())
            }
        }
    };
}

observer!(Watcher);
observer!(CasualWatcher optional);

#[test]
fn a_plugin_that_needs_a_newer_host_says_so_at_registration() {
    assert!(refusal::<Watcher>(3).contains("needs CLIProxyAPI v7.2.144"));
    assert!(on::<CasualWatcher>(3).logged("needs CLIProxyAPI v7.2.144"));

    let (host, request) = (on::<Watcher>(11), TestRequest::chat("hi"));
    host.websocket_event(&request, json!({"type": "response.created", "n": 7})).unwrap();
    host.usage(&request.field("SessionID", "s-1").field("Detail.AudioInputTokens", 9)).unwrap();
    assert!(host.logged("response.created Some(7)") && host.logged(r#"Some("s-1") Some(9)"#));
}

fn edit(body: &Body) -> Result<Edit> {
    Ok(match body.get::<String>("do")?.as_deref() {
        Some("fail") => return Err(Error::internal("no")),
        Some("replace") => Edit::replace(r#"{"new":true}"#),
        Some("edit") => Edit::new().remove("do").set("z.y", 1),
        _ => Edit::new(),
    })
}

#[body_patcher]
#[plugin(export = false)]
struct Patcher;

impl BodyPatcher for Patcher {
    fn patch_body(&self, _: &Context, body: &Body) -> Result<Edit> {
        edit(body)
    }
}

#[request_interceptor]
#[plugin(export = false)]
struct Editor;

impl RequestInterceptor for Editor {
    fn intercept_request(&self, _: &Context, request: &InterceptRequest) -> Result<RequestChange> {
        edit(request.body()).map(Into::into)
    }
}

#[test]
fn the_same_edit_gives_the_same_bytes_on_every_host() {
    for schema in 1..=11 {
        for host in [on::<Patcher>(schema), on::<Editor>(schema)] {
            let send = |what: &str| {
                host.intercept_before(&TestRequest::new(
                    "openai",
                    format!(r#"{{"do":"{what}", "é": 1.50 }}"#),
                ))
            };
            assert_eq!(send("edit").text(), r#"{ "é": 1.50,"z":{"y":1} }"#, "schema {schema}");
            assert_eq!(send("replace").text(), r#"{"new":true}"#);
            assert_eq!(send("keep").text(), r#"{"do":"keep", "é": 1.50 }"#);
            assert!(!send("fail").text().contains("1.50"), "schema {schema}");
        }
    }
}

#[test]
fn an_edit_is_never_lost_to_a_body_that_go_finds_too_deep() {
    let nested = |levels: usize| {
        let (open, close) = ("[".repeat(levels - 1), "]".repeat(levels - 1));
        TestRequest::new("openai", format!(r#"{{"do":"edit","a":"\\\"[","b":{open}{close}}}"#))
    };
    for schema in [3, 8, 11] {
        for (host, is_raw) in [(on::<Patcher>(schema), schema >= 8), (on::<Editor>(schema), false)]
        {
            assert!(host.intercept_before(&nested(10_000)).text().ends_with(r#""z":{"y":1}}"#));
            let sent = host.intercept_before(&nested(10_001)).text();
            assert!(!sent.contains("edit"), "schema {schema}");
            assert_eq!(sent == "{}", is_raw);
        }
    }
    let discarded =
        |levels| on::<RawPatcher>(8).intercept_before(&nested(levels)).error().is_some();
    assert_eq!([10_000, 10_001].map(discarded), [false, true]);
}

/// Shows that the harness has the host's limit.
#[extension]
#[plugin(export = false)]
struct RawPatcher;

impl Extension for RawPatcher {
    fn extend(extensions: &mut Extensions<Self>) {
        extensions.flag("request_body_patcher_before", true);
        extensions.method("request.patch_body_before", |_, _, _: serde::de::IgnoredAny| {
            Ok(json!({"edits": [{"start": 0, "end": 0, "replacement": " "}]}))
        });
    }
}

#[test]
fn patches_are_used_where_the_host_takes_them() {
    assert!(
        on::<Patcher>(8).declares("request_body_patcher_before")
            && !on::<Patcher>(8).declares("request_interceptor")
    );
    let reply = |schema| {
        on::<Editor>(schema)
            .call("request.intercept_before", json!({"Body": r#"{"a":0,"do":"edit","b":1}"#}))
            .unwrap()
    };
    let edits = json!([{"start": 6, "end": 18, "replacement": ""}, {"start": 24, "end": 24, "replacement": r#","z":{"y":1}"#}]);
    assert_eq!(reply(11), json!({"body_edits": edits}));
    assert_eq!(reply(10), json!({"Body": r#"{"a":0,"b":1,"z":{"y":1}}"#}));
}

#[request_interceptor(phase = "after", no_body)]
#[frontend_auth(deny, no_body)]
#[plugin(export = false)]
struct Bodiless;

impl RequestInterceptor for Bodiless {
    fn intercept_request(&self, _: &Context, request: &InterceptRequest) -> Result<RequestChange> {
        Ok(match request.model() {
            "skip" => RequestChange::skip_credential(StatusCode::FORBIDDEN, "not this one"),
            "move" => RequestChange::new().path("/v1/other"),
            _ => RequestChange::new().header("x-size", &request.body().text()?.len().to_string()),
        })
    }
}

impl FrontendAuth for Bodiless {
    fn authenticate(&self, _: &Context, _: &FrontendRequest) -> Result<Option<Principal>> {
        Err(Error::new(StatusCode::PAYMENT_REQUIRED, "pay first"))
    }
}

#[test]
fn a_body_that_was_declared_unneeded_cannot_be_read_on_any_host() {
    for (schema, omitted) in [(3, false), (11, true)] {
        let host = on::<Bodiless>(schema);
        for flag in [
            "request_interceptor_omit_body_before",
            "request_interceptor_omit_body_after",
            "frontend_auth_provider_omit_body",
        ] {
            assert_eq!(host.declares(flag), omitted);
        }
        assert!(host.intercept_after(&TestRequest::chat("hi")).is_refused());
        assert!(host.logged("`no_body`"));
    }
}

#[test]
fn what_an_old_host_would_ignore_never_lets_a_request_through() {
    let (old, new, request) = (on::<Bodiless>(3), on::<Bodiless>(11), TestRequest::chat("hi"));
    let [skip, moved] = ["skip", "move"].map(|model| request.clone().model(model));
    assert!(new.intercept_after(&skip).tries_next_credential());
    assert_eq!(old.intercept_after(&skip).status(), 403);
    assert_eq!(new.intercept_after(&moved).path(), Some("/v1/other"));
    assert!(old.intercept_after(&moved).is_refused());

    assert_eq!(
        new.authenticate(&request),
        Verdict::Denied { status: 402, message: "pay first".into() }
    );
    assert_eq!(old.authenticate(&request), Verdict::NotMine);
}

#[frontend_auth]
#[plugin(export = false)]
struct Stranger;

impl FrontendAuth for Stranger {
    fn authenticate(&self, _: &Context, _: &FrontendRequest) -> Result<Option<Principal>> {
        Ok(None)
    }
}

#[test]
fn one_of_the_proxys_keys_gets_past_a_denial_on_no_host() {
    let request = TestRequest::chat("hi").bearer("listed");
    for schema in [3, 11] {
        let [denying, plain] = [Harness::plugin::<Bodiless>(), Harness::plugin::<Stranger>()]
            .map(|setup| setup.schema(schema).api_key("listed").start().unwrap());
        assert_eq!(plain.authenticate(&request).principal(), Some("listed"));
        assert_eq!(denying.authenticate(&request).principal(), None);
        assert!(denying.logged("`api-keys` do not"));
    }
}

#[auth_provider(provider = ["one", "two"], file_types = "three")]
#[model_registrar]
#[executor(input = "chat-completions", output = "chat-completions")]
#[plugin(export = false)]
struct Several;

impl AuthProvider for Several {
    fn login_label(provider: &str) -> Option<LoginLabel> {
        (provider == "two").then(|| LoginLabel::new("Two", ""))
    }
}

impl ModelRegistrar for Several {
    fn models(&self, _: &Context) -> Result<Vec<Model>> {
        let mut foreign = Model::from("b");
        foreign.provider = Some("another".into());
        Ok(vec![foreign, "a".into()])
    }
}

impl Executor for Several {
    fn reply(&self, _: &Context, request: &ExecuteRequest, out: &mut Writer) -> Result<()> {
        request.attribute_usage(Attribution::new("7", "apikey", "team"));
        if request.model() == "tired" {
            let error = Error::new(StatusCode::TOO_MANY_REQUESTS, "later")
                .with_retry_after(Duration::from_millis(1500));
            return Err(error.with_code(cliproxy_sdk::ErrorCode::CredentialQuota));
        }
        out.text("hi")
    }
}

#[test]
fn several_providers_need_a_host_that_knows_them() {
    assert!(refusal::<Several>(9).contains("v8.0.49"));
    let host = on::<Several>(10);
    let entries = json!([{"identifier": "two", "name": "Two", "logo": ""}]);
    let expected = json!({"identifier": "one", "identifiers": ["one", "two"], "entries": entries, "credential_providers": ["three"]});
    assert_eq!(host.call("auth.identifier", json!({})).unwrap(), expected);
    // The executor's own provider comes first.
    assert_eq!(host.models().unwrap(), ["a", "b"]);
}

#[test]
fn an_executor_gives_attribution_and_routing_codes() {
    let host = on::<Several>(11);
    for method in ["executor.execute", "executor.execute_stream"] {
        let request = |model| {
            json!({"Model": model, "Format": "openai", "SourceFormat": "openai", "stream_id": "1"})
                .to_string()
        };
        let reply = host.call_raw(method, request("m").as_bytes());
        let reply = &serde_json::from_slice::<Value>(&reply).unwrap()["result"];
        assert_eq!(
            reply["attribution"],
            json!({"auth_index": "7", "auth_type": "apikey", "source": "team"})
        );
        let failure = host.replay(method, request("tired").as_bytes()).unwrap_err();
        assert_eq!(
            (failure.status, &*failure.code, failure.retry_after_seconds),
            (Some(429), "credential_quota", Some(2))
        );
    }
}

#[extension]
#[usage_observer]
#[plugin(export = false)]
struct Future;

impl UsageObserver for Future {
    fn observe_usage(&self, _: &Context, _: &UsageRecord) -> Result<()> {
        Ok(())
    }
}

impl Extension for Future {
    fn extend(extensions: &mut Extensions<Self>) {
        extensions.flag("oracle", true);
        extensions.require(7, "the oracle");
        extensions.method("oracle.ask", |_, cx, _: Value| {
            cx.call::<Value>(
                "host.oracle",
                &json!({"question": cx.field::<String>("Deep.Question")?}),
            )
        });
    }
}

#[test]
fn what_comes_next_has_a_raw_way() {
    assert!(refusal::<Future>(6).contains("the oracle needs CLIProxyAPI v8.0.44"));
    let host = on::<Future>(99);
    assert!(host.declares("oracle"));
    host.on_callback("host.oracle", |request| {
        Ok(json!([request["question"], request["host_callback_id"].is_string()]))
    });
    assert_eq!(
        host.call("oracle.ask", json!({"Deep": {"Question": "why"}})).unwrap(),
        json!(["why", true])
    );
    assert_eq!(host.call("oracle.other", json!({})).unwrap_err().code, "unknown_method");
}

#[frontend_auth]
#[executor(input = "codex", output = "codex", home_providers = "codex")]
#[plugin(export = false)]
struct Clustered;

impl Executor for Clustered {}

impl FrontendAuth for Clustered {
    fn authenticate(&self, _: &Context, request: &FrontendRequest) -> Result<Option<Principal>> {
        Ok(Some(Principal::new(request.decoded_body().unwrap_or(request.body()).text()?)))
    }
}

#[test]
fn a_new_host_takes_home_providers_and_gives_a_decoded_body() {
    let (host, request) = (on::<Clustered>(11), TestRequest::post("/v1/responses", "packed"));
    assert_eq!(host.manifest()["capabilities"]["executor_auth_providers"], json!(["codex"]));
    assert_eq!(host.authenticate(&request).principal(), Some("packed"));
    // "plain", in base64.
    assert_eq!(
        host.authenticate(&request.field("DecodedBody", "cGxhaW4=")).principal(),
        Some("plain")
    );
}
