use cliproxy_sdk::testing::*;

use super::*;

#[test]
fn only_fast_gpt_5_5_on_codex_gets_the_tier() {
    let tier = |config, model, upstream| {
        let request = TestRequest::chat("hi").model(model).upstream(upstream);
        Harness::new::<ServiceTier>(config).normalize_request(&request).json()["service_tier"]
            .take()
    };
    assert_eq!(tier("fast: true", "gpt-5.5", "codex"), "priority");
    assert_eq!(tier("fast: true", "gpt-5.4", "codex"), Value::Null);
    assert_eq!(tier("fast: true", "gpt-5.5", "gemini"), Value::Null);
    assert_eq!(tier("", "gpt-5.5", "codex"), Value::Null);
}
