//! The meter beside a plugin's other capabilities, and on hosts that do not run here.

use std::{fs, time::Duration};

use cliproxy_sdk::limits::Limits;
use cliproxy_sdk::{
    BodyPatcher, Chunk, ChunkChange, ChunkInterceptor, Meter, body_patcher, chunk_interceptor,
    meter, meter::MeteredRequest, prelude::*, testing::*,
};

/// Logs each record. The model's name can ask for trouble.
#[request_interceptor]
#[chunk_interceptor]
#[meter]
struct Busy {
    limits: Limits,
}

fn log_record(request: &MeteredRequest) -> Result<()> {
    let (usage, about) = (request.usage(), if request.is_estimated() { "~" } else { "" });
    log::info!("record: {:?} {about}{}+{}", request.outcome(), usage.input(), usage.output());
    assert_ne!(request.requested_model(), "panic");
    Ok(())
}

impl Meter for Busy {
    fn record(&self, _: &Context, request: &MeteredRequest) -> Result<()> {
        log_record(request)
    }
}

impl RequestInterceptor for Busy {
    fn intercept_request(&self, _: &Context, request: &InterceptRequest) -> Result<RequestChange> {
        let change = RequestChange::from(self.limits.hold(request, request.model(), 1)?);
        Ok(change.header("x-own", "kept").edit(Edit::new().set("user", "own")))
    }
}

impl ChunkInterceptor for Busy {
    fn intercept_chunk(&self, _: &Context, _: &Chunk) -> Result<ChunkChange> {
        Ok(Edit::new().set("own", true).into())
    }
}

#[body_patcher]
#[meter]
struct Patching;

impl Meter for Patching {
    fn record(&self, _: &Context, request: &MeteredRequest) -> Result<()> {
        log_record(request)
    }
}

impl BodyPatcher for Patching {
    fn patch_body(&self, _: &Context, _: &Body) -> Result<Edit> {
        Ok(Edit::new().set("user", "own"))
    }
}

fn hosts() -> [Harness; 2] {
    [3, 11].map(|schema| Harness::plugin::<Busy>().schema(schema).start().unwrap())
}

fn records(host: &Harness) -> Vec<String> {
    host.logs().iter().filter_map(|line| Some(line.split_once("record: ")?.1.to_owned())).collect()
}

fn chunk(text: &str, finish: Option<&str>) -> Value {
    json!({"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": finish}]})
}

fn with_usage(mut chunk: Value, output: u64) -> Value {
    chunk["usage"] = json!({"prompt_tokens": 9, "completion_tokens": output});
    chunk
}

fn stream() -> [Value; 3] {
    [chunk("Hi", None), chunk("", Some("stop")), with_usage(json!({"choices": []}), 2)]
}

fn chat(fields: Value) -> TestRequest {
    let mut body = json!({"stream": true, "messages": [{"role": "user", "content": "12345678"}]});
    body.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    TestRequest::new("chat-completions", body).stream()
}

