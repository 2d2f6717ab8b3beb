//! What interceptors' replies add up to.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use cliproxy_sdk::{
    Chunk, ChunkChange, ChunkInterceptor, InterceptResponse, ResponseChange, UsageObserver,
    UsageRecord, chunk_interceptor, prelude::*, testing::*, usage_observer,
};

#[request_interceptor]
#[chunk_interceptor]
#[plugin(export = false)]
struct Guard {
    has_failed: AtomicBool,
}

impl RequestInterceptor for Guard {
    fn intercept_request(&self, _: &Context, request: &InterceptRequest) -> Result<RequestChange> {
        if request.body().get::<u32>("max_tokens")? > Some(100) {
            return Ok(RequestChange::refuse(StatusCode::TOO_MANY_REQUESTS, "too many")
                .header("retry-after", "3"));
        }
        let change =
            RequestChange::new().remove_header("X-TRACE").edit(Edit::new().remove("meta.user"));
        Ok(change.edit(Edit::new().set("seen", true)))
    }
}

impl ChunkInterceptor for Guard {
    fn start_stream(&self, _: &Context, _: &InterceptResponse) -> Result<ResponseChange> {
        assert!(self.has_failed.swap(true, Relaxed), "the first start fails");
        Ok(ResponseChange::new())
    }

    fn intercept_chunk(&self, _: &Context, _: &Chunk) -> Result<ChunkChange> {
        Ok(ChunkChange::Keep)
    }
}

fn send(body: &str) -> Outcome {
    Harness::new::<Guard>("")
        .intercept_before(&TestRequest::new("anthropic", body).header("x-trace", "1"))
}

#[test]
fn edits_add_up_and_headers_go_to_the_request_or_its_refusal() {
    let passed = send(r#"{"meta":{"user":1}}"#);
    assert_eq!((&*passed.text(), passed.header("x-trace")), (r#"{"meta":{},"seen":true}"#, None));
    let refused = send(r#"{"max_tokens":9000}"#);
    assert_eq!((refused.status(), refused.header("retry-after")), (429, Some("3")));
}

#[test]
fn a_repeated_key_cannot_hide_a_value_from_a_guard() {
    for body in [r#"{"max_tokens":9000,"max_tokens":1}"#, r#"{"meta":{"user":1},"met\u0061":{}}"#] {
        let refused = send(body);
        assert!(refused.status() == 400 && refused.text().contains("twice"), "{}", refused.text());
    }
}

#[test]
fn a_retried_stream_starts_afresh() {
    let (host, request) = (Harness::new::<Guard>(""), TestRequest::chat("hi").stream());
    host.intercept_chunks(&request, [""; 0]);
    assert_eq!(host.intercept_chunks(&request, ["{}"]).chunks(), ["{}"]);
}

#[chunk_interceptor]
#[plugin(export = false)]
struct Doubler;

impl ChunkInterceptor for Doubler {
    fn intercept_chunk(&self, _: &Context, chunk: &Chunk) -> Result<ChunkChange> {
        Ok(match chunk.body().get::<u32>("n")? {
            Some(0) => ChunkChange::Drop,
            Some(n) => Edit::new().set("n", n * 2).into(),
            None => ChunkChange::Keep,
        })
    }
}

#[test]
fn bare_events_that_share_a_chunk_are_intercepted_one_by_one() {
    let joined = |events: &[&str]| events.join("\n\ndata: ");
    let (zero, one, two) = (r#"{"n":0}"#, r#"{"n":1}"#, r#"{"n":2}"#);
    let chunks = [joined(&[one, zero, "{}"]), joined(&[zero, zero]), joined(&["{}", "{}"])];
    let host = Harness::new::<Doubler>("");
    let outcome = host.intercept_chunks(&TestRequest::chat("hi").stream(), chunks);
    assert_eq!(outcome.chunks(), [joined(&[two, "{}"]), joined(&["{}", "{}"])]);
}

#[request_interceptor]
#[usage_observer]
#[plugin(export = false)]
struct Canned;

impl RequestInterceptor for Canned {
    fn intercept_request(&self, _: &Context, request: &InterceptRequest) -> Result<RequestChange> {
        let metadata = request.metadata();
        log::info!(
            "request {:?} {:?} {}",
            metadata.caller_scope(),
            metadata.is_token_count(),
            metadata.is_nested()
        );
        RequestChange::reply(request, |out| out.text("line\nbreak"))
    }
}

impl UsageObserver for Canned {
    fn observe_usage(&self, _: &Context, record: &UsageRecord) -> Result<()> {
        log::info!("usage {:?}", record.caller_scope());
        Ok(())
    }
}

#[test]
fn a_usage_record_has_the_scope_that_the_real_host_gave_its_request() {
    let host = Harness::new::<Canned>("");
    for (method, frame) in [
        ("request.intercept_before", "request.intercept_before.json"),
        ("usage.handle", "usage.handle.json"),
    ] {
        host.replay(method, &cliproxy_tests::frame(frame)).unwrap();
    }
    let scope = r#"Some("32692b8ad965bf013d908d1f328e33701e810fd85d9bd91fc5ef2ffd38eab216")"#;
    assert!(
        host.logged(&format!("request {scope} Some(false) false"))
            && host.logged(&format!("usage {scope}"))
    );

    host.intercept_before(&TestRequest::chat("hi").bearer("client-key-fake").nested());
    host.intercept_before(
        &TestRequest::chat("hi").metadata("request_path", "/v1/messages/count_tokens"),
    );
    assert!(
        host.logged(&format!("request {scope} Some(false) true"))
            && host.logged("Some(true) false")
    );
}
