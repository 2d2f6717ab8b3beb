//! `examples/word-filter`, and with it `#[stream_rewriter]`.

use base64::prelude::*;
use cliproxy_tests::*;
use serde_json::{Value, json};

use crate::executors::Checks;

const WORDS: &str = "words:\n  Projekt Über: '\"the project\"'\n  hunter2: '[removed]'";

fn in_pieces(text: &str, size: usize) -> Vec<String> {
    text.chars().collect::<Vec<_>>().chunks(size).map(String::from_iter).collect()
}

/// A streamed request of each client's.
fn raw_requests(prompt: &str) -> [(String, Value); 4] {
    let chat = chat_request(MOCK_MODEL, prompt, true);
    [
        ("/v1/chat/completions".into(), chat.clone()),
        ("/v1/messages".into(), chat),
        ("/v1/responses".into(), json!({"model": MOCK_MODEL, "input": prompt, "stream": true})),
        (
            format!("/v1beta/models/{MOCK_MODEL}:streamGenerateContent?alt=sse"),
            json!({"contents": [{"role": "user", "parts": [{"text": prompt}]}]}),
        ),
    ]
}

#[test]
fn words_are_replaced_both_ways_and_nothing_else_changes() {
    let upstream = Upstream::saying("");
    let host = Host::builder().upstream(&upstream).plugin(example("word-filter"), WORDS).start();
    if host_schema() < 2 {
        return all_is_withheld(&host, &upstream, "v7.2.103");
    }
    let checks = &mut Checks::default();

    for size in [1, 4, 99] {
        let pieces = in_pieces("hunter2, PROJEKT über; hunter22 hunter2", size);
        upstream.answer_with(move |request| Answer::chat(request, &pieces));
        let expected = "[removed], \"the project\"; hunter22 [removed]";
        for (client, stream) in Client::each_way() {
            let got = client.ask(&host, MOCK_MODEL, "I am Hunter2.").stream(stream).send();
            checks.has((client, stream, size), &got, json!({"text": expected}));
            assert!(upstream.last().body.contains("I am [removed]."), "{}", upstream.last().body);
        }
        for (path, body) in raw_requests("hi") {
            let reply = host.post(&path, &body).send().ok().body.to_lowercase();
            assert!(!reply.contains("über") && !reply.contains("hunter2,"), "{reply}");
        }
        let legacy = json!({"model": MOCK_MODEL, "prompt": "hi", "stream": true});
        let events = host.post("/v1/completions", &legacy).send().ok().events();
        let chunks = events.iter().filter(|event| event.data != "[DONE]").map(Event::json);
        let texts = chunks.map(|chunk| chunk["choices"][0]["text"].as_str().unwrap().to_owned());
        assert_eq!(texts.collect::<String>(), expected);
    }

    text_goes_out_before_the_stream_ends(&host, &upstream);
    an_unreadable_event_ends_the_stream(&host, &upstream);

    no_finish_reason_loses_only_what_is_held(&host, &upstream);
    a_word_is_found_around_other_chunks(&host, &upstream);

    // No piece ends in something that could become a word.
    let pieces = ["hunters ", "projekt üb,", " hunter22", " hunt."];
    upstream.answer_with(move |request| Answer::chat(request, &pieces));
    let traffic = || {
        let whole = ("/v1/chat/completions".into(), chat_request(MOCK_MODEL, "hunters", false));
        let requests = raw_requests("hunters").into_iter().chain([whole]);
        let exchange = |(path, body): (String, Value)| {
            (host.post(&path, &body).send().ok().body, upstream.last().body)
        };
        requests.map(exchange).collect::<Vec<_>>()
    };
    let filtered = traffic();
    host.reload(|setup| setup.settings("word-filter", &format!("enabled: false\n{WORDS}")));
    assert_eq!(filtered, traffic());
    host.chat(MOCK_MODEL, "hunter2").send().ok();
    assert!(upstream.last().body.contains("hunter2"), "the filter was off for the comparison");
}

fn text_goes_out_before_the_stream_ends(host: &Host, upstream: &Upstream) {
    let text = |piece| chat_chunk(json!({"content": piece}), None);
    upstream.answer_with(move |_| Answer::sse().data(text("hunt")).data(text("er2 is")).hang());
    let stream = host.chat_stream(MOCK_MODEL, "hi").open();
    assert_eq!(stream.take(2).map(|event| event.chat_text()).collect::<String>(), "[removed] is");
}

