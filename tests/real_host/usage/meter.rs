//! One record for each request.

use std::sync::{Mutex, mpsc};

use super::*;

fn records_of(host: &Host, id: &str) -> Vec<Value> {
    let text = fs::read_to_string(host.folder().join(format!("plugins/data/{id}/records")));
    let text = text.unwrap_or_default();
    text.split_inclusive('\n').filter_map(|line| serde_json::from_str(line).ok()).collect()
}

/// The newest record, once there are `count`.
#[track_caller]
fn record(host: &Host, count: usize) -> Value {
    let mut records =
        wait_for("a record", || Some(records_of(host, "meter")).filter(|all| all.len() >= count));
    assert_eq!(records.len(), count, "{records:#?}");
    records.pop().unwrap()
}

fn metered(upstream: &Upstream) -> Setup {
    proxy(upstream).plugin(RECORDER.clone().versioned("1.0.0"), "")
}

#[test]
fn every_client_on_every_provider_has_the_same_tokens() {
    if is_too_old() {
        return;
    }
    let upstream = recorded();
    let host = metered(&upstream).start();
    let mut wrong = Vec::new();
    for number in 0..32 {
        mixed(&host, number).send().ok();
        let record = record(&host, number + 1);
        let provider = Client::ALL[number / 8].name();
        if record["tokens"] != json!(TOKENS) || record["estimated"] == true {
            wrong.push(format!("{:?} on {provider}, {number}: {record}", Client::ALL[number % 4]));
        }
        assert_eq!(
            (&record["outcome"], &record["requested_model"]),
            (&json!("Succeeded"), &json!(provider))
        );
        assert_eq!(record["client"], json!(cliproxy_sdk::Secret::from(CLIENT_KEY).caller_scope()));
        assert!(record["credential"].is_string(), "{record}");
        assert!(record["first_token"].as_f64().unwrap() <= record["duration"].as_f64().unwrap());
        if number % 4 == number / 8 {
            assert_eq!(record["parts"][0], 1000, "{record}");
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn two_meters_both_count_a_client_that_asks_for_no_usage_and_sees_none() {
    if is_too_old() {
        return;
    }
    let upstream = recorded();
    let host = metered(&upstream).plugin(RECORDER.clone().named("second"), "priority: 5").start();
    for provider in Client::ALL {
        let reply = ask(&host, Client::Chat, &provider.name(), true).send().ok();
        assert!(!reply.chat_text().is_empty() && !reply.body.contains("_tokens"), "{}", reply.body);
        assert!(upstream.last().header("x-cliproxy-meter").is_none());
    }
    let answer = Client::Chat.ask(&host, "chat", "hi").stream(true).send();
    assert_eq!(answer["usage"], json!(TOKENS), "the official client asks, and so sees it");
    for id in ["meter", "second"] {
        let tokens: Vec<_> =
            records_of(&host, id).iter().map(|record| record["tokens"].clone()).collect();
        assert_eq!(tokens, vec![json!(TOKENS); 5], "{id}");
    }
}

#[test]
fn counts_lists_and_nested_calls_are_not_requests() {
    if is_too_old() {
        return;
    }
    let upstream = Upstream::saying("alpha beta");
    let setup = Host::builder().provider(Client::Chat, &upstream.url(), "upstream", &["scripted"]);
    let host = setup.plugin(RECORDER.clone(), "").plugin(fixture("model-caller"), "").start();
    host.wait_for_model("forwarded");
    for client in [Client::Messages, Client::Gemini] {
        assert!(client.ask(&host, "scripted", "hi").count()["tokens"].as_u64() > Some(0));
    }
    for stream in [false, true] {
        ask(&host, Client::Chat, "forwarded", stream).send().ok();
    }
    assert_eq!(record(&host, 2)["tokens"], json!([3, 5]));
    assert!(records_of(&host, "meter").iter().all(|record| record["model"] == "forwarded"));
}

#[test]
fn failures_and_clients_that_leave_are_estimated() {
    if is_too_old() {
        return;
    }
    let upstream = Upstream::new(|_| stalling());
    let host = metered(&upstream).start();
    for (number, client) in Client::ALL.into_iter().enumerate() {
        let mut events = ask(&host, client, "chat", true).open();
        events.find(|event| event.data.contains("word")).unwrap();
        drop(events);
        let record = record(&host, number + 1);
        assert_eq!((&record["outcome"], &record["estimated"]), (&json!("Canceled"), &json!(true)));
        let [input, output] = [0, 1].map(|index| record["tokens"][index].as_u64().unwrap());
        assert!((4..20).contains(&input) && (1..=4).contains(&output), "{record}");
    }

    upstream.answer_with(|_| Answer::json(400, json!({"error": {"message": "no"}})));
    assert_eq!(ask(&host, Client::Chat, "chat", false).send().status, 400);
    let record = record(&host, 5);
    assert_eq!((&record["outcome"], &record["status"]), (&json!("Failed"), &json!(400)));
    assert_eq!(record["tokens"], json!([0, 0]));
}

#[test]
fn a_stream_that_an_update_interrupts_is_whole_and_counted_once() {
    if is_too_old() {
        return;
    }
    let upstream = recorded();
    let host = metered(&upstream).start();
    for (number, client) in Client::ALL.into_iter().enumerate() {
        let path = format!("tests/recordings/replies/{}/text.sse", client.name());
        let whole = fs::read_to_string(root().join(path)).unwrap().replace("\r\n", "\n");
        let first = whole.find("\n\n").unwrap() + 2;
        let (resume, resumed) = mpsc::channel();
        let resumed = Mutex::new(Some(resumed));
        upstream.answer_with(move |_| {
            let resumed = resumed.lock().unwrap().take().unwrap();
            let start = Answer::sse().raw(&whole[..first]);
            start.then(move |_| resumed.recv().map_err(std::io::Error::other)).raw(&whole[first..])
        });
        let mut events = ask(&host, client, &client.name(), true).open();
        events.next().unwrap();
        switch_to(&host, RECORDER.clone(), &format!("{}.0.0", number + 2), "");
        resume.send(()).unwrap();
        let rest: Vec<_> = events.map(|event| event.data).collect();
        assert!(!rest.is_empty() && !rest.concat().contains("\"message\":\""), "{rest:?}");
        assert!(!rest.concat().contains("prompt_tokens"));

        let record = record(&host, number + 1);
        assert_eq!(
            (&record["tokens"], &record["estimated"]),
            (&json!(TOKENS), &json!(false)),
            "{client:?}"
        );
        assert!(record["credential"].is_string());
    }
}

#[test]
fn a_stream_that_a_kill_cuts_off_is_recorded_after_the_restart() {
    if is_too_old() {
        return;
    }
    let upstream = Upstream::new(|_| stalling());
    let mut host = metered(&upstream).start();
    let mut events = ask(&host, Client::Chat, "chat", true).open();
    events.next().unwrap();
    host.restart();
    upstream.answer_with(|request| Answer::recorded(request, "text"));
    ask(&host, Client::Chat, "chat", false).send().ok();
    record(&host, 2);
    let cut_off = &records_of(&host, "meter")[0];
    assert_eq!((&cut_off["outcome"], &cut_off["estimated"]), (&json!("Other"), &json!(true)));
    assert!(cut_off["tokens"][0].as_u64() > Some(0));
}
