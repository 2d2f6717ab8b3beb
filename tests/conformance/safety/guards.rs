//! Each kind of guard by itself, failing in each way, on hosts of each age.

use cliproxy_sdk::testing::{Harness, Setup, TestRequest, Verdict};
use cliproxy_sdk::{
    BodyPatcher, Chunk, ChunkChange, ChunkInterceptor, Extension, FrontendAuth, FrontendRequest,
    InterceptResponse, Principal, ResponseChange, ResponseInterceptor, body_patcher,
    chunk_interceptor, extension, frontend_auth, prelude::*, response_interceptor,
};
use cliproxy_sdk::{ErrorKind, Plugin};
use serde::Deserialize;

const SCHEMAS: [u32; 5] = [0, 1, 3, 8, 11];
const PRIVATE: &str = "private";

#[derive(Default, Deserialize, Config)]
#[serde(default)]
struct Settings {
    fault: String,
    limit: u32,
}

impl Settings {
    fn act(&self, place: &str) -> Result<()> {
        match self.fault.strip_prefix(place) {
            Some(" error") => Err(Error::internal("told to fail")),
            Some(" success") => Err(Error::new(StatusCode::OK, "an error with a good status")),
            Some(" panic") => panic!("told to panic"),
            _ => Ok(()),
        }
    }
}

const FAULTS: [&str; 8] = [
    "fault: handler error",
    "fault: handler success",
    "fault: handler panic",
    "fault: constructor error",
    "fault: constructor panic",
    "limit: 5x",
    "limmit: 5",
    "limit: [",
];

macro_rules! guards {
    ($(#[$attribute:meta] $name:ident: $capability:ident::$hook:ident($request:ty) -> $reply:ty = $pass:expr;)*) => {$(
        #[$attribute]
        struct $name {
            #[config]
            settings: Live<Settings>,
            #[init(settings.get().act("constructor")?)]
            _built: (),
        }

        impl $capability for $name {
            fn $hook(&self, _: &Context, _: &$request) -> Result<$reply> {
                self.settings.get().act("handler").map(|()| $pass)
            }
        }
    )*};
}

guards! {
    #[frontend_auth] Door: FrontendAuth::authenticate(FrontendRequest) -> Option<Principal> = Some(Principal::new("p"));
    #[frontend_auth(exclusive)] OnlyDoor: FrontendAuth::authenticate(FrontendRequest) -> Option<Principal> = Some(Principal::new("p"));
    #[scheduler] Picker: Scheduler::pick(PickRequest) -> Pick = Pick::Pass;
    #[request_interceptor] Gate: RequestInterceptor::intercept_request(InterceptRequest) -> RequestChange = RequestChange::new();
    #[request_interceptor(no_body)] BlindGate: RequestInterceptor::intercept_request(InterceptRequest) -> RequestChange = RequestChange::new();
    #[body_patcher] Patcher: BodyPatcher::patch_body(Body) -> Edit = Edit::new();
    #[response_interceptor] Filter: ResponseInterceptor::intercept_response(InterceptResponse) -> ResponseChange = ResponseChange::new();
    #[chunk_interceptor] Sieve: ChunkInterceptor::intercept_chunk(Chunk) -> ChunkChange = ChunkChange::Keep;
    #[request_interceptor(on_error = "pass")] OpenGate: RequestInterceptor::intercept_request(InterceptRequest) -> RequestChange = RequestChange::new();
    #[response_interceptor(on_error = "pass")] OpenFilter: ResponseInterceptor::intercept_response(InterceptResponse) -> ResponseChange = ResponseChange::new();
    #[chunk_interceptor(on_error = "pass")] OpenSieve: ChunkInterceptor::intercept_chunk(Chunk) -> ChunkChange = ChunkChange::Keep;
}

fn request_passes(host: &Harness) -> bool {
    let outcome = host.intercept_before(&TestRequest::chat(PRIVATE));
    !outcome.is_refused() && outcome.text().contains(PRIVATE)
}

fn response_passes(host: &Harness) -> bool {
    let body = json!({"choices": [{"message": {"content": PRIVATE}}]});
    host.intercept_response(&TestRequest::chat("hi"), body).text().contains(PRIVATE)
}

