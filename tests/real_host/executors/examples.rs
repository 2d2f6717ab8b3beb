//! The examples that answer by themselves.

use cliproxy_tests::*;
use serde_json::json;

use super::Checks;

#[test]
fn the_echo_examples_are_listed_and_answer_with_no_credential() {
    let host = Host::builder()
        .plugin(example("executor"), "")
        .plugin(example("protocol-format"), "")
        .plugin(example("tokio-executor"), "")
        .start();
    for model in ["example-executor", "example-protocol-format", "example-tokio"] {
        host.wait_for_model(model);
    }

    let events = host.chat_stream("example-executor", "one two three").send().ok().events();
    let pieces: Vec<_> = events.iter().map(Event::chat_text).collect();
    assert_eq!(pieces, ["", "one ", "two ", "three", "", ""]);
    assert_eq!(events.last().unwrap().data, "[DONE]");

    let mut checks = Checks::default();
    for (client, stream) in Client::each_way() {
        for model in ["example-executor", "example-protocol-format", "example-tokio"] {
            let got = client.ask(&host, model, "one two three").stream(stream).send();
            checks.has((model, client, stream), &got, json!({"text": "one two three"}));
        }
    }

    let words = "word ".repeat(20_000);
    assert!(host.chat_stream("example-executor", &words).send().ok().chat_text() == words);
    assert_eq!(host.chat("example-executor(high)", "hi").send().ok().chat_text(), "hi");
    for client in [Client::Messages, Client::Gemini] {
        let count = client.ask(&host, "example-executor", &"word ".repeat(80)).count();
        assert!(matches!(count["tokens"].as_u64(), Some(100..120)), "{count}");
    }

    let malformed = json!({"model": "example-executor", "messages": "hi"});
    let reply = host.post("/v1/chat/completions", &malformed).send();
    assert!(reply.status == 400 && reply.body.contains("expected a sequence"), "{}", reply.body);

    assert!(host.terminate().success());
}