fn no_finish_reason_loses_only_what_is_held(host: &Host, upstream: &Upstream) {
    let ends_after = |deltas: Vec<Value>| {
        upstream.answer_with(move |_| {
            let chunks = deltas.iter().map(|delta| chat_chunk(delta.clone(), None));
            chunks.fold(Answer::sse(), Answer::data).data("[DONE]")
        });
        Client::Chat.ask(host, MOCK_MODEL, "hi").stream(true).send()
    };
    let text = json!({"role": "assistant", "content": "A whole sentence. Hun"});
    assert_eq!(ends_after(vec![text.clone()])["text"], "A whole sentence. ");
    host.wait_for_log("3 held bytes were not sent");

    let function = json!({"name": "f", "arguments": "{\"a\":\"hunt"});
    let start = json!({"index": 0, "id": "c", "type": "function", "function": function});
    let end = json!({"index": 0, "function": {"arguments": "er2\"}"}});
    let got = ends_after(vec![text, json!({"tool_calls": [start]}), json!({"tool_calls": [end]})]);
    assert_eq!(got["text"], "A whole sentence. Hun");
    assert_eq!(got["calls"], json!([["c", "f", {"a": "[removed]"}]]));
}

fn a_word_is_found_around_other_chunks(host: &Host, upstream: &Upstream) {
    let usage = json!({"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2});
    let usage = json!({"object": "chat.completion.chunk", "choices": [], "usage": usage});
    for between in [usage, chat_chunk(json!({"reasoning_content": "Hm."}), None)] {
        let what = between.to_string();
        upstream.answer_with(move |_| {
            Answer::sse()
                .data(chat_chunk(json!({"role": "assistant", "content": "a hun"}), None))
                .data(&between)
                .data(chat_chunk(json!({"content": "ter2"}), None))
                .data(chat_chunk(json!({}), Some("stop")))
                .data("[DONE]")
        });
        let checks = &mut Checks::default();
        for client in Client::ALL {
            let got = client.ask(host, MOCK_MODEL, "hi").stream(true).send();
            checks.has((client, &what), &got, json!({"text": "a [removed]"}));
        }
    }
}

fn an_unreadable_event_ends_the_stream(host: &Host, upstream: &Upstream) {
    upstream.answer_with(|_| {
        Answer::sse()
            .data(chat_chunk(json!("hunter2"), None))
            .data(chat_chunk(json!({"content": "later"}), Some("stop")))
            .data("[DONE]")
    });
    let body = host.chat_stream(MOCK_MODEL, "hi").send().body;
    assert!(!body.contains("hunter2") && !body.contains("later"), "{body}");
    let got = Client::Chat.ask(host, MOCK_MODEL, "hi").stream(true).send();
    Checks::default().raised("unreadable", &got, "not in the chat-completions format");
}

#[test]
fn unusable_settings_withhold_all_traffic() {
    let upstream = Upstream::saying("hunter2");
    let host =
        Host::builder().upstream(&upstream).plugin(example("word-filter"), "words: {' ': x}");
    let cause = if host_schema() < 2 { "v7.2.103" } else { "1 to 256 characters" };
    all_is_withheld(&host.start(), &upstream, cause);
}

/// The oldest hosts send a whole error with a 200, and then not every client raises.
fn is_withheld(got: &Value, stream: bool) -> bool {
    got["error"].is_string() || host_schema() < 2 && !stream && got["text"] == ""
}

fn all_is_withheld(host: &Host, upstream: &Upstream, cause: &str) {
    host.wait_for_log(cause);
    upstream.answer_with(|request| Answer::chat(request, &["hunter2"]));
    for (client, stream) in Client::each_way() {
        let got = client.ask(host, MOCK_MODEL, "hunter2").stream(stream).send();
        assert!(is_withheld(&got, stream) && !got.to_string().contains("hunter2"), "{got}");
    }
    assert!(upstream.requests().iter().all(|request| !request.body.contains("hunter2")));
}

/// The host passes these providers' streams on line by line, with and without line ends.
#[test]
fn streams_that_the_host_does_not_translate_are_filtered() {
    let upstream = Upstream::saying("");
    let provider = |model| json!([{"api-key": "sk-fake", "base-url": upstream.url(), "models": [{"name": model, "alias": model}]}]);
    let host = Host::builder()
        .set("claude-api-key", &provider("own-messages").to_string())
        .set("codex-api-key", &provider("own-responses").to_string())
        .plugin(example("word-filter"), WORDS)
        .start();
    let replies = |pieces: [&'static str; 3]| {
        [("messages", messages_stream as fn(_) -> _), ("responses", responses_stream)].map(
            |(api, stream)| {
                upstream.answer_with(move |_| stream(pieces));
                let model = format!("own-{api}");
                host.wait_for_model(&model);
                let mut request = chat_request(&model, "hi", true);
                request["input"] = "hi".into();
                host.post(&format!("/v1/{api}"), &request).send().body
            },
        )
    };
    let (matched, near_miss) =
        (replies(["a hun", "ter", "2"]), replies(["a hunter,", " hunt.", " x"]));
    assert!(!matched.concat().contains("hun"), "{matched:#?}");
    if host_schema() >= 2 {
        assert_eq!(matched.map(|reply| reply.matches("[removed]").count()), [1, 3]);
        host.reload(|setup| setup.settings("word-filter", &format!("enabled: false\n{WORDS}")));
        assert_eq!(near_miss, replies(["a hunter,", " hunt.", " x"]));
    }
}

fn named(events: impl IntoIterator<Item = Value>) -> Answer {
    let send = |answer: Answer, event: Value| {
        answer.event(event["type"].as_str().unwrap(), &event).raw(": keep-alive\n\n")
    };
    events.into_iter().fold(Answer::sse(), send)
}

fn messages_stream(pieces: [&str; 3]) -> Answer {
    let delta = |text| json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}});
    named([
        json!({"type": "message_start", "message": {"id": "m", "content": [], "usage": {}}}),
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
        delta(pieces[0]),
        json!({"type": "ping"}),
        delta(pieces[1]),
        delta(pieces[2]),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_stop"}),
    ])
}

