//! `examples/oauth-provider`, against a provider that checks PKCE and rotates its tokens.

mod accounts;
mod oidc;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use cliproxy_tests::*;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

const FILE: &str = "auths/oauth-provider-dev@example.com.json";

type Form = HashMap<String, String>;

#[derive(Default)]
struct Provider {
    /// The query of the login page.
    login: Form,
    /// Only `access-N` and `refresh-N` are valid.
    generation: u32,
    lifetime: u64,
    access_revoked: bool,
}

impl Provider {
    fn answer(&mut self, request: &Received) -> Answer {
        let valid =
            request.bearer() == format!("access-{}", self.generation) && !self.access_revoked;
        match &*request.path {
            "/token" => self.token(&serde_urlencoded::from_str(&request.body).unwrap()),
            "/v1/models" if request.bearer() == "free-tier" => models("acme-small"),
            _ if !valid => Answer::json(401, json!({"error": {"message": "expired"}})),
            "/userinfo" => Answer::json(200, json!({"email": "dev@example.com"})),
            "/v1/models" => models("acme-large"),
            _ => Answer::chat(request, &["one ", "two ", "three"]),
        }
    }

    fn token(&mut self, form: &Form) -> Answer {
        let granted = match &*form["grant_type"] {
            "refresh_token" => form["refresh_token"] == format!("refresh-{}", self.generation),
            _ => {
                let challenge = URL_SAFE_NO_PAD.encode(Sha256::digest(&form["code_verifier"]));
                form["code"] == "the-code"
                    && challenge == self.login["code_challenge"]
                    && form["redirect_uri"] == self.login["redirect_uri"]
            }
        };
        if !granted || form["client_id"] != "test-client" {
            let refusal =
                json!({"error": "invalid_grant", "error_description": format!("{form:?}")});
            return Answer::json(400, refusal);
        }
        self.generation += 1;
        self.access_revoked = false;
        let [access, refresh] =
            ["access", "refresh"].map(|kind| format!("{kind}-{}", self.generation));
        Answer::json(
            200,
            json!({"access_token": access, "refresh_token": refresh, "expires_in": self.lifetime}),
        )
    }
}

fn models(id: &str) -> Answer {
    Answer::json(200, json!({"data": [{"id": id}]}))
}

pub fn settings(upstream: &Upstream) -> String {
    let url = upstream.url();
    format!(
        "authorize_url: {url}/authorize\ntoken_url: {url}/token\nuserinfo_url: {url}/userinfo\n\
         api_url: {url}/v1\nclient_id: test-client"
    )
}

struct Rig {
    provider: Arc<Mutex<Provider>>,
    upstream: Upstream,
    host: Host,
}

impl Rig {
    fn start(lifetime: u64, files: &[(&str, Value)]) -> Self {
        let provider = Arc::new(Mutex::new(Provider { lifetime, ..Provider::default() }));
        let shared = provider.clone();
        let upstream = Upstream::new(move |request| shared.lock().unwrap().answer(request));
        let setup = Host::builder().plugin(example("oauth-provider"), &settings(&upstream));
        let setup =
            files.iter().fold(setup, |setup, (path, json)| setup.file(path, json.to_string()));
        Self { provider, upstream, host: setup.start() }
    }

    /// Does what the management panel and the browser do, and gives the login's last status.
    fn log_in(&self, callback: &str) -> Value {
        let started = self.host.manage("GET", "/oauth-provider-auth-url").send().ok().json();
        let (page, query) = started["url"].as_str().unwrap().split_once('?').unwrap();
        assert_eq!(page, format!("{}/authorize", self.upstream.url()));
        let login: Form = serde_urlencoded::from_str(query).unwrap();
        assert_eq!(login["code_challenge_method"], "S256");
        self.provider.lock().unwrap().login = login.clone();

        let path = format!("/get-auth-status?state={}", login["state"]);
        let status = || self.host.manage("GET", &path).send().ok().json();
        assert_eq!(status()["status"], "wait");
        let back = format!("{}?state={}&{callback}", login["redirect_uri"], login["state"]);
        Call::new("GET", &back).send().ok();
        status()
    }

    /// The host lists models in the background, so the last request may not be a chat.
    fn last_chat(&self) -> Received {
        let mut requests = self.upstream.requests().into_iter();
        requests.rfind(|request| request.path == "/v1/chat/completions").unwrap()
    }

    fn file(&self) -> Value {
        wait_for("the credential's file", || {
            std::fs::read_to_string(self.host.folder().join(FILE)).ok()?.parse().ok()
        })
    }
}

fn credential() -> Value {
    json!({"type": "oauth-provider", "access_token": "access-0", "refresh_token": "refresh-0"})
}