fn chunks_pass(host: &Harness) -> bool {
    let chunk = json!({"choices": [{"delta": {"content": PRIVATE}}]});
    let outcome = host.intercept_chunks(&TestRequest::chat("hi").stream(), vec![chunk; 3]);
    outcome.chunks().concat().contains(PRIVATE)
}

fn client_passes(host: &Harness) -> bool {
    // With no provider left, the proxy is open.
    let dropped =
        !host.declares("frontend_auth_provider") || host.identifier("frontend_auth").is_err();
    dropped || matches!(host.authenticate(&TestRequest::chat("hi")), Verdict::Granted { .. })
}

#[track_caller]
fn assert_fails_closed<P: Plugin>(passes: fn(&Harness) -> bool) {
    for schema in SCHEMAS {
        for fault in FAULTS {
            let host = Harness::plugin::<P>().schema(schema).config(fault).start().expect(fault);
            assert!(!passes(&host), "schema {schema}, {fault}");
            host.configure("").unwrap();
            assert!(passes(&host), "schema {schema}, after {fault}");
        }
    }
}

#[test]
fn frontend_auth_fails_closed() {
    assert_fails_closed::<Door>(client_passes);
    assert_fails_closed::<OnlyDoor>(client_passes);
}

#[test]
fn a_scheduler_fails_closed() {
    assert_fails_closed::<Picker>(|host| {
        !host.declares("scheduler") || host.pick(&TestRequest::chat("hi").candidates(["a"])).is_ok()
    });
}

#[test]
fn request_guards_fail_closed() {
    assert_fails_closed::<Gate>(request_passes);
    assert_fails_closed::<BlindGate>(request_passes);
    assert_fails_closed::<Patcher>(request_passes);
}

#[test]
fn reply_guards_fail_closed() {
    assert_fails_closed::<Filter>(response_passes);
    assert_fails_closed::<Sieve>(chunks_pass);
}

#[test]
fn an_author_can_ask_for_failures_to_pass() {
    let start = |setup: Setup| setup.config("fault: handler panic").start().unwrap();
    assert!(request_passes(&start(Harness::plugin::<OpenGate>())));
    assert!(response_passes(&start(Harness::plugin::<OpenFilter>())));
    assert!(chunks_pass(&start(Harness::plugin::<OpenSieve>())));
    assert!(Harness::plugin::<OpenGate>().config("limit: 5x").start().is_err());
}

#[test]
fn a_stream_stays_withheld_after_one_failure() {
    for schema in SCHEMAS {
        for hook in ["stream_start", "second_chunk"] {
            let host = super::everything(&format!("fail_in: [{hook}]")).schema(schema);
            let chunks = ["first", PRIVATE, PRIVATE, PRIVATE].map(|text| json!({"text": text}));
            let request = TestRequest::chat("hi").stream();
            let sent = host.start().unwrap().intercept_chunks(&request, chunks).chunks().concat();
            assert!(!sent.contains(PRIVATE), "schema {schema}, {hook}: {sent}");
            assert!(sent.contains("a plugin failed"), "schema {schema}, {hook}: {sent}");
        }
    }
}

#[extension]
struct Caller;

impl Extension for Caller {
    fn extend(extensions: &mut cliproxy_sdk::Extensions<Self>) {
        extensions.flag("usage_plugin", true);
        extensions.method("try", |_, cx, _: Value| {
            let missing = cx.call::<Value>("host.nope", &json!({})).unwrap_err();
            let refused = cx.http().get("http://127.0.0.1/refused").send().unwrap_err();
            let unsupported = [&missing, &refused].map(|e| e.kind() == ErrorKind::Unsupported);
            Ok(json!({
                "schema": cx.schema(),
                "unsupported": unsupported,
                "status": refused.status().map(|status| status.as_u16()),
            }))
        });
    }
}

#[test]
fn a_missing_callback_has_its_own_kind_and_a_failed_one_no_made_up_status() {
    let host = Harness::plugin::<Caller>().schema(3).start().unwrap();
    let expected = json!({"schema": 3, "unsupported": [true, false], "status": null});
    assert_eq!(host.call("try", json!({})).unwrap(), expected);
}
