use cliproxy_sdk::testing::*;

use super::SecretMask;

const KEY: &str = "sk-fake-0123456789abcdefghij";
const PEM: &str = "-----BEGIN EC PRIVATE KEY-----\nZmFrZQ==\n-----END EC PRIVATE KEY-----";
const SETTINGS: &str = r#"{strings: ['p"w\d', sk-fake], patterns: ['\bID-\d+']}"#;

/// The request, and its prompt as the provider gets it.
fn ask(host: &Harness, id: &str, prompt: &str) -> (TestRequest, String) {
    let request = TestRequest::chat(prompt).id(id);
    let sent = host.intercept_before(&request).json();
    (request, sent["messages"][0]["content"].as_str().unwrap().into())
}

fn stream(host: &Harness, request: &TestRequest, deltas: &[Value]) -> Outcome {
    let choices = deltas.iter().map(|delta| json!({"delta": delta}));
    let choices = choices.chain([json!({"finish_reason": "stop"})]);
    host.intercept_chunks(request, choices.map(|choice| json!({"choices": [choice]})))
}

#[test]
fn secrets_are_masked_and_restored_however_the_reply_is_split() {
    let host = Harness::new::<SecretMask>(SETTINGS);
    let prompt = format!("密钥{KEY}, p\"w\\d, ID-42 XID-1 {PEM} and {PEM}.");
    let (request, masked) = ask(&host, "r", &prompt);
    let shape: String = masked.split("SECRET_").map(|rest| rest.get(16..).unwrap_or("")).collect();
    assert_eq!(shape, ", ,  XID-1  and .", "{masked}");

    let arguments = json!({"a": masked}).to_string();
    let call = |json: &str| json!({"tool_calls": [{"function": {"arguments": json}}]});
    for (cut, _) in masked.char_indices() {
        let (head, tail) = masked.split_at(cut);
        let sent = stream(&host, &request, &[json!({"content": head}), json!({"content": tail})]);
        assert_eq!(sent.content(), prompt);
    }
    for (cut, _) in arguments.char_indices() {
        let (head, tail) = arguments.split_at(cut);
        let sent = stream(&host, &request, &[call(head), call(tail)]).events();
        assert_eq!(sent[1]["choices"][0]["delta"], call(&json!({"a": prompt}).to_string()));
    }
    let whole = json!({"choices": [{"message": {"content": masked}}]});
    assert_eq!(host.intercept_response(&request, whole).content(), prompt);
}

#[test]
fn a_secret_stays_masked_wherever_the_model_put_it() {
    let host = Harness::new::<SecretMask>("");
    let (request, placeholder) = ask(&host, "1", KEY);
    let answer = format!(r"printf 'a\n{placeholder}' ?h=Bearer%20{placeholder} A_{placeholder}");
    let restored = stream(&host, &request, &[json!({"content": answer})]).content();
    let history = format!("{restored} {KEY}");
    assert_eq!(ask(&host, "2", &history).1, format!("{answer} {placeholder}"));
}

#[test]
fn space_around_a_string_is_no_part_of_it() {
    for strings in ["\n- |\n  hunter2\n", "['hunter2 ', ' ']"] {
        let host = Harness::new::<SecretMask>(&format!("strings: {strings}"));
        let masked = ask(&host, "r", "is hunter2.").1;
        assert!(masked.starts_with("is SECRET_") && !masked.contains("hunter2"), "{masked}");
    }
}

#[test]
fn a_request_gets_back_only_its_own_secrets() {
    let host = Harness::new::<SecretMask>(SETTINGS);
    let ((first, one), (second, two)) = (ask(&host, "1", "ID-1"), ask(&host, "2", "ID-2"));
    let both = [json!({"content": format!("{one} {two}")})];
    assert_eq!(stream(&host, &first, &both).content(), format!("ID-1 {two}"));
    assert_eq!(stream(&host, &second, &both).content(), format!("{one} ID-2"));
}

#[test]
fn a_placeholder_is_the_same_in_each_turn_but_not_in_another_proxy() {
    let [host, other] = [(); 2].map(|()| Harness::new::<SecretMask>(""));
    assert_eq!(ask(&host, "1", KEY).1, ask(&host, "2", KEY).1);
    assert_ne!(ask(&host, "3", KEY).1, ask(&other, "3", KEY).1);
}

#[test]
fn reasoning_is_masked_unless_it_is_signed() {
    let host = Harness::new::<SecretMask>("");
    for (signature, is_kept) in [("c2ln", true), ("", false)] {
        let block = json!({"type": "thinking", "thinking": KEY, "signature": signature});
        let request = TestRequest::new("anthropic", json!({"messages": [{"content": [block]}]}));
        assert_eq!(host.intercept_before(&request).text().contains(KEY), is_kept);
    }
}

#[test]
fn a_bad_pattern_is_named_but_not_quoted() {
    for (pattern, cause) in [("hunter(", "pattern 2 is invalid"), ("(hunter)?", "the empty text")] {
        let host = Harness::new::<SecretMask>("");
        host.configure(&format!("patterns: [a, '{pattern}']")).unwrap();
        assert!(host.logged(cause) && !host.logged("hunter"), "{:?}", host.logs());
    }
}
