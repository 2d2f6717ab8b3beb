use cliproxy_sdk::testing::*;

use super::*;

#[test]
fn reasoning_is_renamed_inside_its_framing() {
    let (host, request) = (Harness::new::<Tidy>(""), TestRequest::chat("hi").stream());
    let chunk = |key| {
        format!("event: a\r\ndata: {{\"choices\":[{{\"delta\":{{\"{key}\":\"hm\"}}}}]}}\r\n\r\n")
    };
    assert_eq!(
        host.normalize_before(&request, chunk("reasoning")).text(),
        chunk("reasoning_content")
    );
    let done = host.normalize_before(&request, "data: [DONE]");
    assert_eq!((&*done.text(), done.error()), ("data: [DONE]", None));
}

#[test]
fn the_fingerprint_is_removed() {
    let reply = json!({"id": "r", "system_fingerprint": "fp"});
    let outcome = Harness::new::<Tidy>("").normalize_after(&TestRequest::chat("hi"), reply);
    assert_eq!(outcome.json(), json!({"id": "r"}));
}
