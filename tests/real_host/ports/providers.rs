//! Logins, models and commands.

use super::*;

/// Logs in as the management panel does, with a browser that follows the URL.
fn log_in(host: &Host, provider: &str) {
    let login = host.manage("GET", &format!("/{provider}-auth-url")).send().ok().json();
    let [url, state] = ["url", "state"].map(|key| login[key].as_str().unwrap());
    let status = || {
        host.manage("GET", &format!("/get-auth-status?state={state}")).send().json()["status"]
            .take()
    };
    assert_eq!(status(), "wait");
    Call::new("GET", url).send().ok();
    wait_until("the login", || status() == "ok");
}

fn credential(host: &Host, name: &str) -> Value {
    let file = std::fs::read(host.folder().join("auths").join(name)).unwrap();
    // The host may be writing it.
    serde_json::from_slice(&file).unwrap_or_default()
}

#[test]
fn auth_logs_in_and_refreshes() {
    let stale = json!({"type": "example-auth", "token": "stale", "note": "mine"});
    let host = Host::builder().plugin(example("auth"), "").credential("old.json", stale).start();
    let has_token = |file: &Value| file["token"].as_str().is_some_and(|token| token.len() == 43);
    log_in(&host, "example-auth");
    wait_until("the new file", || has_token(&credential(&host, "example-auth-demo.json")));
    // Older hosts refresh only through the provider's executor, and this plugin has none.
    let old = wait_for("the old file's token", || {
        Some(credential(&host, "old.json")).filter(|file| match host_schema() {
            3.. => has_token(file),
            _ => file["token"] == "stale",
        })
    });
    assert_eq!(old["note"], "mine");
}

#[test]
fn model_lists_its_own_and_each_credentials() {
    let file = json!({"type": "example-model", "models": ["example-large"]});
    let host = Host::builder().plugin(example("model"), "").credential("a.json", file).start();
    host.wait_for_model("example-model");
    host.wait_for_model("example-large");
}

#[test]
fn cli_lists_the_credential_files() {
    let setup = Host::builder().plugin(example("cli"), "");
    let run = setup.credential("a.json", json!({"type": "acme"})).run(&["-example-cli-command"]);
    assert_eq!(run.code, Some(0));
    assert!(run.stdout.contains("credential files: 1\na.json\tacme\n"), "{}", run.stdout);
}

#[test]
fn simple_serves_its_model_after_a_login() {
    let upstream = Upstream::saying("untouched");
    let host = with(&upstream, "simple", "config1: true\nconfig2: extra-key").start();
    log_in(&host, "plugin-example");
    let model = "plugin-example-model";
    let reply = wait_for("the credential", || {
        Some(host.chat(model, "one two").bearer("extra-key").send()).filter(|it| it.status == 200)
    });
    assert_eq!(reply.chat_text(), "ONE TWO");
    assert_eq!(host.chat_stream(model, "one two").send().chat_text(), "ONE TWO");
    assert_eq!(host.chat(model, "hi").bearer("other").send().status, 401);
    wait_until("a usage record", || {
        assert_eq!(host.chat_stream(MOCK_MODEL, "hi").send().chat_text(), "untouched");
        host.manage("GET", "/plugins/simple/status").send().ok().json()["usage_records"] != 0
    });
}

#[test]
fn simple_runs_its_command() {
    let run = Host::builder().plugin(example("simple"), "").run(&["-plugin-example-command"]);
    assert!(run.code == Some(0) && run.stdout.contains("plugin-example-model\n"), "{}", run.stdout);
}