#[test]
fn a_login_gives_models_and_replies() {
    let rig = Rig::start(3600, &[]);
    assert_eq!(rig.log_in("code=the-code")["status"], "ok");
    assert_eq!(rig.file()["refresh_token"], "refresh-1");
    rig.host.wait_for_model("acme-large");

    assert_eq!(rig.host.chat("acme-large", "hi").send().ok().chat_text(), "one two three");
    let events = rig.host.chat_stream("acme-large", "hi").send().ok().events();
    let pieces: Vec<_> =
        events.iter().map(Event::chat_text).filter(|text| !text.is_empty()).collect();
    assert_eq!(pieces, ["one ", "two ", "three"]);

    let messages = json!([{"role": "user", "content": "hi"}]);
    let request =
        json!({"model": "acme-large", "max_tokens": 9, "stream": true, "messages": messages});
    let events = rig.host.post("/v1/messages", &request).send().ok().events();
    let text =
        events.iter().filter_map(|event| event.json()["delta"]["text"].as_str().map(str::to_owned));
    assert_eq!(text.collect::<String>(), "one two three");

    assert_eq!(rig.provider.lock().unwrap().generation, 1, "a new token needs no refresh");
    let log = rig.host.log();
    assert!(!log.contains("access-1") && !log.contains("refresh-1"));
}

#[test]
fn a_failed_login_says_why_and_saves_nothing() {
    let rig = Rig::start(3600, &[]);
    for (callback, cause) in
        [("error=access_denied", "access_denied"), ("code=wrong", "invalid_grant")]
    {
        let status = rig.log_in(callback);
        assert!(status["error"].as_str().unwrap().ends_with(cause), "{status}");
    }
    assert_eq!(std::fs::read_dir(rig.host.folder().join("auths")).unwrap().count(), 0);
}

#[test]
fn refreshes_keep_coming_and_keep_the_users_fields() {
    let added =
        json!({"prefix": "team", "priority": 7, "note": "shared", "mine": {"list": [1, "a"]}});
    let mut file = credential();
    file.as_object_mut().unwrap().extend(added.as_object().unwrap().clone());
    let rig = Rig::start(2, &[(FILE, file)]);
    wait_until("three refreshes", || rig.provider.lock().unwrap().generation >= 3);
    rig.provider.lock().unwrap().lifetime = 3600;
    wait_until("a lasting token", || rig.file()["refresh_interval_seconds"] == 1800);

    let (file, generation) = (rig.file(), rig.provider.lock().unwrap().generation);
    assert_eq!(file["refresh_token"], format!("refresh-{generation}"));
    for (field, value) in added.as_object().unwrap() {
        assert_eq!(&file[field], value, "{field}");
    }
    rig.host.wait_for_model("team/acme-large");
    rig.host.chat("team/acme-large", "hi").send().ok();
    assert_eq!(rig.last_chat().json()["model"], "acme-large");
}

#[test]
fn a_new_login_is_refreshed_on_time() {
    let rig = Rig::start(2, &[]);
    rig.log_in("code=the-code");
    wait_until("two refreshes", || rig.provider.lock().unwrap().generation >= 3);
}

#[test]
fn a_401_refreshes_the_token_before_the_client_notices() {
    let rig = Rig::start(3600, &[]);
    rig.log_in("code=the-code");
    rig.host.wait_for_model("acme-large");
    for call in [Host::chat, Host::chat_stream] {
        rig.provider.lock().unwrap().access_revoked = true;
        assert_eq!(call(&rig.host, "acme-large", "hi").send().ok().chat_text(), "one two three");
    }
    wait_until("the new token to be saved", || rig.file()["refresh_token"] == "refresh-3");
}

#[test]
fn a_token_that_expired_while_the_proxy_was_off_gets_its_models() {
    let mut file = credential();
    file["access_token"] = "expired".into();
    Rig::start(3600, &[(FILE, file)]).host.wait_for_model("acme-large");
}

#[test]
fn each_credential_serves_its_own_models() {
    let free = json!({"type": "oauth-provider", "access_token": "free-tier"});
    let rig = Rig::start(3600, &[("auths/free.json", free)]);
    rig.host.wait_for_model("acme-small");
    assert_eq!(rig.host.models(), ["acme-small"]);
    rig.log_in("code=the-code");
    rig.host.wait_for_model("acme-large");
    for (model, token) in
        [("acme-large", "access-1"), ("acme-large", "access-1"), ("acme-small", "free-tier")]
    {
        rig.host.chat(model, "hi").send();
        assert_eq!(rig.last_chat().bearer(), token);
    }
}
