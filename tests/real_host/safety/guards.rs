//! A guard that fails, or is set up wrongly, lets nothing through.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};

use cliproxy_tests::*;

use super::{CONTENT, PROMPT, both_ways, everything};

/// Schema 1 cannot refuse in an interceptor, so there the upstream gets an emptied body.
#[track_caller]
fn assert_blocked(host: &Host, upstream: &Upstream, case: &str) {
    let before = upstream.requests().len();
    for call in both_ways(host, MOCK_MODEL) {
        let status = call.send().status;
        assert!(status >= 400 || host_schema() == 1, "{case}: {status}");
    }
    let sent = &upstream.requests()[before..];
    assert!(sent.is_empty() || host_schema() == 1, "{case}: {sent:?}");
    assert!(sent.iter().all(|request| !request.body.contains(PROMPT)), "{case}: {sent:?}");
}

#[track_caller]
fn assert_passes(host: &Host, upstream: &Upstream) {
    for call in both_ways(host, MOCK_MODEL) {
        assert_eq!(call.send().ok().chat_text(), CONTENT);
        assert!(upstream.last().body.contains(PROMPT));
    }
}

fn failures(hooks: &[&str]) -> Vec<String> {
    let both = |hook| ["panic_in", "fail_in"].map(|how| format!("{how}: [{hook}]"));
    hooks.iter().flat_map(both).collect()
}

#[test]
fn a_failure_before_the_upstream_refuses_the_request() {
    let (host, upstream) = everything("");
    assert_passes(&host, &upstream);
    for settings in failures(&["before", "after", "pick"]) {
        host.reload(|setup| setup.settings("everything", &settings));
        assert_blocked(&host, &upstream, &settings);
    }
}

#[test]
fn a_failure_after_the_upstream_withholds_the_content() {
    let (host, _upstream) = everything("");
    for settings in failures(&["response", "stream_start", "chunk", "second_chunk"]) {
        host.reload(|setup| setup.settings("everything", &settings));
        let [whole, streamed] = both_ways(&host, MOCK_MODEL);
        let body = if settings.contains("response") { whole } else { streamed }.send().body;
        assert!(body.contains("\"error\""), "{settings}: {body}");
        assert!(CONTENT.split(' ').all(|word| !body.contains(word)), "{settings}: {body}");
    }
}

#[test]
fn a_typo_at_first_load_passes_nothing_until_it_is_fixed() {
    for (library, typo, hint) in [
        (example("scheduler"), "deny: ture", "`deny`"),
        (example("scheduler"), "denny: true", "`deny`"),
        (example("scheduler"), "refuse: true", "`deny`"),
        (example("scheduler"), "config:\n  deny: true", "up one level"),
        (fixture("everything"), "deny: ture", "`deny`"),
        (fixture("everything"), "denny: true", "`deny`"),
        (fixture("everything"), "panic_in: [constructor]", "told to panic"),
        (fixture("everything"), "fail_in: [constructor]", "told to fail"),
    ] {
        let (id, upstream) = (library.id.clone(), Upstream::saying(CONTENT));
        let host = Host::builder().upstream(&upstream).plugin(library, typo).start();
        assert_eq!(host.plugin(&id)["registered"], true, "{typo}");
        assert!(host.wait_for_log("is refused until").contains(hint), "{typo}");
        assert_blocked(&host, &upstream, typo);

        host.reload(|setup| setup.settings(&id, "deny: false"));
        assert_passes(&host, &upstream);
    }
}

#[test]
fn a_typo_at_a_reload_keeps_the_last_good_settings() {
    let (host, upstream) = everything("deny: true");
    for typo in ["deny: fasle", "denny: false"] {
        host.reload(|setup| setup.settings("everything", typo));
        assert_eq!(host.plugin("everything")["registered"], true);
        assert_blocked(&host, &upstream, typo);
    }
    host.wait_for_log("the last good settings stay in use");
}

#[test]
fn a_typo_in_a_plugin_that_guards_nothing_leaves_only_its_form() {
    let host = Host::builder().plugin(fixture("ticker"), "round: 5x").start();
    assert!(host.plugin("ticker")["config_fields"].to_string().contains("Not applied"));
    assert!(!host.get("/v1/models").send().ok().json().to_string().contains("ticker"));
    host.wait_for_log("`round`");
    host.reload(|setup| setup.settings("ticker", "round: 5"));
    assert_eq!(super::status(&host)["round"], 5);
}

#[test]
fn no_failure_of_frontend_auth_opens_the_proxy() {
    let upstream = Upstream::saying(CONTENT);
    let keyless = Host::builder().upstream(&upstream).set("api-keys", "[]");
    keyless.clone().start().get("/v1/models").anonymous().send().ok();

    let faults = [failures(&["authenticate", "constructor"]), vec!["denny: true".into()]].concat();
    for fault in faults {
        let settings = format!("key: sesame\n{fault}");
        let host = keyless.clone().plugin(fixture("everything"), &settings).start();
        for call in [host.get("/v1/models"), host.chat(MOCK_MODEL, PROMPT)] {
            for call in
                [call.clone().anonymous(), call.clone().bearer("wrong"), call.bearer("sesame")]
            {
                assert_eq!(call.send().status, 401, "{fault}");
            }
        }
        host.reload(|setup| setup.settings("everything", "key: sesame"));
        host.get("/v1/models").bearer("sesame").send().ok();
        assert_eq!(host.get("/v1/models").anonymous().send().status, 401);
    }
    assert!(upstream.requests().is_empty());
}

#[test]
fn the_completion_comes_after_the_hook_that_the_host_gave_up_on() {
    let upstream = Upstream::saying("hi");
    let host = Host::builder().upstream(&upstream).plugin(fixture("slow-hook"), "").start();
    if host_schema() < 2 {
        host.wait_for_log("needs CLIProxyAPI v7.2.103");
        return;
    }
    let body = chat_request(MOCK_MODEL, "slow", false).to_string();
    let mut client = TcpStream::connect(host.url().trim_start_matches("http://")).unwrap();
    let head = format!("Authorization: Bearer {CLIENT_KEY}\r\nContent-Length: {}", body.len());
    write!(client, "POST /v1/chat/completions HTTP/1.1\r\nHost: a\r\n{head}\r\n\r\n{body}")
        .unwrap();
    host.wait_for_log("the hook waits");

    // To the host this is leaving, and it answers once it has sent the completion.
    client.shutdown(Shutdown::Write).unwrap();
    let mut answer = String::new();
    client.read_to_string(&mut answer).unwrap();
    assert!(answer.starts_with("HTTP/1.1 499"), "{answer}");
    host.chat(MOCK_MODEL, "hi").send().ok();
    host.wait_for_log("ended as Succeeded, admitted: Some(true)");

    let data = host.folder().join("plugins/data/slow-hook");
    std::fs::create_dir_all(&data).unwrap();
    std::fs::write(data.join("release"), "").unwrap();
    let ended = host.wait_for_log("ended as Canceled");
    assert!(ended.contains("admitted: Some(true)"), "{ended}");
}
