//! `RequestChange::reply`, which the host passes on with no framing of its own.

use cliproxy_tests::*;
use serde_json::json;

use crate::executors::Checks;

#[test]
fn every_official_client_reads_an_interceptors_reply() {
    let upstream = Upstream::saying("from the upstream");
    let host = Host::builder().upstream(&upstream).plugin(fixture("canned"), "").start();
    if host_schema() < 2 {
        host.chat(MOCK_MODEL, "private").send();
        return assert!(!upstream.last().body.contains("private"));
    }
    let checks = &mut Checks::default();
    for (client, stream) in Client::each_way() {
        let got = client.ask(&host, MOCK_MODEL, "hi").stream(stream).send();
        checks.has((client, stream), &got, json!({"text": "one\ntwo"}));
    }
    assert!(upstream.requests().is_empty());
}
