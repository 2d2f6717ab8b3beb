use cliproxy_sdk::testing::*;

use super::Echo;

#[test]
fn its_model_is_listed_and_routed_to_it() {
    let host = Harness::new::<Echo>("");
    assert_eq!(host.models().unwrap(), ["example-executor"]);
    assert_eq!(host.route(&TestRequest::chat("hi").model("example-executor")), Routed::Own);
    assert_eq!(host.route(&TestRequest::chat("hi").model("other")), Routed::Pass);
}

#[test]
fn it_answers_with_the_last_user_message() {
    let messages = json!([
        {"role": "user", "content": "first"},
        {"role": "assistant", "content": "first"},
        {"role": "user", "content": [{"type": "text", "text": "second"}]},
    ]);
    let request = TestRequest::new("chat-completions", json!({"messages": messages}));
    assert_eq!(Harness::new::<Echo>("").execute(&request).content(), "second");
}

#[test]
fn it_streams_word_by_word() {
    let events = Harness::new::<Echo>("").execute(&TestRequest::chat("one two").stream()).events();
    let words = events.iter().filter_map(|event| event["choices"][0]["delta"]["content"].as_str());
    assert_eq!(words.collect::<Vec<_>>(), ["one ", "two"]);
}
