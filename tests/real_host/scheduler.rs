//! `examples/scheduler`: which credential the upstream sees.

use std::collections::BTreeSet;

use cliproxy_tests::*;

/// The keys that the upstream saw for four whole replies and four streamed ones.
fn keys_used(host: &Host, upstream: &Upstream) -> Vec<String> {
    let calls = [host.chat(MOCK_MODEL, "hi"), host.chat_stream(MOCK_MODEL, "hi")];
    let key_of = |call: &Call| {
        assert_eq!(call.clone().send().ok().chat_text(), "one two");
        upstream.last().bearer().to_owned()
    };
    calls.iter().flat_map(|call| [call; 4]).map(key_of).collect()
}

fn start(settings: &str) -> (Host, Upstream) {
    let upstream = Upstream::saying("one two");
    (Host::builder().upstream(&upstream).plugin(example("scheduler"), settings).start(), upstream)
}

fn takes_turns(keys: &[String]) -> bool {
    keys.windows(2).all(|pair| pair[0] != pair[1])
}

fn only(keys: Vec<String>) -> String {
    assert!(keys.iter().all(|key| *key == keys[0]), "{keys:?}");
    keys[0].clone()
}

/// The ids of the configured credentials, which only a scheduler is told.
fn credential_ids(upstream: &Upstream) -> BTreeSet<String> {
    let host =
        Host::builder().upstream(upstream).plugin(fixture("everything"), "show: true").start();
    host.chat(MOCK_MODEL, "hi").send().ok();
    let pick = host.wait_for_log("pick: ");
    let ids = pick.split('"').filter(|text| text.starts_with("openai-compatibility:"));
    ids.map(String::from).collect()
}

#[test]
fn each_auth_id_gets_its_own_credential() {
    let (host, upstream) = start("auth_id: not-a-candidate");
    assert!(takes_turns(&keys_used(&host, &upstream)));

    let pinned = credential_ids(&upstream).into_iter().map(|id| {
        host.reload(|setup| setup.settings("scheduler", &format!("auth_id: {id}")));
        only(keys_used(&host, &upstream))
    });
    assert_eq!(pinned.collect::<BTreeSet<_>>(), UPSTREAM_KEYS.map(String::from).into());
}

#[test]
fn a_delegate_overrides_the_proxys_own_strategy() {
    let (host, upstream) = start("delegate: fill-first");
    only(keys_used(&host, &upstream));

    host.reload(|setup| setup.set("routing", "strategy: fill-first").settings("scheduler", ""));
    only(keys_used(&host, &upstream));
    host.reload(|setup| setup.settings("scheduler", "delegate: round-robin"));
    assert!(takes_turns(&keys_used(&host, &upstream)));
}

#[test]
fn the_settings_in_upstreams_readme_leave_the_pick_to_the_host() {
    let (host, upstream) = start("auth_id: \"\"\ndelegate: \"\"\ndeny: false\nx-note: as in Go");
    assert!(takes_turns(&keys_used(&host, &upstream)));
}

#[test]
fn deny_refuses_with_its_status_and_sends_nothing_upstream() {
    let (host, upstream) = start("deny: true\ndelegate: fill-first");
    for call in [host.chat(MOCK_MODEL, "hi"), host.chat_stream(MOCK_MODEL, "hi")] {
        let reply = call.send();
        assert_eq!(reply.status, 403);
        assert!(reply.body.contains("denies all requests"), "{}", reply.body);
    }
    assert!(upstream.requests().is_empty());
}

#[test]
fn an_excluded_credential_is_never_used() {
    let upstream = Upstream::saying("one two");
    // It excludes every candidate but the first.
    let host = Host::builder().upstream(&upstream).plugin(fixture("everything"), "").start();
    only(keys_used(&host, &upstream));
}
