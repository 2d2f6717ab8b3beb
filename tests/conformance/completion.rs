//! Completion is the last thing that a plugin sees of a request, in any order of the host's calls.

use std::sync::Barrier;
use std::thread;

use cliproxy_sdk::{
    Chunk, ChunkChange, ChunkInterceptor, CompletedRequest, InterceptResponse, PerRequest,
    RequestCompletion, ResponseChange, ResponseInterceptor, UsageObserver, UsageRecord,
    WebSocketEvent, WebSocketObserver, chunk_interceptor, prelude::*, request_completion,
    response_interceptor, testing::*, usage_observer, websocket_observer,
};

/// A hook of the model `slow` meets its test here twice: once it has begun, and in order to end.
static SLOW_HOOK: Barrier = Barrier::new(2);

#[request_interceptor(phase = "both")]
#[response_interceptor]
#[chunk_interceptor]
#[websocket_observer(optional)]
#[usage_observer]
#[request_completion]
#[plugin(export = false)]
struct Witness {
    hooks: PerRequest<u32>,
}

impl Witness {
    fn see<T: Default>(&self, id: &str, model: &str) -> Result<T> {
        if model == "slow" {
            SLOW_HOOK.wait();
            SLOW_HOOK.wait();
        }
        self.hooks.with(id, |hooks| *hooks += 1);
        log::info!("hook of {id}.");
        assert_ne!(model, "slow", "a hook's panic must not lose the completion");
        Ok(T::default())
    }
}

impl RequestInterceptor for Witness {
    fn intercept_request(&self, _: &Context, request: &InterceptRequest) -> Result<RequestChange> {
        self.see(request.request_id(), request.model())
    }
}

impl ResponseInterceptor for Witness {
    fn intercept_response(&self, _: &Context, reply: &InterceptResponse) -> Result<ResponseChange> {
        self.see(reply.request_id(), reply.model())
    }
}

impl ChunkInterceptor for Witness {
    fn intercept_chunk(&self, _: &Context, chunk: &Chunk) -> Result<ChunkChange> {
        self.see(chunk.request_id(), chunk.model())
    }
}

impl WebSocketObserver for Witness {
    fn observe_event(&self, _: &Context, event: &WebSocketEvent) -> Result<()> {
        self.see(event.request_id(), event.model())
    }
}

impl UsageObserver for Witness {
    fn observe_usage(&self, _: &Context, record: &UsageRecord) -> Result<()> {
        self.hooks.with(record.request_id().unwrap(), |hooks| *hooks += 1);
        log::info!("usage leaves {} values", self.hooks.len());
        Ok(())
    }
}

impl RequestCompletion for Witness {
    fn complete(&self, _: &Context, request: &CompletedRequest) -> Result<()> {
        let id = request.request_id();
        let from_the_start = self.hooks.try_with(id, |hooks| *hooks);
        log::info!("end of {id}. {:?} in all, {from_the_start:?}", self.hooks.take(id));
        Ok(())
    }
}

const HOOKS: [fn(&Harness, &TestRequest); 5] = [
    |host, request| drop(host.intercept_before(request)),
    |host, request| drop(host.intercept_after(request)),
    |host, request| drop(host.intercept_response(request, "{}")),
    |host, request| drop(host.intercept_chunks(request, ["{}"])),
    |host, request| drop(host.websocket_event(request, json!({"type": "a"}))),
];

fn request(id: &str) -> TestRequest {
    TestRequest::chat("hi").id(id)
}

fn story(host: &Harness, id: &str) -> Vec<String> {
    host.logs().into_iter().filter(|line| line.contains(&format!(" of {id}."))).collect()
}

fn holds_nothing(host: &Harness) -> bool {
    let late = request("late").field("RequestID", "late");
    host.complete(&late, "succeeded").unwrap();
    host.usage(&late).unwrap();
    host.logged("usage leaves 0 values")
}

#[test]
fn nothing_runs_after_the_completion_and_nothing_unseen_goes_on() {
    let (host, gone) = (Harness::new::<Witness>(""), request("gone"));
    host.complete(&gone, "canceled").unwrap();
    HOOKS.iter().for_each(|hook| hook(&host, &gone));
    host.complete(&gone, "canceled").unwrap();
    assert!(matches!(&story(&host, "gone")[..], [only] if only.contains("end of")));
    assert!(host.intercept_before(&gone).is_refused());
    assert!(host.intercept_chunks(&gone, ["{}"]).chunks().is_empty());
    assert!(holds_nothing(&host));
}

