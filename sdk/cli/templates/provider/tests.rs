use cliproxy_sdk::testing::*;

use super::Provider;

#[test]
fn relays_with_the_credentials_key_and_keeps_the_status() {
    let host = Harness::new::<Provider>("base_url: http://127.0.0.1:8000/v1");
    let completion = json!({"choices": [{"message": {"content": "hi"}}]});
    host.on_http("/v1/chat", TestReply::new(completion));
    host.on_http("/v1/chat", TestReply::new("slow down").status(429));
    let credential = TestCredential::new("a.json", json!({"api_key": "test-key"}));
    let request = TestRequest::chat("hello").credential(credential);

    assert_eq!(host.execute(&request).content(), "hi");
    let sent = &host.http_requests()[0];
    assert_eq!(sent.header("authorization"), Some("Bearer test-key"));
    assert_eq!(host.execute(&request.stream()).status(), 429);
}
