use cliproxy_sdk::testing::*;

use super::*;

#[test]
fn text_becomes_a_message_and_other_pairs_are_left() {
    let host = Harness::new::<ListInput>("");
    let request = TestRequest::new("responses", json!({"input": "hi"}));
    assert_eq!(host.translate_request(&request).json()["input"][0]["content"][0]["text"], "hi");
    assert_eq!(host.translate_request(&request.upstream("gemini")).json()["input"], "hi");
}
