use std::time::Duration;

use cliproxy_sdk::{Secret, testing::*};

use super::KeyBudget;

fn start(settings: &str) -> Harness {
    let setup = Harness::plugin::<KeyBudget>().id("key-budget").time("2030-01-31T15:00:00Z");
    setup.config(settings).start().unwrap()
}

/// A whole request that takes 60 tokens if it is let in.
fn ask(host: &Harness, key: &str) -> Outcome {
    let request = TestRequest::chat("hi").model("m").bearer(key);
    let admission = host.intercept_before(&request);
    if !admission.is_refused() {
        let usage = json!({"prompt_tokens": 50, "completion_tokens": 10});
        host.intercept_response(
            &request,
            json!({"choices": [{"message": {"content": "Hi"}}], "usage": usage}),
        );
    }
    host.complete(&request, if admission.is_refused() { "rejected" } else { "succeeded" }).unwrap();
    admission
}

#[test]
fn a_key_is_refused_from_its_budget_until_its_midnight() {
    let host = start("daily_tokens: 100\ntime_zone: +08:00");
    assert!(!ask(&host, "key-a").is_refused());
    assert!(!ask(&host, "key-a").is_refused());

    let host = host.restart().unwrap();
    let refusal = ask(&host, "key-a");
    assert_eq!(refusal.status(), 429);
    assert_eq!(refusal.json()["error"]["message"], "this key has used its 100 tokens for today");
    let wait: u64 = refusal.header("retry-after").unwrap().parse().unwrap();
    assert!((3000..=3600).contains(&wait), "{wait}");
    assert!(!ask(&host, "key-b").is_refused());

    host.advance(Duration::from_secs(3600));
    assert!(!ask(&host, "key-a").is_refused());
}

#[test]
fn a_second_request_at_once_is_refused() {
    let host = start("concurrent: 1");
    let first = TestRequest::chat("hi").bearer("key-a");
    assert!(!host.intercept_before(&first).is_refused());
    assert_eq!(ask(&host, "key-a").status(), 429);
    host.complete(&first, "canceled").unwrap();
    assert!(!ask(&host, "key-a").is_refused());
}

#[test]
fn the_page_has_each_day_and_no_key() {
    let host = start("redis_url: ''\ntime_zone:");
    ask(&host, "key-a");
    ask(&host, "key-a");
    host.advance(Duration::from_secs(24 * 3600));
    ask(&host, "key-a");

    let row = |day, requests: u64| {
        json!({
            "day": day, "client": Secret::from("key-a").caller_scope(), "model": "m",
            "requests": requests, "input": 50 * requests, "output": 10 * requests, "estimated": 0,
        })
    };
    let rows = host.manage(&TestRequest::get("/plugins/key-budget/usage")).json();
    assert_eq!(rows, json!([row("2030-02-01", 1), row("2030-01-31", 2)]));
}

#[test]
fn a_mistyped_url_is_named_and_not_quoted() {
    let host = start("redis_url: rediz://:hunter2@127.0.0.1");
    assert_eq!(host.intercept_before(&TestRequest::chat("hi")).status(), 503);
    assert!(host.logged("redis_url") && !host.logged("hunter2"), "{:?}", host.logs());
}
