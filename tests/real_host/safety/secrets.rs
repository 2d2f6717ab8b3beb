//! What an executor's upstream call carries back: its status, but not its key.

use cliproxy_tests::*;
use serde_json::json;

use super::both_ways;

fn relay(upstream: &Upstream) -> Host {
    let settings =
        format!("show: true\nkey: canary-setting\nurl: {}/chat?key=canary-url", upstream.url());
    let credential = json!({"type": "spy", "token": "canary-token"});
    Host::builder()
        .upstream(upstream)
        .set("api-keys", "[canary-client]")
        .credential("spy.json", credential)
        .plugin(fixture("everything"), &settings)
        .start()
}

#[test]
fn an_upstreams_status_survives_and_no_key_shows() {
    let upstream = Upstream::saying("hi");
    let host = relay(&upstream);
    for call in both_ways(&host, MOCK_MODEL) {
        call.bearer("canary-client").header("x-api-key", "canary-header").send().ok();
    }
    host.get("/v1/models").bearer("canary-setting").send().ok();
    host.manage("POST", "/spy/cb?key=value").json(&json!({"key": "canary-body"})).send().ok();

    for status in [401, 403, 429, 503] {
        upstream.answer_with(move |request| {
            let message = format!("bad key {} for {}", request.bearer(), request.path);
            Answer::json(status, json!({"error": {"message": message}}))
        });
        for call in both_ways(&host, "spy-model") {
            let reply = call.bearer("canary-client").send();
            assert_eq!(reply.status, status, "{}", reply.body);
            assert!(reply.body.contains("bad key") && !reply.body.contains("canary"), "{reply:?}");
            assert_eq!(upstream.last().bearer(), "canary-setting");
        }
    }

    // Go's error for a broken connection quotes the URL.
    upstream.answer_with(|_| Answer::status(200).header("bad header", "\0").cut());
    for call in both_ways(&host, "spy-model") {
        let reply = call.bearer("canary-client").send();
        assert!(reply.status >= 500 && !reply.body.contains("canary"), "{reply:?}");
    }

    for hook in ["authenticate", "before", "pick", "execute", "chunk", "parse", "manage"] {
        host.wait_for_log(&format!("everything: {hook}: "));
    }
    let log = host.log();
    for key in ["canary", MANAGEMENT_KEY, UPSTREAM_KEYS[0], UPSTREAM_KEYS[1]] {
        assert_eq!(log.lines().find(|line| line.contains(key)), None);
    }
}

#[test]
fn the_upstream_call_ends_when_the_client_leaves() {
    let upstream = Upstream::new(|_| Answer::sse().data("first").hang());
    let host = relay(&upstream);
    let mut stream = host.chat_stream("spy-model", "hi").bearer("canary-client").open();
    assert!(stream.any(|event| event.chat_text() == "first"));
    assert_eq!(upstream.abandoned(), 0);
    drop(stream);
    wait_until("the upstream call to end", || upstream.abandoned() == 1);
}
