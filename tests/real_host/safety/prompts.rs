//! What a relayed stream keeps while it is open.

use cliproxy_tests::*;
use serde_json::json;

use super::{ask, ticker};

#[test]
fn an_open_relayed_stream_holds_none_of_its_prompt() {
    let prompt = "word ".repeat(400_000);
    let first = || chat_chunk(json!({"content": "Hm."}), None);
    let upstream = Upstream::new(move |_| Answer::sse().data(first()).hang());
    for own_client in [false, true] {
        let url = upstream.url();
        let settings =
            format!("base_url: {url}\napi_key: k\nmodels: [m]\nown_client: {own_client}");
        // All plugins share the C heap, which the ticker reports.
        let host =
            Host::builder().plugin(example("relay"), &settings).plugin(ticker(1), "").start();
        host.wait_for_model("m");
        let heap = || ask(&host, "heap").as_u64().unwrap();
        let before = heap();

        let mut body = chat_request("m", &prompt, true);
        body["max_tokens"] = 9.into();
        let _open = ["/v1/chat/completions", "/v1/messages"].map(|path| {
            let mut events = host.post(path, &body).open();
            assert!(events.any(|event| event.data.contains("Hm.")));
            assert!(upstream.last().body.contains(&prompt));
            events
        });
        wait_until("the prompts are freed", || heap() < before + prompt.len() as u64 / 4);
    }
}
