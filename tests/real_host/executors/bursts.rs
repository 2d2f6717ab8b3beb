//! Events that share a chunk on their way through the host.

use cliproxy_tests::*;
use serde_json::json;

use super::Checks;

fn numbers() -> Vec<String> {
    (0..300).map(|number| format!("{number} ")).collect()
}

#[test]
fn every_client_gets_a_burst_whole_and_in_order() {
    let text = numbers().concat();
    let upstream = Upstream::saying(&text);
    let settings = format!("base_url: {}\napi_key: k\nmodels: [relayed]", upstream.url());
    let host =
        Host::builder().plugin(example("relay"), &settings).plugin(example("executor"), "").start();
    let mut checks = Checks::default();
    for model in ["relayed", "example-executor"] {
        host.wait_for_model(model);
        for (client, _) in Client::each_way().filter(|&(_, stream)| stream) {
            let got = client.ask(&host, model, &text).stream(true).send();
            checks.has((model, client), &got, json!({"text": text}));
        }

        // The host reads the chunks of these two routes, or adds no framing to them.
        let legacy = json!({"model": model, "prompt": text, "stream": true});
        let events = host.post("/v1/completions", &legacy).send().ok().events();
        let pieces = events.iter().filter(|event| event.data != "[DONE]").map(Event::json);
        let piece =
            |event: serde_json::Value| event["choices"][0]["text"].as_str().map(String::from);
        assert_eq!(pieces.filter_map(piece).collect::<String>(), text);

        let path = format!("/v1beta/models/{model}:streamGenerateContent?alt=json");
        let contents = json!({"contents": [{"role": "user", "parts": [{"text": text}]}]});
        let body = host.post(&path, &contents).send().ok().body;
        assert!(body.contains("299 ") && !body.contains("data:"), "{body}");
    }
}

#[test]
fn the_end_of_a_burst_does_not_wait_for_another_event() {
    let upstream = Upstream::new(|_| {
        let chunks = numbers().into_iter().map(|text| chat_chunk(json!({"content": text}), None));
        chunks.fold(Answer::sse(), Answer::data).hang()
    });
    let settings = format!("base_url: {}\napi_key: k\nmodels: [m]", upstream.url());
    let host = Host::builder().plugin(example("relay"), &settings).start();
    host.wait_for_model("m");
    let texts = host.chat_stream("m", "hi").open().take(300).map(|event| event.chat_text());
    assert_eq!(texts.collect::<Vec<_>>(), numbers());
}
