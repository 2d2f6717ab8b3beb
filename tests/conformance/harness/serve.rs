//! One request through all of a plugin's hooks, in the harness.

use cliproxy_sdk::{ModelRouter, Route, RouteRequest, model_router, prelude::*, testing::*};
use cliproxy_tests::fixture;

const KEY: &str = "a-key-fake";

fn everything(settings: &str) -> Harness {
    let settings = format!("show: true\nkey: {KEY}\n{settings}");
    Harness::library(fixture("everything").path).schema(3).config(&settings).start().unwrap()
}

fn request() -> TestRequest {
    TestRequest::chat("one two").bearer(KEY).candidates(["a", "b"])
}

/// The hooks that ran, with a repeated one once.
fn hooks(host: &Harness) -> String {
    let logs = host.logs();
    let shown = logs.iter().filter(|line| line.contains(" with Settings"));
    let mut hooks: Vec<_> = shown.filter_map(|line| line.split(": ").nth(2)).collect();
    hooks.retain(|hook| !["second_chunk", "mid_stream"].contains(hook));
    hooks.dedup();
    hooks.join(" ")
}

#[test]
fn a_providers_request_meets_each_hook_in_the_hosts_order() {
    let host = everything("");
    let served = host.serve(&request());
    assert_eq!((&*served.content(), served.credential_id()), ("You said: one two", Some("a")));
    assert_eq!(
        hooks(&host),
        "authenticate route before pick after normalize_request before_translation \
         after_translation response observe_usage complete"
    );
}

#[test]
fn each_hook_gets_what_the_last_one_passed_on() {
    let body = json!({"messages": [{"role": "user", "content": "hi"}], "edit_me": true});
    let host = everything("");
    host.on_model("test", TestReply::new(json!({"edit_me": true})));
    let served = host.serve(&TestRequest::new("openai", body).bearer(KEY));
    assert_eq!(served.upstream().unwrap().json()["edited"]["by"], "before");
    assert_eq!(served.json()["edited"]["by"], "before_translation");
}

#[test]
fn a_refused_request_goes_no_further() {
    let host = everything("deny: true");
    let stranger = host.serve(&TestRequest::chat("hi"));
    assert_eq!((stranger.status(), stranger.completion()), (401, None));
    let served = host.serve(&request());
    assert_eq!((served.status(), served.completion()), (403, Some("rejected")));
    assert!(served.upstream().is_none());
    assert_eq!(hooks(&host), "authenticate route complete");
}

#[test]
fn an_upstreams_failure_fails_the_request() {
    let host = everything("");
    host.on_model("test", TestReply::new("slow down").status(429));
    host.on_model("test", TestReply::chunks(["{}"]).cut());
    for status in [429, 200] {
        let served = host.serve(&request().stream());
        assert_eq!((served.status(), served.completion()), (status, Some("failed")));
    }
}

#[test]
fn a_client_that_leaves_stops_the_executor() {
    let host = everything("url: http://upstream.test");
    host.on_http("upstream", TestReply::events(["a", "b"]).hang());
    let served = host.serve(&request().model("spy-model").stream().leaves_after(1));
    assert_eq!((served.chunks().len(), served.completion()), (1, Some("canceled")));
    assert!(!hooks(&host).contains("pick"));
    host.wait_until(|host| host.open_upstreams() == 0);

    for request in [request(), request().stream()] {
        let served = host.serve(&request.model("spy-model").leaves_after(0));
        assert_eq!((served.status(), served.completion()), (499, Some("canceled")));
    }
}

#[test]
fn later_hooks_have_the_principals_scope() {
    let setup = Harness::library(fixture("named-clients").path).api_key("native");
    let host = setup.start().unwrap();
    for (key, who) in [("anns-key", "ann"), ("native", "another")] {
        let served = host.serve(&TestRequest::chat("hi").bearer(key).candidates(["a"]));
        let seen = &served.error().unwrap().message;
        assert!(seen.starts_with(who), "{seen}");
    }
}

#[model_router]
#[request_interceptor]
#[plugin(export = false)]
struct Downgrade;

impl ModelRouter for Downgrade {
    fn route(&self, _: &Context, _: &RouteRequest) -> Result<Route> {
        Ok(Route::provider("codex").model("small"))
    }
}

impl RequestInterceptor for Downgrade {
    fn intercept_request(&self, _: &Context, request: &InterceptRequest) -> Result<RequestChange> {
        let in_body = request.body().get::<String>("model")?.unwrap_or_default();
        let models = [request.model(), request.requested_model(), &in_body];
        Ok(RequestChange::new().header("x-models", &models.join(" ")))
    }
}

#[test]
fn a_routers_target_chooses_the_model_and_the_provider() {
    let host = Harness::new::<Downgrade>("");
    for provider in ["claude", "codex"] {
        host.add_credential(TestCredential::from(provider).provider(provider));
    }
    host.on_model("small", TestReply::new("from the small one"));
    let served = host.serve(&TestRequest::chat("hi").model("large").providers(["codex"]));
    assert_eq!((&*served.text(), served.credential_id()), ("from the small one", Some("codex")));
    let upstream = served.upstream().unwrap();
    assert_eq!(upstream.header("x-models"), Some("small large large"));
    assert_eq!(upstream.json()["model"], "small");
}
