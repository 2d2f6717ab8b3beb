use cliproxy_sdk::testing::*;

use super::*;

#[test]
fn the_keyword_is_refused() {
    let reply = Harness::new::<Gate>("").intercept_before(&TestRequest::chat("this is blocked"));
    assert_eq!((reply.status(), reply.header("retry-after")), (403, None));
    assert_eq!(reply.json()["error"]["type"], "plugin_request_rejected");
}

#[test]
fn a_slot_is_held_across_reloads_until_its_request_ends() {
    let host = Harness::new::<Gate>("max_concurrency: 1");
    let (first, second) = (TestRequest::chat("one"), TestRequest::chat("two"));
    assert!(!host.intercept_before(&first).is_refused());
    assert!(!host.intercept_before(&first).is_refused());
    host.configure("max_concurrency: 1\nreject_keyword: ''").unwrap();
    let refusal = host.intercept_before(&second);
    assert_eq!((refusal.status(), refusal.header("retry-after")), (429, Some("1")));
    host.complete(&first, "canceled").unwrap();
    assert!(!host.intercept_before(&second).is_refused());
}

#[test]
fn an_old_host_withholds_the_keyword_and_never_fills_up() {
    let host = Harness::plugin::<Gate>().schema(1).start().unwrap();
    for _ in 0..3 {
        assert!(host.intercept_before(&TestRequest::chat("fine")).text().contains("fine"));
    }
    assert_eq!(host.intercept_before(&TestRequest::chat("blocked")).text(), "{}");
    assert!(host.logged("v7.2.103"));
}

#[test]
fn the_keyword_is_found_in_the_decoded_text() {
    let body = r#"{"messages":[{"role":"user","content":"\u673a\u5bc6"}]}"#;
    let host = Harness::new::<Gate>("reject_keyword: 机密");
    assert_eq!(host.intercept_before(&TestRequest::new("openai", body)).status(), 403);
}

#[test]
fn a_completion_that_overtakes_the_interceptor_costs_no_slot() {
    let (host, gone) = (Harness::new::<Gate>("max_concurrency: 1"), TestRequest::chat("one"));
    host.complete(&gone, "canceled").unwrap();
    host.intercept_before(&gone);
    assert!(!host.intercept_before(&TestRequest::chat("two")).is_refused());
}

#[test]
fn a_setting_under_the_wrong_key_closes_the_gate() {
    for settings in ["keyword: plum", "config: {reject_keyword: plum}"] {
        let host = Harness::new::<Gate>(settings);
        assert_eq!(host.intercept_before(&TestRequest::chat("plum")).status(), 503);
        assert!(host.logged("no such key"));
    }
}
