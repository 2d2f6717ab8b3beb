use cliproxy_sdk::testing::*;

use super::WordFilter;

const WORDS: &str = "words: {cat: dog, cat food: treats, οδός: road, 秘密: 公开, c++: C}";

fn in_request(host: &Harness, text: &str) -> String {
    let request = host.intercept_before(&TestRequest::chat(text)).json();
    request["messages"][0]["content"].as_str().unwrap().into()
}

fn in_stream(host: &Harness, pieces: [&str; 3]) -> String {
    let delta = |text| json!({"type": "content_block_delta", "index": 0, "delta": {"text": text}});
    let events = pieces.map(delta).into_iter().chain([json!({"type": "message_stop"})]);
    let chunks = events.map(|event| format!("data: {event}\n\n"));
    host.intercept_chunks(&TestRequest::prompt("anthropic", "hi").stream(), chunks).content()
}

#[test]
fn whole_words_match_in_any_case_however_they_are_split() {
    let host = Harness::new::<WordFilter>(WORDS);
    for (text, expected) in [
        ("Cat_x cats scat cat", "dog_x cats scat dog"),
        ("cat food cat foods", "treats dog foods"),
        ("ΟΔΌΣ, c++11", "road, C11"),
        ("这是秘密啊cat", "这是公开啊dog"),
    ] {
        assert_eq!(in_request(&host, text), expected);
        let cuts: Vec<_> = text.char_indices().map(|(at, _)| at).collect();
        for (index, &first) in cuts.iter().enumerate() {
            for &second in &cuts[index..] {
                let pieces = [&text[..first], &text[first..second], &text[second..]];
                assert_eq!(in_stream(&host, pieces), expected, "{pieces:?}");
            }
        }
    }
}

#[test]
fn a_reply_changes_only_in_its_words() {
    let host = Harness::new::<WordFilter>(WORDS);
    let reply = |text: &str| {
        format!(
            r#"{{ "id": "cat", "choices": [{{"message": {{"content": "{text}"}}}}], "n": 1.0 }}"#
        )
    };
    let filtered = |text| host.intercept_response(&TestRequest::chat("hi"), reply(text)).text();
    assert_eq!(filtered(r"a \u0063at"), reply("a dog"));
    assert_eq!(filtered(r"\u0063ats"), reply(r"\u0063ats"));
}

#[test]
fn other_formats_are_refused_unless_the_settings_pass_them() {
    let host = Harness::new::<WordFilter>(WORDS);
    let request = TestRequest::new("openai-image", json!({"prompt": "cat"}));
    assert_eq!(host.intercept_before(&request).status(), 400);

    host.configure(&format!("{WORDS}\npass_other_formats: true")).unwrap();
    assert_eq!(host.intercept_before(&request).json()["prompt"], "cat");
    assert_eq!(host.intercept_response(&request, "cat").text(), "cat");
    assert_eq!(host.intercept_chunks(&request, ["cat"]).text(), "cat");
}

#[test]
fn unusable_words_keep_the_last_good_ones() {
    let host = Harness::new::<WordFilter>(WORDS);
    for (words, cause) in [("{'': x}", "1 to 256 characters"), ("{a: x, A: y}", "only in case")] {
        host.configure(&format!("words: {words}")).unwrap();
        assert!(host.logged(cause), "{:?}", host.logs());
        assert_eq!(in_request(&host, "cat"), "dog");
    }
}

#[test]
fn log_probabilities_do_not_spell_out_a_replaced_word() {
    let (host, request) = (Harness::new::<WordFilter>(WORDS), TestRequest::chat("hi"));
    let reply = |key: &str| {
        let logprobs = json!({"content": [{"token": "cat"}]});
        json!({"choices": [{key: {"content": "cat"}, "logprobs": logprobs, "finish_reason": "stop"}]})
    };
    let whole = host.intercept_response(&request, reply("message"));
    for reply in [whole, host.intercept_chunks(&request.stream(), [reply("delta")])] {
        assert!(reply.content() == "dog" && !reply.text().contains("cat"), "{}", reply.text());
    }
}
