use std::time::Duration;

use super::{OAuth, OAuthProvider, Step};
use crate::{auth_provider, plugin, testing::*};

#[auth_provider(provider = "acme")]
#[plugin(export = false)]
struct Standard;

impl OAuthProvider for Standard {
    fn oauth(&self) -> OAuth {
        OAuth::device("https://acme.test/device", "https://acme.test/token", "client").scope("a  b")
    }
}

#[auth_provider(provider = "acme")]
#[plugin(export = false)]
struct Odd;

impl OAuthProvider for Odd {
    fn oauth(&self) -> OAuth {
        OAuth::authorization_code(
            "https://acme.test/login#top",
            "https://acme.test/token",
            "client",
        )
        .client_secret(&"the-secret".into())
        .userinfo_url("https://acme.test/me")
        .keep("team")
        .on_request(
            |step, post, params| if step == Step::Redeem { post.json(&params) } else { post },
        )
        .on_reply(|_, reply| *reply = reply["data"].take())
    }
}

fn refusal(code: &str) -> TestReply {
    TestReply::new(json!({"error": code})).status(400)
}

fn started(replies: impl IntoIterator<Item = TestReply>) -> (Harness, Value) {
    let host = Harness::new::<Standard>("");
    let device = json!({
        "device_code": "device-secret", "user_code": "WDJB MJHT", "expires_in": "600",
        "verification_uri": "https://acme.test/activate",
    });
    host.on_http("/device", TestReply::new(device));
    for reply in replies {
        host.on_http("/token", reply);
    }
    let login = host.start_login().unwrap();
    (host, login)
}

fn poll_after(host: &Harness, login: &Value, seconds: u64) -> Result<Value, Failure> {
    host.advance(Duration::from_secs(seconds));
    host.poll_login(login)
}

#[test]
fn a_device_login_keeps_the_providers_pace() {
    let granted = TestReply::new(json!({"access_token": "new", "email": "dev@example.com"}));
    let (host, login) = started([
        refusal("authorization_pending"),
        refusal("slow_down").status(200),
        refusal("authorization_pending"),
        TestReply::fail("connection reset"),
        TestReply::new("busy").status(503),
        granted,
    ]);
    assert_eq!(login["URL"], "https://acme.test/activate?user_code=WDJB+MJHT");
    assert_eq!(host.http_requests()[0].text(), "client_id=client&scope=a+b");

    let mut last = Value::Null;
    for (polls, interval) in [5, 5, 10, 10, 20, 40].into_iter().enumerate() {
        assert_eq!(poll_after(&host, &login, interval - 4).unwrap()["Status"], "pending");
        assert_eq!(host.http_requests().len(), polls + 1, "too early");
        last = poll_after(&host, &login, 4).unwrap();
        assert_eq!(host.http_requests().len(), polls + 2);
    }
    assert_eq!(last["Auth"]["FileName"], "acme-dev@example.com.json");
    assert_eq!(last["Auth"]["Metadata"]["email"], "dev@example.com");
}

#[test]
fn a_device_login_ends_with_its_cause_and_no_secret() {
    for (reply, wait, cause) in [
        (refusal("access_denied"), 5, "access_denied"),
        (refusal("expired_token"), 5, "expired"),
        (refusal("authorization_pending"), 600, "expired"),
        (refusal("invalid_client"), 5, "invalid_client"),
        (refusal("bad device-secret"), 5, "HTTP 400"),
        (TestReply::new(json!({"token": "device-secret"})), 5, "no `access_token`"),
    ] {
        let (host, login) = started([reply]);
        let message = poll_after(&host, &login, wait).unwrap_err().message;
        assert!(message.contains(cause) && !message.contains("-secret"), "{message}");
        assert!(!host.logged("-secret"));
    }
}

#[test]
fn a_verification_address_must_be_a_web_page() {
    let host = Harness::new::<Standard>("");
    let device = json!({"device_code": "d", "user_code": "1", "verification_uri": "javascript:1"});
    host.on_http("/device", TestReply::new(device));
    assert!(host.start_login().unwrap_err().message.contains("not a web page"));
}

#[test]
fn an_odd_provider_is_adapted_and_its_grant_outlives_a_failed_userinfo() {
    let host = Harness::new::<Odd>("");
    let grant = json!({"data": {"access_token": "new", "team": 7, "other": 8, "sub": "user-1"}});
    host.on_http("/token", TestReply::new(grant));
    let login = host.start_login().unwrap();
    let url = login["URL"].as_str().unwrap();
    assert!(
        url.ends_with("#top") && url.contains("login?") && !url.contains("the-secret"),
        "{url}"
    );

    host.return_from_login(&login, "the-code").unwrap();
    let file = host.poll_login(&login).unwrap()["Auth"]["Metadata"].take();
    assert_eq!(
        [&file["team"], &file["other"], &file["email"]],
        [&json!(7), &Value::Null, &json!("user-1")]
    );
    assert_eq!(host.http_requests()[0].json()["client_secret"], "the-secret");
}

#[auth_provider(provider = "acme")]
#[plugin(export = false)]
struct Renamed;

impl OAuthProvider for Renamed {
    fn oauth(&self) -> OAuth {
        OAuth::authorization_code("https://acme.test/login", "https://acme.test/token", "client")
            .userinfo_url("https://acme.test/me")
            .keep_as("access_token", "key")
            .keep_as("refresh_token", "renewal")
            .keep_as("id", "user_id")
            .keep("scope")
    }
}

#[test]
fn a_file_can_have_names_of_its_own_and_fields_of_the_user() {
    let host = Harness::new::<Renamed>("");
    let grant = json!({"access_token": "a1", "refresh_token": "r1", "scope": "granted"});
    host.on_http("/token", TestReply::new(grant));
    host.on_http("/token", TestReply::new(json!({"access_token": "a2"})));
    host.on_http("/me", TestReply::new(json!({"id": 7, "sub": "dev", "scope": "other"})));
    let fields = |file: &Value| {
        assert_eq!((file.get("access_token"), file.get("refresh_token")), (None, None));
        json!([file["key"], file["renewal"], file["user_id"], file["scope"]])
    };

    let login = host.start_login().unwrap();
    host.return_from_login(&login, "the-code").unwrap();
    let mut file = host.poll_login(&login).unwrap()["Auth"]["Metadata"].take();
    assert_eq!(fields(&file), json!(["a1", "r1", 7, "granted"]));

    file["type"] = "acme".into();
    let refreshed = host.refresh(&TestCredential::new("dev.json", file)).unwrap();
    assert!(host.http_requests()[2].text().ends_with("refresh_token=r1"));
    assert_eq!(fields(&refreshed["Auth"]["Metadata"]), json!(["a2", "r1", 7, "granted"]));
}
