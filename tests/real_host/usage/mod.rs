//! The meter, limits and the database, in the real proxy.

mod key_budget;
mod meter;
#[cfg(unix)]
mod redis;

use std::{fs, sync::LazyLock, thread};

use cliproxy_tests::*;
use serde_json::{Value, json};

/// The input and output of each recorded reply.
const TOKENS: [u64; 2] = [1200, 50];

// Kept, since asking again waits for other tests' builds, and an open stream would time out.
static KEY_BUDGET: LazyLock<Library> = LazyLock::new(|| example("key-budget"));
static RECORDER: LazyLock<Library> = LazyLock::new(|| fixture("meter"));

fn recorded() -> Upstream {
    Upstream::new(|request| Answer::recorded(request, "text"))
}

/// Says two words of a chat stream, and then nothing until the proxy hangs up.
fn stalling() -> Answer {
    let word = || chat_chunk(json!({"content": "word "}), None);
    Answer::sse().data(word()).data(word()).hang()
}

/// A proxy with a model for each of the host's four providers, named as the format is.
fn proxy(upstream: &Upstream) -> Setup {
    Client::ALL.iter().fold(Host::builder(), |setup, format| {
        setup.provider(
            *format,
            &upstream.url(),
            &format!("{}-upstream", format.name()),
            &[&format.name()],
        )
    })
}

fn ask(host: &Host, client: Client, model: &str, stream: bool) -> Call {
    let messages = json!([{"role": "user", "content": "How are you today?"}]);
    let body = json!({"model": model, "stream": stream, "max_tokens": 99, "messages": messages});
    match client {
        Client::Chat => host.post("/v1/chat/completions", &body),
        Client::Messages => host.post("/v1/messages", &body),
        Client::Responses => host
            .post("/v1/responses", &json!({"model": model, "stream": stream, "input": messages})),
        Client::Gemini => {
            let action = if stream { "streamGenerateContent?alt=sse" } else { "generateContent" };
            let contents = json!([{"role": "user", "parts": [{"text": "How are you today?"}]}]);
            host.post(&format!("/v1beta/models/{model}:{action}"), &json!({"contents": contents}))
        }
    }
}

/// Goes through every client, both ways, on every provider.
fn mixed(host: &Host, number: usize) -> Call {
    ask(host, Client::ALL[number % 4], &Client::ALL[number / 8 % 4].name(), number / 4 % 2 == 1)
}

/// Runs `work` on each number below `count`, eight at a time.
fn in_parallel(count: usize, work: impl Fn(usize) + Sync) {
    thread::scope(|threads| {
        for first in 0..8 {
            let work = &work;
            threads.spawn(move || (first..count).step_by(8).for_each(work));
        }
    });
}

/// Installs a version if it is new, and switches to it as the store does.
fn switch_to(host: &Host, library: Library, version: &str, settings: &str) {
    let library = library.versioned(version);
    let path = host.folder().join("plugins").join(library.file_name());
    if !path.exists() {
        fs::copy(&library.path, host.folder().join("staged")).unwrap();
        fs::rename(host.folder().join("staged"), path).unwrap();
    }
    let settings = format!("store: {{version: {version}}}\n{settings}");
    host.reload(|setup| setup.settings(&library.id, &settings));
    let loaded = host.plugin(&library.id);
    assert!(loaded["path"].as_str().unwrap().ends_with(&library.file_name()), "{loaded}");
}

/// Requests, input, output and estimated requests, as key-budget's page has them.
fn totals(host: &Host) -> [u64; 4] {
    let rows: Value = host.manage("GET", "/plugins/key-budget/usage").send().ok().json();
    let sum = |column: &str| {
        rows.as_array().unwrap().iter().map(|row| row[column].as_u64().unwrap()).sum()
    };
    ["requests", "input", "output", "estimated"].map(sum)
}

/// On a host with no completions, checks that key-budget lets nothing through, and gives `true`.
fn is_too_old() -> bool {
    if host_schema() >= 2 {
        return false;
    }
    let upstream = recorded();
    let host = proxy(&upstream).plugin(KEY_BUDGET.clone(), "").start();
    host.wait_for_log("needs CLIProxyAPI v7.2.103");
    ask(&host, Client::Chat, "chat", false).send();
    assert!(upstream.requests().iter().all(|request| !request.body.contains("How are you")));
    true
}
