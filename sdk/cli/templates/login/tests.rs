use std::time::Duration;

use cliproxy_sdk::testing::*;

use super::Provider;

const SETTINGS: &str = "
device_url: https://login.example.com/device
token_url: https://login.example.com/token
client_id: my-client
api_url: https://api.example.com/v1
models: [my-model]
";

#[test]
fn a_login_gives_an_account_that_serves_requests() {
    let host = Harness::new::<Provider>(SETTINGS);
    let device = json!({
        "device_code": "secret", "user_code": "WDJB-MJHT", "expires_in": 600,
        "verification_uri": "https://login.example.com/activate",
    });
    host.on_http("/device", TestReply::new(device));
    let login = host.start_login().unwrap();
    assert!(login["URL"].as_str().unwrap().ends_with("WDJB-MJHT"));

    let grant = json!({"access_token": "new", "email": "dev@example.com"});
    host.on_http("/token", TestReply::new(grant));
    host.advance(Duration::from_secs(5));
    let file = host.poll_login(&login).unwrap()["Auth"]["Metadata"].take();
    assert_eq!(file["email"], "dev@example.com");

    let completion = json!({"choices": [{"message": {"content": "hi"}}]});
    host.on_http("/chat/completions", TestReply::new(completion));
    let request = TestRequest::chat("hello").credential(TestCredential::new("a.json", file));
    assert_eq!(host.execute(&request).content(), "hi");
    let sent = host.http_requests().pop().unwrap();
    assert_eq!(sent.header("authorization"), Some("Bearer new"));
}
