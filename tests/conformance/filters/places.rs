//! Places that the recordings lack, and JSON inside a string.

use cliproxy_sdk::{Format::*, TextKind};

use super::*;

#[test]
fn a_key_alone_does_not_make_structure() {
    // `@` is text, `#` is not.
    for (format, request) in [
        (
            Responses,
            r##"{"input":[{"type":"shell_call_output","call_id":"#","output":[{"stdout":"@","outcome":{"type":"#"}}]}]}"##,
        ),
        (
            Responses,
            r##"{"input":[{"type":"apply_patch_call","operation":{"type":"#","diff":"@"}}]}"##,
        ),
        (
            Responses,
            r##"{"input":[{"type":"#","id":"#","new":{"id":"@","type":"@"}}],"new":["@"]}"##,
        ),
        (
            Responses,
            r##"{"input":[{"type":"image_generation_call","result":"#"},{"result":"@"}]}"##,
        ),
        (ChatCompletions, r##"{"input":[{"call_id":"#","output":"@"}]}"##),
        (
            ChatCompletions,
            r##"{"messages":[{"content":[{"image_url":{"url":"https://a/?key=@"}}]}]}"##,
        ),
        (
            Anthropic,
            r##"{"messages":[{"content":[{"id":"#","input":{"id":"@","signature":"@"}}]}]}"##,
        ),
        (
            Anthropic,
            r##"{"messages":[{"content":[{"source":{"type":"text","data":"@"}},{"type":"redacted_thinking","data":"#"}]}]}"##,
        ),
        (
            Anthropic,
            r##"{"tools":[{"input_schema":{"properties":{"type":{"type":"#","enum":["@"]}}}}]}"##,
        ),
        (
            Gemini,
            r##"{"contents":[{"parts":[{"code_execution_result":{"outcome":"#","output":"@"}}]}]}"##,
        ),
    ] {
        let with = |text| parse(request.replace('#', "hunter2").replace('@', text));
        assert_eq!(in_request(&format, &with("hunter2")), with(r#"\"X\""#));
    }
}

#[test]
fn a_thought_is_reasoning_and_may_be_signed() {
    let parts = r#"[{"text":"a","thought":true,"thoughtSignature":"c2ln"},{"text":"b","thought":true},
        {"text":"c","thoughtSignature":"c2ln"}]"#;
    let request = Body::from(format!(r#"{{"contents":[{{"parts":{parts}}}]}}"#));
    let reply = Body::from(format!(r#"{{"candidates":[{{"content":{{"parts":{parts}}}}}]}}"#));
    for texts in [Texts::of_request(&Gemini, &request), Texts::of_reply(&Gemini, &reply)] {
        let mut seen = Vec::new();
        let note = |passage: &mut Passage| {
            seen.push((passage.kind(), passage.is_signed()));
            Ok(())
        };
        drop(texts.unwrap().rewrite(note).unwrap());
        let reasoning = TextKind::Reasoning;
        assert_eq!(seen, [(reasoning, true), (reasoning, false), (TextKind::Message, false)]);
    }
}

fn rewritten(text: &str, rewrite: impl FnMut(&mut Passage) -> Result<()>) -> Value {
    let body = Body::from(json!({"input": text}).to_string());
    let edit = Texts::of_request(&Responses, &body).unwrap().rewrite(rewrite).unwrap();
    parse(edit.apply(&body).unwrap())["input"].take()
}

#[test]
fn json_in_a_string_is_matched_decoded_and_stays_valid() {
    for (text, expected) in [
        (r#"{"stdout":"password:\nhunter2"}"#, r#"{"stdout":"password:\n\"X\""}"#),
        (r#"Output: [{"\u673a\u5bc6":"\u00e9"}]"#, r#"Output: [{"\"X\"":"\u00e9"}]"#),
        (r#"{"text":"{\"a\":\"\\nhunter2\"}"}"#, r#"{"text":"{\"a\":\"\\n\\\"X\\\"\"}"}"#),
        (r#"{"cut":"\ud83d \q\nhunter2"#, r#"{"cut":"\ud83d \q\n\"X\""#),
        (r#"C:\hunter2 [a] "\nhunter2""#, r#"C:\"X" [a] "\nhunter2""#),
    ] {
        assert_eq!(rewritten(text, censor), expected);
    }
    let digits = Matcher::patterns([r"\d+"]).unwrap();
    let mask = |passage: &mut Passage| {
        digits.replace(passage, |_, _| "N");
        Ok(())
    };
    assert_eq!(rewritten(r#"[1] {"pin":12,"a":"3"}"#, mask), r#"[N] {"pin":"N","a":"N"}"#);
}

#[test]
fn json_is_decoded_without_its_brackets() {
    for text in [
        r#""password:\nhunter2""#,
        r#"a.json:12:  "pass": "\nhunter2","#,
        r#"{"a": NaN, "b": "\nhunter2"}"#,
        "1→{\n2→  // A note.\n3→  \"a\": \"\\nhunter2\"",
        r#"{"file":"…\"a\":\"\\nhunter2\""}"#,
    ] {
        let mut seen = String::new();
        rewritten(text, |passage| {
            seen += passage.text();
            Ok(())
        });
        assert!(seen.contains("\nhunter2"), "{text}");
    }
    assert_eq!(rewritten(r#""\u673a\u5bc6""#, censor), r#""\"X\"""#);
    for other in [r#""D:\notes\hunter2" is a path"#, r#"split(":") hunter2"#, r#""a": "b" hunter2"#]
    {
        assert_eq!(rewritten(other, censor), other.replace("hunter2", REPLACEMENT));
    }
}

#[test]
fn replacing_a_whole_passage_keeps_its_escapes() {
    let swap = |passage: &mut Passage| {
        passage.replace(0..passage.text().len(), passage.text().replace("cat", "dog"));
        Ok(())
    };
    assert_eq!(rewritten(r#"{"a":"\"cat\"\n"}"#, swap), r#"{"a":"\"dog\"\n"}"#);
}
