//! `examples/secret-mask`, between real clients and mocks that check their signatures.

use std::sync::{Arc, Barrier};

use cliproxy_tests::*;

const SETTINGS: &str = r#"strings: ['p"w\d ü', notes.txt]"#;

#[test]
fn clients_and_agents_get_their_secrets_back_and_signatures_stay_valid() {
    let vendors = Vendors::start();
    let mut failures = Vec::new();
    for (client, agent, aliases) in [
        (Client::Chat, None, &["deepseek-reasoner"][..]),
        (Client::Responses, Some(Agent::Codex), &["gpt-5.5", "gpt-6.2-sol"]),
        (Client::Messages, Some(Agent::Claude), &["claude-opus-5"]),
        (Client::Gemini, Some(Agent::Gemini), &["gemini-2.5-pro"]),
    ] {
        let setup = Host::builder().provider(client, vendors.url(), aliases[0], aliases);
        let host = setup.plugin(example("secret-mask"), SETTINGS).start();
        host.wait_for_model(aliases[0]);
        if host_schema() < 2 {
            host.wait_for_log("v7.2.103");
            client.ask(&host, aliases[0], "notes.txt").send();
            assert!(!format!("{:?}", vendors.requests()).contains("notes.txt"));
            continue;
        }
        for stream in [false, true] {
            let mut lost = vendors.masking_losses(&host, aliases[0], (client, stream));
            // The host loses these with no plugin too, as `docs/host-losses.md` says.
            lost.retain(|name, _| client != Client::Gemini || name != "signatures");
            failures.extend(lost.iter().map(|loss| format!("{client:?}, {stream}: {loss:?}")));
        }
        for (agent, model) in aliases.iter().filter_map(|model| Some((agent?, model))) {
            let lost = vendors.masked_edit_losses(&host, agent, model);
            failures.extend(lost.iter().map(|loss| format!("{agent}, {model}: {loss:?}")));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn concurrent_requests_never_get_each_others_secrets() {
    const CLIENTS: usize = 8;
    let upstream = Upstream::saying("");
    let host = Host::builder().upstream(&upstream).plugin(example("secret-mask"), "").start();
    let key = |number| format!("sk-fake-0123456789abcdefghij{number}");
    if host_schema() < 2 {
        host.chat_stream(MOCK_MODEL, &key(0)).send();
        return assert!(upstream.requests().iter().all(|sent| !sent.body.contains("sk-fake-0")));
    }

    // Once all have asked, each is told every placeholder, three letters at a time.
    let (all_asked, heard) =
        (Barrier::new(CLIENTS), Arc::new(std::sync::Mutex::new(String::new())));
    upstream.answer_with(move |request| {
        *heard.lock().unwrap() += request.json()["messages"][0]["content"].as_str().unwrap();
        all_asked.wait();
        let heard = heard.lock().unwrap();
        Answer::chat(
            request,
            &Vec::from_iter(heard.as_bytes().chunks(3).map(|it| str::from_utf8(it).unwrap())),
        )
    });
    std::thread::scope(|scope| {
        for number in 0..CLIENTS {
            let host = &host;
            scope.spawn(move || {
                let events = host.chat_stream(MOCK_MODEL, &key(number)).send().ok().events();
                let text: String = events.iter().map(|event| event.chat_text()).collect();
                let counts =
                    ["sk-fake", &key(number), "SECRET_"].map(|it| text.matches(it).count());
                assert_eq!(counts, [1, 1, CLIENTS - 1], "{text}");
            });
        }
    });
    assert!(upstream.requests().iter().all(|sent| !sent.body.contains("sk-fake-0")));
}
