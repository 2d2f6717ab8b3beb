use cliproxy_sdk::testing::*;

use super::*;

#[test]
fn each_setting_has_its_form() {
    let host = Harness::new::<Reasoning>("");
    let written =
        |setting| host.think(&TestRequest::chat("hi"), setting).json()["reasoning"].take();
    assert_eq!(written("none"), json!({"enabled": false}));
    assert_eq!(written("auto"), json!({"enabled": true}));
    assert_eq!(written("2048"), json!({"max_tokens": 2048}));
    assert_eq!(written("high"), json!({"effort": "high"}));
}
