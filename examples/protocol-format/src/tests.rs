use cliproxy_sdk::testing::*;

use super::Echo;

#[test]
fn it_declares_chat_in_and_responses_out() {
    let manifest = Harness::new::<Echo>("").manifest();
    assert_eq!(manifest["capabilities"]["executor_input_formats"], json!(["chat-completions"]));
    assert_eq!(manifest["capabilities"]["executor_output_formats"], json!(["codex", "responses"]));
}

#[test]
fn it_answers_a_responses_client() {
    let host = Harness::new::<Echo>("");
    let request = TestRequest::prompt("responses", "one two");
    assert_eq!(host.execute(&request).json()["output"][0]["content"][0]["text"], "one two");

    let stream = host.execute(&request.stream());
    assert_eq!(stream.content(), "one two");
    assert!(stream.chunks().last().unwrap().starts_with("event: response.completed\n"));
}