#[test]
fn a_completion_follows_the_hook_that_it_overtook() {
    for hook in HOOKS {
        let (host, slow) = (Harness::new::<Witness>(""), request("a").model("slow"));
        let early = thread::scope(|scope| {
            scope.spawn(|| hook(&host, &slow));
            SLOW_HOOK.wait();
            host.complete(&slow, "canceled").unwrap();
            host.intercept_after(&request("a"));
            let early = story(&host, "a");
            SLOW_HOOK.wait();
            early
        });
        assert_eq!(early, [""; 0]);
        let story = story(&host, "a");
        assert!(story.len() == 2 && story[1].contains("end of a. Some(1)"), "{story:?}");
        assert!(holds_nothing(&host));
    }
}

#[test]
fn racing_calls_end_each_request_once_and_last() {
    let (host, start) = (Harness::new::<Witness>(""), Barrier::new(HOOKS.len() + 1));
    let complete: fn(&Harness, &TestRequest) = |host, it| host.complete(it, "canceled").unwrap();
    let ids: Vec<_> = (0..200).map(|number| number.to_string()).collect();
    thread::scope(|scope| {
        for call in HOOKS.into_iter().chain([complete]) {
            let (host, start, ids) = (&host, &start, &ids);
            scope.spawn(move || {
                for id in ids {
                    start.wait();
                    call(host, &request(id));
                }
            });
        }
    });
    for id in &ids {
        let story = story(&host, id);
        let end = story.iter().position(|line| line.contains("end of"));
        assert_eq!(end, Some(story.len() - 1), "{story:?}");
    }
    assert!(holds_nothing(&host));
}

#[test]
fn a_request_that_began_before_an_update_can_be_told() {
    let (old, new) = (request("old"), request("new"));
    let host = Harness::new::<Witness>("");
    host.intercept_before(&old);
    let host = host.restart().unwrap();
    host.intercept_before(&new);
    for request in [old, new] {
        host.intercept_response(&request, "{}");
        host.complete(&request, "succeeded").unwrap();
    }
    assert!(host.logged("end of old. Some(1) in all, None"));
    assert!(host.logged("end of new. Some(2) in all, Some(2)"));
}

#[chunk_interceptor]
#[response_interceptor(model_lists)]
#[plugin(export = false)]
struct Replies {
    seen: PerRequest<()>,
}

impl ChunkInterceptor for Replies {
    fn intercept_chunk(&self, _: &Context, chunk: &Chunk) -> Result<ChunkChange> {
        let saw_start = self.seen.try_with(chunk.request_id(), |()| ()).is_some();
        Ok(Edit::replace(saw_start.to_string()).into())
    }
}

impl ResponseInterceptor for Replies {
    fn intercept_response(&self, _: &Context, reply: &InterceptResponse) -> Result<ResponseChange> {
        self.seen.with(reply.request_id(), |()| ());
        Ok(Edit::new().set("kind", reply.kind()).set("open", self.seen.len()).into())
    }
}

#[test]
fn without_a_request_interceptor_a_stream_starts_with_its_headers() {
    let host = Harness::new::<Replies>("");
    assert_eq!(host.intercept_chunks(&request("new"), ["{}"]).text(), "true");
    let midway = json!({"RequestID": "old", "ChunkIndex": 7, "Body": "{}"});
    assert_eq!(host.call("response.intercept_stream_chunk", midway).unwrap()["Body"], "false");
}

#[test]
fn a_model_list_reaches_only_a_plugin_that_asks_for_it() {
    for schema in [10, 11] {
        let [witness, replies] = [Harness::plugin::<Witness>(), Harness::plugin::<Replies>()]
            .map(|setup| setup.schema(schema).start().unwrap());
        for id in ["first", "second"] {
            let list = request(id).bearer("key");
            assert_eq!(witness.intercept_model_list(&list, "{}").text(), "{}");
            assert_eq!(story(&witness, id), [""; 0]);
            let edited = replies.intercept_model_list(&list, "{}").json();
            assert_eq!(edited, json!({"kind": "model_list", "open": 1}));
        }
    }
}
