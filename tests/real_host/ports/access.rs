//! Who and what gets in.

use super::*;

#[test]
fn frontend_auth_lets_named_clients_in_beside_the_proxys_keys() {
    let host = with(&Upstream::saying("hi"), "frontend-auth", "clients:\n  ci: ci-key").start();
    let status = |key| host.get("/v1/models").bearer(key).send().status;
    assert_eq!([status("ci-key"), status(CLIENT_KEY), status("other")], [200, 200, 401]);
    assert_eq!(host.get("/v1/models").anonymous().send().status, 401);
}

#[test]
fn frontend_auth_finds_a_key_wherever_the_proxy_finds_its_own() {
    let host = with(&Upstream::saying("hi"), "frontend-auth", "clients:\n  ci: ci-key").start();
    for (key, status) in [(CLIENT_KEY, 200), ("ci-key", 200), ("other", 401)] {
        let list = |query: &str| host.get(&format!("/v1/models{query}")).anonymous();
        let calls = [
            list("").header("authorization", key),
            list("").header("authorization", &format!("bearer  {key}")),
            list("").header("x-goog-api-key", key),
            list("").bearer("stale").header("x-api-key", key),
            list(&format!("?key={key}")),
            list(&format!("?auth_token={key}")),
        ];
        assert_eq!(calls.map(|call| call.send().status), [status; 6], "{key}");
    }
}

#[test]
fn a_later_hook_knows_the_principal_and_the_model_that_was_asked_for() {
    let upstream = Upstream::saying("hi");
    let host = Host::builder().upstream(&upstream).plugin(fixture("named-clients"), "").start();
    for (key, who) in [("anns-key", "ann"), (CLIENT_KEY, "another")] {
        let reply = host.chat("fast", "hi").bearer(key).send();
        let seen = format!("{who} asked for fast, routed to {MOCK_MODEL}");
        assert!(reply.body.contains(&seen), "{}", reply.body);
    }
}

#[test]
fn frontend_auth_exclusive_takes_the_place_of_the_proxys_keys() {
    let host = Host::builder().plugin(example("frontend-auth-exclusive"), "").start();
    let call = host.get("/v1/models").anonymous().header("X-Example-Frontend-Auth", "exclusive");
    assert_eq!(call.send().status, 200);
    assert_eq!(host.get("/v1/models").bearer(CLIENT_KEY).send().status, 401);
}

#[test]
fn request_lifecycle_keeps_the_keyword_from_the_upstream() {
    let upstream = Upstream::saying("hi");
    let host = with(&upstream, "request-lifecycle", "reject_keyword: swordfish").start();
    let reply = host.chat(MOCK_MODEL, "the word is swordfish").send();
    if host_schema() >= 2 {
        assert_eq!(reply.status, 403);
        assert_eq!(reply.json()["error"]["type"], "plugin_request_rejected");
        assert!(upstream.requests().is_empty());
    } else {
        assert!(!upstream.last().body.contains("swordfish"));
        host.wait_for_log("v7.2.103");
    }
    assert_eq!(host.chat(MOCK_MODEL, "hello").send().chat_text(), "hi");
}

#[test]
fn request_lifecycle_frees_a_slot_when_its_client_leaves() {
    let upstream = Upstream::new(|request| match request.json()["stream"] == true {
        true => Answer::sse().data(chat_chunk(json!({"content": "a"}), None)).hang(),
        false => Answer::chat(request, &["hi"]),
    });
    let host = with(&upstream, "request-lifecycle", "max_concurrency: 1").start();
    let mut first = host.chat_stream(MOCK_MODEL, "one").open();
    assert_eq!(first.next().unwrap().chat_text(), "a");
    let second = host.chat(MOCK_MODEL, "two").send();
    let expected = if host_schema() >= 2 { (429, Some("1")) } else { (200, None) };
    assert_eq!((second.status, second.header("retry-after")), expected);
    drop(first);
    wait_until("the slot", || host.chat(MOCK_MODEL, "three").send().status == 200);
}

#[test]
fn request_lifecycle_reads_the_text_that_the_upstream_would() {
    let upstream = Upstream::saying("hi");
    let host = with(&upstream, "request-lifecycle", "reject_keyword: 机密").start();
    let body = chat_request(MOCK_MODEL, "机密", false).to_string().replace("机密", r"\u673a\u5bc6");
    let status = host.chat(MOCK_MODEL, "").body(body).send().status;
    assert!(status == 403 || host_schema() == 1, "{status}");
    assert!(upstream.requests().iter().all(|sent| sent.json()["messages"].is_null()));
}
