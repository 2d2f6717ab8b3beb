use std::collections::HashMap;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use cliproxy_sdk::testing::*;
use sha2::{Digest, Sha256};

use super::Provider;

const SETTINGS: &str = "
authorize_url: https://login.example.com/authorize?tenant=1
token_url: https://login.example.com/token
userinfo_url: https://login.example.com/userinfo
api_url: https://api.example.com/v1/
client_id: 007
";

fn form(text: &str) -> HashMap<String, String> {
    serde_urlencoded::from_str(text).unwrap()
}

fn credential() -> TestCredential {
    let file = json!({"access_token": "old", "refresh_token": "lasting", "note": "mine"});
    TestCredential::new("a.json", file).provider("oauth-provider")
}

#[test]
fn a_login_proves_its_verifier_and_names_the_file() {
    let host = Harness::new::<Provider>(SETTINGS);
    let login = host.start_login().unwrap();
    assert_ne!(login["State"], host.start_login().unwrap()["State"]);
    let query = form(login["URL"].as_str().unwrap().split_once('?').unwrap().1);
    assert_eq!([&query["tenant"], &query["client_id"]], ["1", "007"]);
    assert_eq!(host.poll_login(&login).unwrap()["Status"], "pending");

    host.on_http("/token", TestReply::new(json!({"access_token": "new", "expires_in": 600})));
    host.on_http("/userinfo", TestReply::new(json!({"sub": "../7"})));
    host.return_from_login(&login, "the-code").unwrap();
    let account = host.poll_login(&login).unwrap()["Auth"].take();
    assert_eq!(account["FileName"], "oauth-provider-.._2f7.json");
    assert_eq!(account["Metadata"]["refresh_interval_seconds"], 300);

    let sent = form(host.http_requests()[0].text());
    assert_eq!(sent["code"], "the-code");
    let challenge = URL_SAFE_NO_PAD.encode(Sha256::digest(&sent["code_verifier"]));
    assert_eq!(query["code_challenge"], challenge);
}

#[test]
fn a_refresh_keeps_what_the_provider_does_not_replace() {
    let host = Harness::new::<Provider>(SETTINGS);
    host.on_http("/token", TestReply::new(json!({"access_token": "new"})));
    let file = host.refresh(&credential()).unwrap()["Auth"]["Metadata"].take();
    let kept = ["access_token", "refresh_token", "note"].map(|field| &file[field]);
    assert_eq!(kept, ["new", "lasting", "mine"]);
}

#[test]
fn only_a_revoked_grant_is_a_401_and_no_failure_quotes_the_token() {
    let revoked = json!({"error": "invalid_grant", "error_description": "lasting is revoked"});
    for (reply, status) in [
        (TestReply::new(revoked).status(400), 401),
        (TestReply::new("cannot look up lasting").status(503), 502),
    ] {
        let host = Harness::new::<Provider>(SETTINGS);
        host.on_http("/token", reply);
        let failure = host.refresh(&credential()).unwrap_err();
        assert_eq!(failure.status, Some(status));
        assert!(!failure.message.contains("lasting") && !host.logged("lasting"));
    }
}

#[test]
fn an_upstream_status_reaches_the_host() {
    let host = Harness::new::<Provider>(SETTINGS);
    host.on_http("/chat/completions", TestReply::new("slow down").status(429));
    let request = TestRequest::chat("hi").credential(credential());
    assert_eq!(host.execute(&request).status(), 429);
    assert_eq!(host.execute(&request.stream()).status(), 429);
    let sent = host.http_requests().remove(0);
    assert_eq!(sent.url(), "https://api.example.com/v1/chat/completions");
    assert_eq!(sent.header("authorization"), Some("Bearer old"));
}

#[test]
fn tokens_never_travel_in_clear() {
    let settings = SETTINGS.replace("https://api.", "http://localhost.");
    let failure = Harness::plugin::<Provider>().config(&settings).start().err().unwrap();
    assert!(failure.message.contains("`api_url`: must start with https://"), "{failure}");
}
