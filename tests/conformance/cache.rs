//! `PerCredential`.

use std::time::Duration;

use cliproxy_sdk::{Credential, cache::PerCredential, prelude::*, testing::*};
use serde::Deserialize;

#[derive(Deserialize, Config)]
struct Settings {
    #[serde(default)]
    prefix: String,
}

/// Answers with its token, once the API has accepted that.
#[executor(provider = "acme", scope = "oauth")]
#[plugin(export = false)]
struct Trader {
    #[config]
    settings: Live<Settings>,
    tokens: PerCredential<String>,
}

impl Executor for Trader {
    fn reply(&self, cx: &Context, request: &ExecuteRequest, out: &mut Writer) -> Result<()> {
        let trade = |cx: &Context, _: Credential| {
            let reply = cx.http().get("http://acme.test/token").send()?.error_for_status()?;
            Ok((self.settings.get().prefix.clone() + reply.text()?, Duration::from_secs(600)))
        };
        self.tokens.using(cx, request.credential(), trade, |token| {
            cx.http().get(format!("http://acme.test/api/{token}")).send()?.error_for_status()?;
            out.text(token)
        })
    }
}

fn trader(tokens: impl IntoIterator<Item = TestReply>) -> Harness {
    let host = Harness::new::<Trader>("");
    for token in tokens {
        host.on_http("/token", token);
    }
    host.on_http("/api/good", TestReply::new(""));
    host.on_http("/api/stale", TestReply::new("").status(401));
    host.on_http("/api/limited", TestReply::new("").status(429));
    host
}

fn as_user(name: &str, key: &str) -> TestRequest {
    TestRequest::chat("hi")
        .credential(TestCredential::new(name, json!({"type": "acme", "key": key})))
}

fn trades(host: &Harness) -> usize {
    host.http_requests().iter().filter(|request| request.url().ends_with("/token")).count()
}

#[test]
fn a_value_lasts_until_its_time_its_file_or_the_settings_change() {
    let host = trader((1..=5).map(|number| TestReply::new(format!("good{number}"))));
    let token = |name, key| host.execute(&as_user(name, key)).content();
    assert_eq!([token("a", "k"), token("b", "k"), token("a", "k")], ["good1", "good2", "good1"]);

    host.advance(Duration::from_secs(400));
    host.configure("# the same").unwrap();
    assert_eq!(token("a", "k"), "good1");
    host.advance(Duration::from_secs(200));
    assert_eq!(token("a", "k"), "good3");
    assert_eq!(token("a", "other"), "good4");
    host.configure("prefix: good-").unwrap();
    assert_eq!(token("a", "other"), "good-good5");
}

#[test]
fn only_a_401_gets_a_new_value_and_only_once() {
    for (tokens, status, traded) in
        [(["stale", "good"], 200, 2), (["stale", "stale"], 401, 2), (["limited", "good"], 429, 1)]
    {
        let host = trader(tokens.map(TestReply::new));
        let outcome = host.execute(&as_user("a", "k").stream());
        assert_eq!((outcome.status(), trades(&host)), (status, traded), "{tokens:?}");
    }
}

#[test]
fn a_failure_is_not_kept() {
    let host = trader([TestReply::new("").status(503), TestReply::new("good")]);
    assert_eq!([(); 2].map(|()| host.execute(&as_user("a", "k")).status()), [503, 200]);
}

#[test]
fn requests_that_are_refused_together_share_one_new_value() {
    let host = trader(["stale", "good1", "good2"].map(TestReply::new));
    std::thread::scope(|threads| {
        for _ in 0..16 {
            threads.spawn(|| assert_eq!(host.execute(&as_user("a", "k")).content(), "good1"));
        }
    });
    assert_eq!(trades(&host), 2);
}

#[test]
fn a_fetch_that_hangs_holds_up_no_other_credential() {
    let host = trader([TestReply::silence(), TestReply::new("good")]);
    std::thread::scope(|threads| {
        threads.spawn(|| assert!(host.execute(&as_user("a", "k")).error().is_some()));
        host.wait_until(|_| trades(&host) == 1);
        assert_eq!(host.execute(&as_user("b", "k")).content(), "good");
        host.disconnect();
    });
}
