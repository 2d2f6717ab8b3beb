//! The rig itself, with no plugin: what the other tests take for granted.

use cliproxy_tests::*;
use serde_json::json;

#[test]
fn the_proxy_relays_and_reloads() {
    let upstream = Upstream::saying("one two");
    let host = Host::builder().upstream(&upstream).start();
    assert_eq!(host.chat(MOCK_MODEL, "hi").send().ok().chat_text(), "one two");
    assert_eq!(host.chat_stream(MOCK_MODEL, "hi").send().ok().chat_text(), "one two");
    assert!(UPSTREAM_KEYS.contains(&upstream.last().bearer()));
    host.manage("GET", "/plugins").send().ok();

    for key in ["first", "second", "third"] {
        assert_eq!(host.chat(MOCK_MODEL, "hi").bearer(key).send().status, 401);
        host.reload(|setup| setup.set("api-keys", &format!("[{key}]")));
        host.chat(MOCK_MODEL, "hi").bearer(key).send().ok();
    }
}

#[test]
fn the_upstream_sees_a_client_leave() {
    let chunk = || chat_chunk(json!({"content": "first"}), None);
    let upstream = Upstream::new(move |_| Answer::sse().data(chunk()).hang());
    let host = Host::builder().upstream(&upstream).start();
    let mut stream = host.chat_stream(MOCK_MODEL, "hi").open();
    assert_eq!(stream.next().unwrap().chat_text(), "first");
    assert_eq!(upstream.abandoned(), 0);
    drop(stream);
    wait_until("the upstream call to end", || upstream.abandoned() == 1);
}

#[test]
fn the_host_speaks_a_schema_that_the_sdk_knows() {
    let schema = host_schema();
    assert!(cliproxy_abi::schema::first_host(schema).is_some(), "schema {schema} is new");
}
