//! Which errors cool a credential down, and what the log says of them.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use cliproxy_tests::*;
use serde_json::json;

fn failing(change: impl FnOnce(Setup) -> Setup) -> Host {
    let setup = Host::builder().plugin(fixture("failing"), "");
    let host = change(setup.credential("a.json", json!({"type": "failing"}))).start();
    host.wait_for_model("failing");
    host
}

#[track_caller]
fn assert_serves(host: &Host, after: &str) {
    let reply = host.chat("failing", "hi").send();
    assert_eq!(reply.status, 200, "after {after}: {}", reply.body);
}

#[test]
fn an_error_that_is_no_fault_of_the_credential_leaves_it_in_service() {
    let host = failing(|setup| setup);
    for (prompt, status, message) in [
        ("panic", 500, "a plugin failed; the proxy's log has the cause"),
        ("question mark", 500, "a plugin failed; the proxy's log has the cause"),
        ("old host", 500, "a plugin failed; the proxy's log has the cause"),
        ("scoped", 500, "overloaded"),
        ("bad request", 400, "no such field"),
        ("too large", 413, "over the limit"),
    ] {
        for call in [host.chat("failing", prompt), host.chat_stream("failing", prompt)] {
            let reply = call.send();
            assert_eq!(
                (reply.status, &reply.json()["error"]["message"]),
                (status, &json!(message))
            );
            assert_serves(&host, prompt);
        }
        let late = format!("late {prompt}");
        let events = host.chat_stream("failing", &late).send().ok().events();
        let error = events.iter().find(|event| event.data.contains("\"error\"")).unwrap();
        assert_eq!(error.json()["error"]["message"], message);
        assert_serves(&host, &late);
    }

    let messages = json!({"model": "failing", "messages": [{"role": "user", "content": "hi"}]});
    let count = host.post("/v1/messages/count_tokens", &messages).send();
    assert_eq!(count.status, 501);
    assert!(count.body.contains("needs the output `anthropic`"), "{}", count.body);
    assert_serves(&host, "a count");
}

#[test]
fn an_upstreams_failure_still_cools_it_down() {
    let host = failing(|setup| setup);
    // The host rewrites the file after its first use, and loading that clears a cooldown.
    wait_until("the credential to cool down", || {
        assert_eq!(host.chat("failing", "overloaded").send().status, 503);
        host.chat("failing", "hi").send().status != 200
    });
}

#[test]
fn a_fault_in_the_plugin_lets_the_host_try_the_next_credential() {
    let host = failing(|setup| setup.credential("b.json", json!({"type": "failing"})));
    wait_until("both credentials", || host.chat("failing", "only b").send().status == 200);
    for _ in 0..4 {
        assert_eq!(host.chat("failing", "only b").send().ok().chat_text(), "fine");
    }
    host.wait_for_log("this file is corrupt");
}

#[test]
fn a_logged_error_has_the_requests_id_its_line_and_its_causes() {
    let host = failing(|setup| setup);
    let source = include_str!("../../fixtures/failing/src/lib.rs");
    for (prompt, text) in [
        ("panic", "panicked: told to"),
        ("context", "reading the limit: invalid digit found in string"),
        ("question mark", "invalid digit found in string"),
        ("old host", "host.not.yet: unsupported host callback host.not.yet"),
    ] {
        host.chat("failing", prompt).send();
        host.chat_stream("failing", prompt).send();
        host.chat_stream("failing", &format!("late {prompt}")).send();
        let line =
            source.lines().position(|line| line.contains(&format!("{prompt:?} =>"))).unwrap();
        let expected = format!("{text} (at tests/fixtures/failing/src/lib.rs:{})", line + 1);
        let log = host.log();
        let lines: Vec<_> = log.lines().filter(|line| line.contains(&expected)).collect();
        assert_eq!(lines.len(), 3, "{expected}\n{log}");
        // The host prints dashes where it has no id.
        assert!(lines.iter().all(|line| !line.contains("[--------]")), "{lines:?}");
    }
}

#[test]
fn an_error_that_no_client_gets_is_logged() {
    let upstream = Upstream::saying("fine");
    let host = failing(|setup| setup.upstream(&upstream));
    host.chat(MOCK_MODEL, "hi").send().ok();
    host.wait_for_log("request.normalize: meant for a client (at tests/fixtures/failing");
}

#[test]
fn a_dependencys_debug_lines_cross_only_when_asked_for() {
    for (asked, crosses) in [("", false), ("other, chatty-crate", true), ("*", true)] {
        let host = failing(|setup| setup.set("debug", "true").env("CLIPROXY_PLUGIN_DEBUG", asked));
        assert_serves(&host, "the start");
        assert!(host.log().contains("the plugin's own detail"));
        assert_eq!(host.log().contains("a dependency's detail"), crosses, "{asked}");
    }
}

/// Sends one request over the Responses WebSocket, and reads until `end` has come or it closes.
fn over_websocket(host: &Host, model: &str, end: &str) -> String {
    let mut socket = TcpStream::connect(host.url().trim_start_matches("http://")).unwrap();
    socket.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
    let handshake = format!(
        "GET /v1/responses HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {CLIENT_KEY}\r\n\
         Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\
         Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
    );
    socket.write_all(handshake.as_bytes()).unwrap();
    let mut reader = BufReader::new(&socket);
    assert!((&mut reader).lines().any(|line| line.unwrap().is_empty()));

    let input = json!([{"role": "user", "content": "say hi"}]);
    let request = json!({"type": "response.create", "model": model, "input": input}).to_string();
    // A text frame with a 16-bit length and a mask of zeros. Spaces make it long enough for that.
    let header = [0x81, 0xFE, 1, 0, 0, 0, 0, 0];
    (&socket).write_all(&[&header, format!("{request:256}").as_bytes()].concat()).unwrap();
    let mut read = Vec::new();
    while reader.read_until(b'}', &mut read).unwrap() > 0 {
        if String::from_utf8_lossy(&read).contains(end) {
            break;
        }
    }
    String::from_utf8_lossy(&read).into_owned()
}

#[test]
fn a_model_request_that_is_routed_back_to_its_maker_ends_with_the_reason() {
    let host = Host::builder()
        .plugin(fixture("model-caller"), "")
        .plugin(fixture("scripted"), "")
        .env("OUTPUT_FORMAT", "responses")
        .start();
    host.wait_for_model("forwarded");
    host.wait_for_model("scripted");
    let expected = if host_schema() < 2 { "nested too deep" } else { "response.completed" };
    let read = over_websocket(&host, "forwarded", expected);
    assert!(read.contains(expected), "{read}\n{}", host.log());
}