#[test]
fn usage_is_asked_for_and_hidden_beside_the_plugins_own_edits() {
    let options = [
        json!(null),
        json!({}),
        json!({"include_usage": false}),
        json!({"include_usage": "true"}),
        json!(7),
    ];
    for host in hosts() {
        for (number, options) in options.iter().enumerate() {
            let request = chat(json!({"stream_options": options}));
            let sent = host.intercept_before(&request);
            assert_eq!(sent.json()["stream_options"]["include_usage"], true, "{options}");
            assert_eq!((sent.header("x-own"), &sent.json()["user"]), (Some("kept"), &json!("own")));

            let reply = host.intercept_chunks(&request, stream());
            assert_eq!(reply.chunks().len(), 2);
            assert!(reply.chunks().iter().all(|chunk| chunk.contains(r#""own":true"#)));
            assert_eq!(records(&host), vec!["Succeeded 9+2"; number + 1]);
        }
    }
}

#[test]
fn events_that_share_a_chunk_are_counted_and_their_usage_hidden() {
    for host in hosts() {
        let request = chat(json!({}));
        host.intercept_before(&request);
        let joined = stream().map(|event| event.to_string()).join("\n\ndata: ");
        let reply = host.intercept_chunks(&request, [joined]);
        assert_eq!((&*reply.content(), reply.events().len()), ("Hi", 2));
        assert!(reply.events().iter().all(|event| event["own"] == true));
        assert_eq!(records(&host), ["Succeeded 9+2"]);
    }
}

#[test]
fn usage_beside_content_is_cut_out_unless_the_client_asked() {
    for host in hosts() {
        for asks in [false, true] {
            let request = chat(json!({"stream_options": {"include_usage": asks}}));
            host.intercept_before(&request);
            let reply = host.intercept_chunks(&request, [with_usage(chunk("Hi", Some("stop")), 2)]);
            assert_eq!((&*reply.content(), reply.text().contains("usage")), ("Hi", asks));
        }
    }
}

#[test]
fn a_body_patcher_and_the_meter_both_edit_on_the_newest_host() {
    let sent = Harness::new::<Patching>("").intercept_before(&chat(json!({}))).json();
    assert_eq!(
        (&sent["user"], &sent["stream_options"]),
        (&json!("own"), &json!({"include_usage": true}))
    );
}

#[test]
fn the_first_of_several_choices_to_finish_does_not_end_the_count() {
    for host in hosts() {
        let request = chat(json!({"n": 2}));
        host.intercept_before(&request);
        let chunks =
            [with_usage(chunk("a", Some("stop")), 1), with_usage(json!({"choices": []}), 500)];
        host.intercept_chunks(&request, chunks);
        host.complete(&request, "succeeded").unwrap();
        assert_eq!(records(&host), ["Succeeded 9+500"]);
    }
}

#[test]
fn each_ending_gives_one_record() {
    let error = json!({"error": {"message": "overloaded"}});
    for (is_sent, chunks, outcome, record) in [
        (true, stream().to_vec(), "canceled", "Succeeded 9+2"),
        (true, stream()[..2].to_vec(), "succeeded", "Succeeded ~6+1"),
        (true, vec![chunk("twelve bytes", None)], "canceled", "Canceled ~6+3"),
        (true, vec![chunk("Hi", None), error], "succeeded", "Failed ~6+1"),
        (true, vec![], "canceled", "Canceled ~6+0"),
        (true, vec![], "failed", "Failed ~0+0"),
        (false, vec![], "canceled", "Canceled 0+0"),
        (false, vec![], "rejected", "Rejected 0+0"),
    ] {
        for host in hosts() {
            let request = chat(json!({}));
            host.intercept_before(&request);
            if is_sent {
                host.intercept_after(&request);
                host.intercept_chunks(&request, chunks.clone());
            }
            host.complete(&request, outcome).unwrap();
            assert_eq!(records(&host), [record]);
        }
    }
}

#[test]
fn a_reply_that_cannot_be_read_is_not_free() {
    let (host, request) = (Harness::new::<Patching>(""), chat(json!({})));
    host.intercept_before(&request);
    host.intercept_response(&request, json!({"answer": "Hi"}));
    assert_eq!(records(&host), ["Failed ~6+0"]);
}

#[test]
fn interactions_and_images_have_their_replys_counts() {
    let usage = json!({"total_input_tokens": 9, "total_output_tokens": 2, "total_tokens": 16});
    let delta = json!({"event_type": "step.delta", "delta": {"text": "twelve bytes"}});
    let end = json!({"event_type": "interaction.completed", "interaction": {"usage": usage}});
    let host = Harness::new::<Patching>("");
    for chunks in [vec![delta.clone(), end], vec![delta]] {
        let request = TestRequest::new("interactions", json!({"input": "hi"})).stream();
        host.intercept_before(&request);
        host.intercept_chunks(&request, chunks.iter().map(|event| format!("data: {event}\n\n")));
        host.complete(&request, "canceled").unwrap();
    }
    let request = TestRequest::new("openai-image", json!({"prompt": "a cat"}));
    host.intercept_before(&request);
    host.intercept_response(&request, json!({"usage": {"input_tokens": 4, "output_tokens": 272}}));

    let records = records(&host);
    assert_eq!([&records[0], &records[2]], ["Succeeded 9+7", "Succeeded 4+272"]);
    assert!(records[1].starts_with("Canceled ~") && records[1].ends_with("+3"), "{records:?}");
}

#[test]
fn an_image_to_edit_is_not_estimated_as_text() {
    let host = Harness::new::<Patching>("");
    let request = TestRequest::new("openai-image", json!({"image": "A".repeat(1 << 20)}));
    host.intercept_before(&request);
    host.intercept_response(&request, json!({"data": []}));
    let record = records(&host).remove(0);
    let input: u64 = record.split(['~', '+']).nth(1).unwrap().parse().unwrap();
    assert!((1200..1250).contains(&input), "{record}");
}

#[test]
fn a_panic_in_the_record_breaks_no_stream_and_keeps_no_slot() {
    for host in hosts() {
        let request = chat(json!({})).model("panic");
        host.intercept_before(&request);
        assert_eq!(host.intercept_chunks(&request, stream()).content(), "Hi");
        assert!(host.logged("meter: panicked"));
        assert!(!host.intercept_before(&chat(json!({})).model("panic")).is_refused());
    }
}

#[test]
fn a_journal_that_cannot_be_used_costs_no_record() {
    let host = Harness::new::<Patching>("");
    fs::create_dir_all(host.folder().join("data/meter/journal")).unwrap();
    let request = chat(json!({}));
    host.intercept_before(&request);
    host.intercept_chunks(&request, stream());
    host.complete(&request, "succeeded").unwrap();
    assert_eq!(records(&host), ["Succeeded 9+2"]);
    assert_eq!(host.logs().iter().filter(|line| line.contains("meter/journal")).count(), 1);
}

#[test]
fn the_first_format_opens_and_what_it_left_open_is_recorded_once() {
    let host = Harness::new::<Patching>("");
    fs::create_dir_all(host.folder().join("data/meter")).unwrap();
    let stored = include_bytes!("../stored/meter-1.journal");
    fs::write(host.folder().join("data/meter/journal"), stored).unwrap();
    for _ in 0..2 {
        host.intercept_before(&TestRequest::chat("hi"));
        host.advance(Duration::from_secs(61));
    }
    assert_eq!(records(&host), ["Other ~6+0"]);
}
