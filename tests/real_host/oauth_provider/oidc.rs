//! The login kit against npm's oidc-provider, a certified OpenID server.

use std::{
    collections::BTreeMap,
    fs,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use super::*;

struct Oidc {
    process: Child,
    url: String,
}

impl Oidc {
    fn start(token_lifetime: u32) -> Self {
        // Given as text, so that it imports from the folder that `.ci/install` has filled.
        let mut process = Command::new("node")
            .args(["--input-type=module", "--eval", include_str!("../../oidc/server.mjs")])
            .args(["server", &token_lifetime.to_string()])
            .current_dir(root().join("target/oidc"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("Node runs in target/oidc; see .ci/install");
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines().map(Result::unwrap);
        let url = lines.find(|line| line.starts_with("http://")).expect("the server starts");
        std::thread::spawn(move || lines.for_each(drop));
        Self { process, url }
    }
}

impl Drop for Oidc {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[derive(Default)]
struct Browser(BTreeMap<String, String>);

impl Browser {
    /// Sends the cookies, keeps the new ones, and follows redirects.
    fn send(&mut self, oidc: &Oidc, call: Call) -> Reply {
        let cookies: Vec<_> =
            self.0.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let reply = call.header("cookie", &cookies.join("; ")).send();
        for cookie in reply.headers.get_all("set-cookie") {
            let (name, rest) = cookie.to_str().unwrap().split_once('=').unwrap();
            self.0.insert(name.into(), rest.split(';').next().unwrap().into());
        }
        match reply.header("location") {
            Some(path) if path.starts_with('/') => self.open(oidc, &format!("{}{path}", oidc.url)),
            Some(url) => self.open(oidc, url),
            None => reply,
        }
    }

    fn open(&mut self, oidc: &Oidc, url: &str) -> Reply {
        self.send(oidc, Call::new("GET", url))
    }
}

/// Starts a login, lets `user` see its page, and gives its last status.
fn log_in(host: &Host, provider: &str, user: impl FnOnce(&str)) -> Value {
    let started = host.manage("GET", &format!("/{provider}-auth-url")).send().ok().json();
    let path = format!("/get-auth-status?state={}", started["state"].as_str().unwrap());
    let status = || host.manage("GET", &path).send().ok().json();
    assert_eq!(status()["status"], "wait");
    user(started["url"].as_str().unwrap());
    wait_for("the login to end", || Some(status()).filter(|status| status["status"] != "wait"))
}

fn card(host: &Host) -> Value {
    host.manage("GET", "/auth-files").send().ok().json()["files"][0].take()
}

#[test]
fn a_code_login_is_refreshed_until_its_grant_is_revoked() {
    let (oidc, api) = (Oidc::start(4), Upstream::new(|_| models("acme")));
    let (url, api) = (&oidc.url, api.url());
    let settings = format!(
        "authorize_url: {url}/auth\ntoken_url: {url}/token\nuserinfo_url: {url}/me\n\
         api_url: {api}\nclient_id: test-client"
    );
    let host = Host::builder().plugin(example("oauth-provider"), &settings).start();
    let status =
        log_in(&host, "oauth-provider", |page| drop(Browser::default().open(&oidc, page).ok()));
    assert_eq!(status["status"], "ok", "{status}");
    assert_eq!(card(&host)["email"], "dev@example.com");

    let mut tokens = Vec::new();
    wait_until("three rotations", || {
        let file: Value = fs::read_to_string(host.folder().join(FILE)).unwrap().parse().unwrap();
        tokens.push(file["refresh_token"].as_str().unwrap().to_owned());
        tokens.dedup();
        tokens.len() > 3
    });
    let replay =
        format!("grant_type=refresh_token&client_id=test-client&refresh_token={}", tokens[0]);
    let post = Call::new("POST", &format!("{url}/token")).body(replay);
    assert_eq!(post.header("content-type", "application/x-www-form-urlencoded").send().status, 400);
    wait_until("the host to stop", || card(&host)["status_message"] == "unauthorized");
    assert!(tokens.iter().all(|token| !host.log().contains(token)));
}

#[test]
fn a_device_login_is_refused_and_then_approved() {
    let oidc = Oidc::start(3600);
    let host = Host::builder()
        .plugin(fixture("device-login").named("device"), &format!("url: {}", oidc.url))
        .start();
    let answering = |answer: &str| {
        log_in(&host, "device", |page| {
            let (address, code) = page.split_once("?user_code=").unwrap();
            host.wait_for_log(&format!("confirm the code {code}"));
            let mut browser = Browser::default();
            let form = browser.open(&oidc, page).ok().body;
            let token =
                form.split_once(r#"name="xsrf" value=""#).unwrap().1.split('"').next().unwrap();
            let post = Call::new("POST", address)
                .body(format!("xsrf={token}&user_code={code}&{answer}=yes"));
            browser.send(&oidc, post.header("content-type", "application/x-www-form-urlencoded"));
        })
    };
    let refused = answering("abort");
    assert!(refused["error"].as_str().unwrap().ends_with("access_denied"), "{refused}");
    assert_eq!(answering("confirm")["status"], "ok");
    assert_eq!(card(&host)["email"], "dev@example.com");
}
