use cliproxy_sdk::testing::*;

use super::Gate;

#[test]
fn refuses_only_blocked_models() {
    let host = Harness::new::<Gate>("blocked_models: [expensive]");
    let ask = |model| host.intercept_before(&TestRequest::chat("hi").model(model));

    assert_eq!(ask("Expensive(high)").status(), 403);
    assert!(!ask("cheap").is_refused());
}
