//! A canary in each place that can hold a key shows in nothing that the SDK prints.

use base64::{Engine, prelude::BASE64_STANDARD};
use cliproxy_sdk::testing::{Harness, TestReply, TestRequest, Value, json};
use cliproxy_tests::{Recording, recordings};

use super::everything;

const CANARY: &str = "canary-key";

const MAPS: &str = "AuthMetadata AuthAttributes Metadata Attributes";
const LISTS: &str = "Headers RequestHeaders ResponseHeaders Query";
const TEXTS: &str = "APIKey Source URL ProxyURL Error State";
const BYTES: &str =
    "StorageJSON RawJSON Body Payload OriginalRequest RequestBody TranslatedRequest";

/// Fills those fields, at any depth, and counts them.
fn plant(value: &mut Value, secret: &Value) -> usize {
    let Value::Object(members) = value else {
        return value.as_array_mut().into_iter().flatten().map(|item| plant(item, secret)).sum();
    };
    let is_failure = members.len() == 2 && members.contains_key("StatusCode");
    let planted = members.iter_mut().map(|(key, member)| {
        let among = |names: &str| names.split(' ').any(|name| name == key);
        *member = match () {
            () if among(MAPS) => json!({"token": secret, "header:x-key": secret}),
            () if among(LISTS) => json!({"Authorization": [secret], "key": [secret]}),
            () if among(TEXTS) || is_failure && key == "Body" => secret.clone(),
            () if among(BYTES) => {
                let messages = json!([{"role": "user", "content": "hi", "tool_calls": secret}]);
                let body = json!({"type": "spy", "token": secret, "messages": messages});
                BASE64_STANDARD.encode(body.to_string()).into()
            }
            () if key == "Args" => json!(["-key", secret]),
            () => return plant(member, secret),
        };
        1
    });
    planted.sum()
}

#[track_caller]
fn assert_clean(text: &str) {
    let as_bytes = format!("{:?}", CANARY.as_bytes());
    assert!(!text.contains(CANARY) && !text.contains(as_bytes.trim_matches(['[', ']'])), "{text}");
}

#[track_caller]
fn assert_clean_log(host: &Harness) {
    host.logs().iter().for_each(|line| assert_clean(line));
}

#[test]
fn no_request_shows_a_key_in_its_debug_form_or_its_failure() {
    let hooks = "[pick, execute, before, after, response, chunk, authenticate, manage, refresh]";
    for fault in ["", &format!("fail_in: {hooks}"), &format!("panic_in: {hooks}")] {
        let host = everything(&format!("show: true\nkey: {CANARY}\n{fault}")).start().unwrap();
        let mut planted = 0;
        // The second is of the wrong type nearly everywhere, and so gives parse errors.
        for secret in [json!(CANARY), json!({CANARY: CANARY})] {
            for Recording { method, bytes, .. } in recordings() {
                let mut request = serde_json::from_slice(&bytes).unwrap();
                planted += plant(&mut request, &secret);
                match host.replay(method, request.to_string().as_bytes()) {
                    // These hand the credential back to the host, as they must.
                    Ok(_) if ["auth.parse", "auth.refresh"].contains(&method) => {}
                    reply => assert_clean(&format!("{reply:?}")),
                }
            }
        }
        assert!(planted > 300, "{planted}");
        assert!(host.logged("observe_usage: UsageRecord") && host.logged("malformed request"));
        assert_clean_log(&host);
    }
}

#[test]
fn a_key_in_the_wrong_field_stays_out_of_the_parse_error() {
    let host = everything("").start().unwrap();
    for Recording { method, bytes, .. } in recordings() {
        let request: Value = serde_json::from_slice(&bytes).unwrap();
        for (key, _) in request.as_object().unwrap().iter().filter(|(_, old)| !old.is_string()) {
            for secret in [CANARY.into(), format!("x, expected {CANARY}")] {
                let mut request = request.clone();
                request[key] = secret.into();
                assert_clean(&format!(
                    "{:?}",
                    host.replay(method, request.to_string().as_bytes()).err()
                ));
            }
        }
    }
    assert!(host.logged("malformed request"));
    assert_clean_log(&host);
}

#[test]
fn no_mistake_in_the_settings_quotes_a_value() {
    let mistakes = [
        "show: @",
        "key: [@]",
        "key: {a: @}",
        "key: @\nkey: @",
        "kye: @",
        "key: \"@",
        "key: @: x",
        "key: @\n\tshow: true",
        "show: !!int @",
        "key: *@",
        "key: !@ x\nshow: 5",
        "fail_in: {a: @}",
        "key:@",
    ];
    for mistake in mistakes {
        let host = everything(&mistake.replace('@', CANARY)).start().unwrap();
        assert!(host.logged("settings"), "{mistake}");
        assert_clean(&host.intercept_before(&TestRequest::chat("hi")).text());
        assert_clean_log(&host);
    }
}

#[test]
fn an_upstream_that_quotes_the_key_does_not_pass_it_on() {
    let url = format!("http://127.0.0.1/chat?key={CANARY}-2");
    let replies = [
        TestReply::new(json!({"error": format!("bad key {CANARY}-1 for {url}")})).status(401),
        TestReply::fail(&format!("Post \"{url}\": connection refused")),
    ];
    for reply in replies {
        for request in [TestRequest::chat("hi"), TestRequest::chat("hi").stream()] {
            let host = everything(&format!("show: true\nkey: {CANARY}-1\nurl: {url}"));
            let host = host.on_http("/chat", reply.clone()).start().unwrap();
            let outcome = host.execute(&request);
            assert!(outcome.status() >= 400 && host.http_requests().len() == 1);
            assert_clean(&format!("{} {:?}", outcome.text(), outcome.error()));
            assert_clean_log(&host);
        }
    }
}
