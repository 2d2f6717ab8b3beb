//! The proxy's own keys, their cooldowns, and sessions, as a scheduler sees them.

use std::collections::BTreeSet;

use cliproxy_tests::*;
use serde_json::{Value, json};

fn start(setup: Setup) -> Host {
    setup.plugin(fixture("pool").named("pool"), "").start()
}

fn route(host: &Host, name: &str) -> Value {
    host.manage("GET", &format!("/plugins/pool/{name}")).send().ok().json()
}

#[test]
fn every_kind_of_key_is_known_by_the_id_that_the_host_offers() {
    let upstream = Upstream::echoing();
    let common = format!("base-url: ' {} ', models: [{{name: m, alias: m}}]", upstream.url());
    let extras = "proxy-url: direct, headers: {X-B: ' 2 ', X-A: 1, X-Empty: ''}";
    let mut setup = Host::builder();
    let lists = ["gemini", "interactions", "claude", "codex", "xai", "vertex"];
    for list in lists {
        let plain = format!("- {{api-key: ' {list}-1 ', {common}}}");
        let full = format!("- {{api-key: {list}-2, prefix: /team/, {extras}, {common}}}");
        setup = setup.set(&format!("{list}-api-key"), &format!("{plain}\n{full}"));
    }
    let compatible = format!(
        "- {{name: Off, disabled: true, api-key-entries: [{{api-key: off}}], {common}}}\n\
         - {{name: ' Acme ', {common}, api-key-entries: \
             [{{api-key: 007}}, {{api-key: 007}}, {{api-key: b, proxy-url: direct}}]}}"
    );
    let host = start(setup.set("openai-compatibility", &compatible));
    assert_eq!(route(&host, "keys"), 15);

    let mut offered = Vec::new();
    wait_until("every key is offered", || {
        host.chat("m", "hi").send();
        offered = route(&host, "offered").as_array().unwrap().clone();
        offered.len() == 15
    });
    assert!(offered.iter().all(|it| it[0] == it[1]), "{offered:?}");
    let keys: BTreeSet<_> = offered.iter().map(|it| it[2].as_str().unwrap().to_owned()).collect();
    let listed = lists.iter().flat_map(|list| [format!("{list}-1"), format!("{list}-2")]);
    assert_eq!(keys, listed.chain(["007".into(), "b".into()]).collect());
}

#[test]
fn a_reload_that_changes_only_the_proxys_keys_is_heard() {
    let upstream = Upstream::saying("hi");
    let host = start(Host::builder().upstream(&upstream));
    assert_eq!(route(&host, "keys"), 2);
    let added = format!("[{{api-key: new, base-url: '{}'}}]", upstream.url());
    host.reload(|setup| setup.set("claude-api-key", &added));
    wait_until("the new key is known", || route(&host, "keys") == 3);
}

#[test]
fn the_hosts_cooldown_of_a_key_is_read() {
    let upstream = Upstream::new(|request| match request.bearer() == UPSTREAM_KEYS[0] {
        true => Answer::json(429, json!({"error": {"message": "weekly limit"}})),
        false => Answer::chat(request, &["hi"]),
    });
    let host = start(Host::builder().upstream(&upstream).set("save-cooldown-status", "true"));
    let mut found = None;
    wait_until("a cooldown is saved", || {
        host.chat(MOCK_MODEL, &upstream.requests().len().to_string()).send().ok();
        let cooldowns = route(&host, "cooldowns");
        found = cooldowns.as_array().unwrap().iter().find(|it| it["model"].is_string()).cloned();
        found.is_some()
    });
    let mut found = found.unwrap();
    assert!(found["body"].take().as_str().unwrap().contains("weekly limit"));
    let expected = json!({
        "key": UPSTREAM_KEYS[0], "model": MOCK_MODEL, "status": 429, "body": null,
        "reason": "quota", "over_quota": true, "lasts": true,
    });
    assert_eq!(found, expected);
}

#[test]
fn a_session_keeps_its_key_and_a_failed_pick_is_left_to_the_host() {
    let upstream = Upstream::saying("hi");
    let host = start(Host::builder().upstream(&upstream));
    let keys_used = |call: &dyn Fn(String) -> Call| {
        let key_of = |number: u8| {
            call(number.to_string()).send().ok();
            upstream.last().bearer().to_owned()
        };
        (0..4).map(key_of).collect::<BTreeSet<_>>().len()
    };
    assert_eq!(keys_used(&|text| host.chat(MOCK_MODEL, &text)), 2);
    for header in ["X-Claude-Code-Session-Id", "Session_id"] {
        assert_eq!(keys_used(&|text| host.chat(MOCK_MODEL, &text).header(header, "s")), 1);
    }
    let conversation = |text| {
        let turns = [("user", "first".into()), ("assistant", "hi".into()), ("user", text)];
        let messages = turns.map(|(role, content)| json!({"role": role, "content": content}));
        host.post("/v1/chat/completions", &json!({"model": MOCK_MODEL, "messages": messages}))
    };
    assert_eq!(keys_used(&conversation), 1);

    assert_eq!(keys_used(&|_| host.chat(MOCK_MODEL, "hi").header("X-Panic", "1")), 2);
    host.wait_for_log("asked to");
}