fn responses_stream(pieces: [&str; 3]) -> Answer {
    let delta =
        |text| json!({"type": "response.output_text.delta", "output_index": 0, "delta": text});
    let item =
        json!({"type": "message", "content": [{"type": "output_text", "text": pieces.concat()}]});
    named([
        json!({"type": "response.created", "response": {"id": "r"}}),
        delta(pieces[0]),
        delta(pieces[1]),
        delta(pieces[2]),
        json!({"type": "response.output_text.done", "output_index": 0, "text": pieces.concat()}),
        json!({"type": "response.completed", "response": {"id": "r", "output": [item]}}),
    ])
}

/// Each of the host's translators frames its output differently, and a calling plugin gets it raw.
#[test]
fn streams_of_every_origin_are_filtered() {
    let checks = &mut Checks::default();
    for output in ["chat-completions", "codex", "anthropic", "gemini"] {
        let host = Host::builder()
            .env("OUTPUT_FORMAT", output)
            .plugin(fixture("scripted"), "")
            .plugin(fixture("model-caller"), "")
            // The second filter gets the chunks that the first one joined.
            .plugin(example("word-filter"), "priority: 2\nwords: {secret: hidden, é: '\"'}")
            .plugin(example("word-filter").named("second"), "words: {hidden: X, done: Y}")
            .start();
        host.wait_for_model("scripted");
        for (client, stream) in Client::each_way() {
            for model in ["scripted", "forwarded"] {
                let ask = |prompt| client.ask(&host, model, prompt).stream(stream);
                let what = (output, client, stream, model);
                if host_schema() < 2 {
                    assert!(is_withheld(&ask("say a").send(), stream), "{what:?}");
                    continue;
                }
                let got = ask("say a se|cr|et,| sec|ret").send();
                checks.has(what, &got, json!({"text": "a X, X", "usage": [11, 7]}));
                checks.has(what, &ask("say a se|cr").send(), json!({"text": "a secr"}));
                checks.has(what, &ask("think s").send(), json!({"text": "Y."}));
                let got = ask("tools").tools(&["f"]).send();
                checks.has(what, &got["calls"][0][2], json!({"for": "f \"\""}));
            }
        }
    }
}

#[test]
fn reasoning_in_a_relays_signature_is_filtered_and_the_tool_loop_goes_on() {
    let thinking = json!({"type": "thinking", "thinking": "a hunter2", "signature": "c2ln"});
    let call = json!({"type": "tool_use", "id": "c", "name": "f", "input": {}});
    let reply = json!({"type": "message", "content": [thinking, call], "stop_reason": "tool_use"});
    let upstream = Upstream::new(move |_| Answer::json(200, reply.clone()));
    let relay =
        format!("base_url: {}\napi_key: fake\nprotocol: anthropic\nmodels: [m]", upstream.url());
    let setup = Host::builder().plugin(example("relay"), &relay);
    let host = setup.plugin(example("word-filter"), WORDS).start();
    host.wait_for_model("m");
    let mut request = chat_request("m", "hi", false);
    let first = host.post("/v1/chat/completions", &request).send();
    if host_schema() < 2 {
        return assert!(!first.body.contains("thought_signature"), "{}", first.body);
    }

    let message = first.ok().json()["choices"][0]["message"].take();
    let wrapper = &message["tool_calls"][0]["extra_content"]["google"]["thought_signature"];
    assert_eq!(BASE64_STANDARD.decode(wrapper.as_str().unwrap()).unwrap(), b"cliproxy1[]");
    let result = json!({"role": "tool", "tool_call_id": "c", "content": "done"});
    request["messages"].as_array_mut().unwrap().extend([message, result]);
    host.post("/v1/chat/completions", &request).send().ok();
    let sent = upstream.last().json();
    assert_eq!(sent["messages"][1]["content"], json!([call]), "{sent}");
}
