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
