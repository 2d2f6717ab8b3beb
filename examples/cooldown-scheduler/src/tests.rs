use cliproxy_sdk::testing::*;

use super::CooldownScheduler;

fn start(settings: &str) -> Harness {
    Harness::plugin::<CooldownScheduler>().id("cooldown").config(settings).start().unwrap()
}

/// The credentials chosen for `count` requests, as one letter each.
fn picks(host: &Harness, count: usize) -> String {
    let pick = |_| match host.pick(&TestRequest::chat("hi").candidates(["a", "b", "c"])) {
        Ok(Picked::Candidate(id)) => id,
        other => panic!("{other:?}"),
    };
    (0..count).map(pick).collect()
}

fn limited(id: &str) -> TestRequest {
    TestRequest::chat("hi").credential(id).status(429)
}

fn retry_after(id: &str, seconds: &str) -> TestRequest {
    limited(id).field("ResponseHeaders", json!({"Retry-After": [seconds]}))
}

fn row(host: &Harness, id: &str) -> Value {
    let rows = host.manage(&TestRequest::get("/plugins/cooldown/status")).json();
    rows.as_array().unwrap().iter().find(|row| row["id"] == id).unwrap().clone()
}

fn cooldown_minutes(host: &Harness, id: &str) -> u64 {
    row(host, id)["rest_seconds"].as_u64().unwrap().div_ceil(60)
}

#[test]
fn the_least_recently_used_goes_next() {
    let host = start("");
    host.pick(&TestRequest::chat("hi").candidates(["a"])).unwrap();
    assert_eq!(picks(&host, 6), "bcabca");
}

#[test]
fn only_a_429_starts_a_cooldown_and_it_survives_a_restart() {
    let host = start("");
    host.usage(&limited("a").status(500)).unwrap();
    host.usage(&retry_after("b", "600")).unwrap();
    assert_eq!(picks(&host, 3), "aca");
    assert_eq!(picks(&host.restart().unwrap(), 3), "cac");
}

#[test]
fn a_cooldown_lasts_as_asked_within_the_settings() {
    let host = start("default_rest: 5m\nlongest_rest: 1h");
    let codex = r#"{"error": {"resets_in_seconds": 1200}}"#;
    for (id, record, minutes) in [
        ("header", retry_after("header", "600"), 10),
        ("body", limited("body").field("Failure.Body", codex), 20),
        ("silent", limited("silent"), 5),
        ("greedy", retry_after("greedy", "9999999999999999"), 60),
    ] {
        host.usage(&record).unwrap();
        assert_eq!(cooldown_minutes(&host, id), minutes, "{id}");
    }
}

#[test]
fn a_completion_stands_in_for_a_lost_record_and_yields_to_a_late_one() {
    let (host, request) = (start("default_rest: 5m"), limited("a"));
    assert!(!host.intercept_after(&request).is_refused());
    host.complete(&request, "failed").unwrap();
    assert_eq!(cooldown_minutes(&host, "a"), 5);

    host.usage(&retry_after("a", "60").field("RequestedAt", "2020-01-01T00:00:00Z")).unwrap();
    assert_eq!((cooldown_minutes(&host, "a"), &row(&host, "a")["rate_limits"]), (1, &json!(1)));
}

#[test]
fn a_lower_priority_serves_only_while_the_higher_cools_down() {
    let host = Harness::plugin::<CooldownScheduler>().schema(11).start().unwrap();
    let request = TestRequest::chat("hi")
        .candidates([TestCredential::from("spare"), TestCredential::from("main").priority(1)]);
    for _ in 0..2 {
        assert_eq!(host.pick(&request), Ok(Picked::Candidate("main".into())));
    }
    host.usage(&limited("main")).unwrap();
    assert_eq!(host.pick(&request), Ok(Picked::Candidate("spare".into())));
}

#[test]
fn a_host_that_offers_one_priority_is_left_to_reach_the_lower() {
    for (high, low) in [(1, 0), (0, -1)] {
        let host = Harness::plugin::<CooldownScheduler>().schema(3).start().unwrap();
        let offer = |id, priority| {
            host.pick(
                &TestRequest::chat("hi").candidates([TestCredential::from(id).priority(priority)]),
            )
        };
        host.usage(&limited("main")).unwrap();
        assert_eq!(offer("spare", low), Ok(Picked::Candidate("spare".into())));
        assert_eq!(offer("main", high), Ok(Picked::Pass));
        host.usage(&limited("spare")).unwrap();
        assert_eq!(offer("spare", low).unwrap_err().status, Some(429));
    }
}

#[test]
fn a_lower_file_that_was_never_offered_counts_too() {
    let host = Harness::plugin::<CooldownScheduler>().schema(3).start().unwrap();
    let request = TestRequest::chat("hi").candidates(["main"]);
    host.usage(&limited("main")).unwrap();
    assert_eq!(host.pick(&request).unwrap_err().status, Some(429));
    host.add_credential(TestCredential::from("spare").priority(-1));
    assert_eq!(host.pick(&request), Ok(Picked::Pass));
}

#[test]
fn a_completion_that_overtakes_the_interceptor_leaves_no_attempt() {
    let (host, request) = (start(""), limited("a"));
    host.complete(&request, "canceled").unwrap();
    assert_eq!(host.intercept_after(&request).status(), 499);
}

#[test]
fn with_all_cooling_down_the_client_is_told_the_shortest_wait() {
    let host = start("");
    host.usage(&retry_after("a", "6000")).unwrap();
    host.usage(&retry_after("b", "600")).unwrap();
    let refusal = host.pick(&TestRequest::chat("hi").candidates(["a", "b"])).unwrap_err();
    assert_eq!(refusal.status, Some(429));
    assert!(matches!(refusal.retry_after_seconds, Some(500..=600)), "{refusal:?}");
}

#[test]
fn reset_ends_one_cooldown() {
    let host = start("");
    ["a", "b"].into_iter().for_each(|id| host.usage(&retry_after(id, "600")).unwrap());
    let reset = |id| host.manage(&TestRequest::post("/plugins/cooldown/reset", json!({"id": id})));
    assert_eq!((reset("a").status(), reset("unknown").status()), (200, 404));
    assert_eq!(picks(&host, 4), "acac");
}
