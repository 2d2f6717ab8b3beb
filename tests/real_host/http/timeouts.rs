//! No call waits for ever, with either client.

use super::*;

/// `host` goes through the host's client, and `own` through the SDK's.
fn both_clients(upstream: &Upstream, settings: &str) -> Host {
    let credentials = [("host", json!({})), ("own", json!({"proxy_url": "direct"}))];
    let host = courier(&upstream.url(), settings, &credentials).without_cooling().start();
    credentials.iter().for_each(|(key, _)| host.wait_for_model(key));
    host
}

fn hanging(first: fn() -> Answer) -> Upstream {
    Upstream::new(move |request| match &*request.path {
        "/chat" => first().hang(),
        _ => Answer::status(200),
    })
}

fn one_event() -> Answer {
    Answer::sse().data(chat_chunk(json!({"content": "first"}), None))
}

#[test]
fn a_timeout_is_a_504_and_closes_the_connection() {
    let upstream = hanging(Answer::sse);
    let host = both_clients(&upstream, "timeout_ms: 2000");
    for key in ["host", "own"] {
        assert_eq!(host.chat(key, "hi").send().status, 504);
        assert_eq!(host.chat_stream(key, "hi").send().status, 504);
    }
    host.wait_for_log("the upstream's reply took over 2s");
    wait_until("the connections to close", || upstream.abandoned() == 4);
}

#[test]
fn a_stream_that_falls_silent_ends_with_an_error() {
    let upstream = hanging(one_event);
    let host = both_clients(&upstream, "idle_ms: 2000");
    for key in ["host", "own"] {
        let reply = host.chat_stream(key, "hi").send().ok();
        assert!(reply.body.contains("first") && reply.body.contains("timed out"), "{reply:?}");
    }
    host.wait_for_log("the upstream sent nothing for 2s");
    wait_until("the connections to close", || upstream.abandoned() == 2);
}

#[test]
fn a_handler_learns_that_its_client_has_left() {
    let upstream = hanging(Answer::sse);
    let host = both_clients(&upstream, "follow_up: true");
    let client = host.start_chat("host", false);
    wait_until("the upstream call", || !chats(&upstream).is_empty());
    drop(client);
    let later = wait_for("a later call", || {
        upstream.requests().into_iter().find(|request| request.path == "/later")
    });
    assert_eq!(later.header("x-canceled"), Some("true"));
}

#[test]
fn streams_that_hang_do_not_stall_a_deletion_or_the_reloads_behind_it() {
    for first in [Answer::sse, one_event] {
        let upstream = hanging(first);
        let host = both_clients(&upstream, "");
        let _clients = ["host", "own"].map(|key| host.start_chat(key, true));
        wait_until("the upstream calls", || chats(&upstream).len() == 2);
        host.manage("DELETE", "/plugins/courier").send().ok();
        wait_until("the connections to close", || upstream.abandoned() == 2);
        host.reload(|setup| setup.set("api-keys", "[another]"));
    }
}

#[test]
fn a_listing_that_hangs_does_not_stall_a_deletion() {
    let upstream = provider();
    let host = both_clients(&upstream, "");
    upstream.answer_with(|request| match &*request.path {
        "/models" => Answer::sse().hang(),
        _ => Answer::status(200),
    });
    let seen = upstream.requests().len();
    let file = json!({"type": "courier", "key": "new"});
    std::fs::write(host.folder().join("auths/new.json"), file.to_string()).unwrap();
    wait_until("a listing", || {
        upstream.requests()[seen..].iter().any(|call| call.path == "/models")
    });
    host.manage("DELETE", "/plugins/courier").send().ok();
}
