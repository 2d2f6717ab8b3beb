use cliproxy_sdk::testing::*;

use super::*;

fn fetch(host: &Harness) -> Outcome {
    host.manage(&TestRequest::post("/plugins/host-callback/fetch", ""))
}

#[test]
fn the_route_fetches_and_logs() {
    let host = Harness::new::<Fetcher>("url: https://status.test/ping");
    host.on_http("status.test/ping", TestReply::new("pong").status(202));
    assert_eq!(fetch(&host).json(), json!({"status": 202, "bytes": 4}));
    assert!(host.logged("the fetch gave 202"));
}

#[test]
fn the_operator_reads_why_a_fetch_failed() {
    let reply = fetch(&Harness::new::<Fetcher>(""));
    assert_eq!(reply.status(), 502);
    assert!(reply.text().contains("connection refused"), "{reply:?}");
}

#[test]
fn the_page_calls_nothing() {
    let host = Harness::new::<Fetcher>("");
    assert_eq!(host.resource(&TestRequest::get("/status")).status(), 200);
    assert!(host.http_requests().is_empty());
}
