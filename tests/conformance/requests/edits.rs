//! Changing a conversation.

use cliproxy_sdk::Conversation;

use super::*;

#[track_caller]
fn edited(format: Format, json: &'static str, change: impl Fn(&mut Conversation)) -> String {
    let body = Body::from(json);
    let mut conversation = Conversation::parse(&format, &body).unwrap();
    change(&mut conversation);
    String::from_utf8(conversation.edit().unwrap().apply(&body).unwrap().into()).unwrap()
}

#[test]
fn additions_leave_every_other_byte_alone() {
    let tool = r#""name":"t","#;
    let schema = r#"{"type":"object","properties":{}}"#;
    for (format, before, after) in [
        (
            ChatCompletions,
            r#"{ "messages": [ {"content": "\u0048i"} ], "x": 1.0 }"#,
            format!(
                r#"{{ "messages": [{{"role":"system","content":"S"}}, {{"content": "\u0048i"}},{{"role":"user","content":"U"}} ], "x": 1.0,"tools":[{{"type":"function","function":{{{tool}"parameters":{schema}}}}}] }}"#
            ),
        ),
        (
            Responses,
            r#"{ "input": "\u0048i" }"#,
            format!(
                r#"{{ "input": [{{"role":"user","content":"\u0048i"}},{{"role":"user","content":"U"}}],"instructions":"S","tools":[{{"type":"function",{tool}"parameters":{schema},"strict":false}}] }}"#
            ),
        ),
        (
            Anthropic,
            r#"{"system": [{"type":"text", "text":"A", "cache_control":{}}], "messages": []}"#,
            format!(
                r#"{{"system": [{{"type":"text", "text":"A\n\nS", "cache_control":{{}}}}], "messages": [{{"role":"user","content":"U"}}],"tools":[{{{tool}"input_schema":{schema}}}]}}"#
            ),
        ),
        (
            Gemini,
            r#"{"system_instruction": null, "contents": [], "tools": [{"function_declarations": []}]}"#,
            format!(
                r#"{{"system_instruction": {{"parts":[{{"text":"S"}}]}}, "contents": [{{"role":"user","parts":[{{"text":"U"}}]}}], "tools": [{{"function_declarations": [{{{tool}"parametersJsonSchema":{schema}}}]}}]}}"#
            ),
        ),
    ] {
        assert_eq!(edited(format.clone(), before, |_| {}), before);
        let add = |conversation: &mut Conversation| {
            conversation.add_system("S");
            conversation.add_user("U");
            conversation.set_tool("t", "", json!({})).unwrap();
        };
        assert_eq!(edited(format, before, add), after);
    }
}

#[test]
fn a_new_system_prompt_replaces_all_of_the_old_one() {
    let chat = r#"{"messages":[{"role":"system","content":[{"type":"text","text":"A"},{"type":"text","text":"B"}]},{"role":"developer","content":"C"},{"content":"Hi"}]}"#;
    assert_eq!(
        edited(ChatCompletions, chat, |conversation| conversation.set_system("S")),
        r#"{"messages":[{"role":"system","content":[{"type":"text","text":"S"}]},{"content":"Hi"}]}"#
    );
}

#[test]
fn a_result_and_a_tool_change_in_place() {
    let gemini = r#"{"contents":[{"parts":[{"functionResponse":{"name":"a","response":{"n":1}}}]}],"tools":[{"functionDeclarations":[{"name":"a"},{"name":"b"},{"name":"c"}]}]}"#;
    let change = |conversation: &mut Conversation| {
        conversation.set_text(0, "short").unwrap();
        conversation.set_text(1, "nowhere").unwrap_err();
        conversation.remove_tool("a");
        conversation.set_tool("b", "New.", json!({"type": "object", "properties": {}})).unwrap();
        assert_eq!(conversation.tools()[0].description(), "New.");
    };
    assert_eq!(
        edited(Gemini, gemini, change),
        r#"{"contents":[{"parts":[{"functionResponse":{"name":"a","response":{"output":"short"}}}]}],"tools":[{"functionDeclarations":[{"name":"b","description":"New.","parametersJsonSchema":{"properties":{},"type":"object"}},{"name":"c"}]}]}"#
    );
}

#[test]
fn changes_are_written_in_any_format() {
    let body = Body::from(r#"{"input":"Hi"}"#);
    for mut conversation in
        [Conversation::parse(&Responses, &body).unwrap(), Conversation::default()]
    {
        conversation.set_system("S");
        conversation.add_assistant("A");
        conversation.add_user("U");
        for format in FORMATS {
            let written = Body::from(
                conversation.write(&Target::new(format.clone(), "m")).unwrap().body().clone(),
            );
            let texts = |read: &Conversation| {
                read.messages()
                    .iter()
                    .map(|m| (m.role(), m.text().into_owned()))
                    .collect::<Vec<_>>()
            };
            assert_eq!(
                texts(&Conversation::parse(&format, &written).unwrap()),
                texts(&conversation)
            );
        }
    }
}

#[test]
fn a_text_part_with_no_text_is_passed_over() {
    fuzz::check(
        r#"{"system":[{"type":"text"}],"messages":[{"role":"system","content":[{"type":"text"}]}]}"#,
    );
}

#[test]
fn new_text_keeps_a_message_that_also_has_a_refusal() {
    let chat = r#"{"messages":[{"role":"assistant","content":"A","refusal":"No."}]}"#;
    let change = |conversation: &mut Conversation| conversation.set_text(0, "B").unwrap();
    assert_eq!(edited(ChatCompletions, chat, change), chat.replace('A', "B"));
}
