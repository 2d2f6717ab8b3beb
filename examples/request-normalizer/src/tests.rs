use cliproxy_sdk::testing::*;

use super::*;

#[test]
fn only_a_chat_upstream_gets_the_new_name() {
    let host = Harness::new::<NewerLimit>("");
    let sent = |format, body| host.normalize_request(&TestRequest::new(format, body)).json();
    let (old, new) = (json!({"max_tokens": 9}), json!({"max_completion_tokens": 9}));
    assert_eq!(sent("chat-completions", old.clone()), new);
    assert_eq!(sent("chat-completions", json!({"max_tokens": 1, "max_completion_tokens": 9})), new);
    assert_eq!(sent("anthropic", old.clone()), old);
}
