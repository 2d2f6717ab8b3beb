//! JavaScript clients cut text between the halves of a surrogate pair, and the host accepts that.

use cliproxy_sdk::{Conversation, Texts, prelude::*};

#[test]
fn a_lone_surrogate_can_be_read_rewritten_and_edited_around() {
    for (format, json) in [
        (Format::ChatCompletions, r#"{"messages":[{"role":"user","content":"cut \ud83d"}]}"#),
        (
            Format::ChatCompletions,
            r#"{"messages":[{"role":"user","content":[{"type":"text","text":"cut \ud83d"}]}]}"#,
        ),
        (
            Format::Anthropic,
            r#"{"messages":[{"role":"user","content":[{"type":"text","text":"cut \ud83d"}]}]}"#,
        ),
        (Format::Responses, r#"{"input":"cut \ud83d"}"#),
        (Format::Gemini, r#"{"contents":[{"role":"user","parts":[{"text":"cut \ud83d"}]}]}"#),
    ] {
        let body = Body::from(json);
        assert!(
            Conversation::parse(&format, &body)
                .unwrap()
                .last_user_text()
                .starts_with("cut \u{fffd}")
        );
        let unchanged = Texts::of_request(&format, &body).unwrap().rewrite(|_| Ok(())).unwrap();
        assert_eq!(unchanged.apply(&body).unwrap(), json);
        let edited = Edit::new().set("n", 1).apply(&body).unwrap();
        assert_eq!(edited, format!(r#"{},"n":1}}"#, &json[..json.len() - 1]));
    }
}
