use cliproxy_sdk::testing::*;

use super::*;

#[test]
fn only_plain_text_is_translated() {
    let host = Harness::new::<PlainText>("");
    let request = TestRequest::chat("hi").upstream("plain-text");
    assert_eq!(host.translate_response(&request, "a \"b\"").content(), "a \"b\"");
    let chunk = host.translate_response(&request.clone().stream(), "c").json();
    assert_eq!(chunk["choices"][0]["delta"]["content"], "c");
    assert_eq!(host.translate_response(&request.upstream("other"), "d").text(), "d");
}
