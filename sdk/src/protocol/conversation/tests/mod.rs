mod round_trips;

use serde_json::{Value, json};

use super::*;

/// Everything that the accessors give, with JSON arguments parsed.
fn summary(format: Format, request: Value) -> Value {
    let body = Body::from(request.to_string());
    let conversation = Conversation::parse(&format, &body).unwrap();
    let messages = conversation.messages().iter().map(|message| {
        let parts = message.parts().iter().map(|part| match part {
            Part::Text(text) => json!(text),
            Part::Reasoning(text) => json!({"reasoning": text}),
            Part::ToolCall(call) => json!([call.id(), call.name(), call.arguments()]),
            Part::ToolResult(result) => json!([result.call_id(), result.text()]),
            Part::Attachment(_) => json!("attachment"),
        });
        json!([format!("{:?}", message.role()), parts.collect::<Value>()])
    });
    let tools = conversation.tools().iter();
    json!({
        "messages": messages.collect::<Value>(),
        "tools": tools.map(|t| json!([t.name(), t.description(), t.parameters()])).collect::<Value>(),
        "last": conversation.last_user_text(),
        "limits": [conversation.max_output_tokens(), conversation.temperature()],
    })
}

#[test]
fn every_format_reads_as_the_same_conversation() {
    let (arguments, output) = (r#"{"city":"Oslo"}"#, r#"{"celsius":3}"#);
    let schema = json!({"type": "object"});
    let expected = json!({
        "messages": [
            ["System", ["Be brief."]],
            ["User", ["Look:", "attachment", "\"here\""]],
            ["Assistant", [{"reasoning": "Hm."}, "Wait.", ["c1", "weather", arguments]]],
            ["Tool", [["c1", output]]],
        ],
        "tools": [["weather", "Looks up.", r#"{"type":"object"}"#]],
        "last": "Look:\n\"here\"",
        "limits": [9, 0.5],
    });
    let user = |text: &str, image: Value| json!([{"type": text, "text": "Look:"}, image, {"type": text, "text": "\"here\""}]);

    let chat = json!({
        "max_tokens": 9, "temperature": 0.5,
        "messages": [
            {"role": "developer", "content": "Be brief."},
            {"role": "user", "content": user("text", json!({"type": "image_url"}))},
            {"role": "assistant", "reasoning_content": "Hm.", "content": "Wait.", "tool_calls": [
                {"id": "c1", "function": {"name": "weather", "arguments": arguments}}]},
            {"role": "tool", "tool_call_id": "c1", "content": output},
        ],
        "tools": [{"type": "function", "function":
            {"name": "weather", "description": "Looks up.", "parameters": schema}}],
    });
    assert_eq!(summary(Format::ChatCompletions, chat), expected);

    let responses = json!({
        "max_output_tokens": 9, "temperature": 0.5, "instructions": "Be brief.",
        "input": [
            {"role": "user", "content": user("input_text", json!({"type": "input_image"}))},
            {"type": "reasoning", "content": null, "summary": [{"type": "summary_text", "text": "Hm."}]},
            {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Wait."}]},
            {"type": "function_call", "call_id": "c1", "name": "weather", "arguments": arguments},
            {"type": "function_call_output", "call_id": "c1", "output": output},
        ],
        "tools": [
            {"type": "web_search"},
            {"type": "function", "name": "weather", "description": "Looks up.", "parameters": schema},
        ],
    });
    assert_eq!(summary(Format::Responses, responses), expected);

    let anthropic = json!({
        "max_tokens": 9, "temperature": 0.5, "system": [{"type": "text", "text": "Be brief."}],
        "messages": [
            {"role": "user", "content": user("text", json!({"type": "image"}))},
            {"role": "assistant", "content": [
                {"type": "thinking", "thinking": "Hm."},
                {"type": "text", "text": "Wait."},
                {"type": "tool_use", "id": "c1", "name": "weather", "input": {"city": "Oslo"}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1",
                "content": [{"type": "text", "text": output}]}]},
        ],
        "tools": [
            {"type": "web_search_20250305", "name": "web_search"},
            {"name": "weather", "description": "Looks up.", "input_schema": schema},
        ],
    });
    assert_eq!(summary(Format::Anthropic, anthropic), expected);

    let gemini = json!({
        "generationConfig": {"maxOutputTokens": 9, "temperature": 0.5},
        "system_instruction": {"parts": [{"text": "Be brief."}]},
        "contents": [
            {"parts": [{"text": "Look:"}, {"inlineData": {}}, {"text": "\"here\""}]},
            {"role": "model", "parts": [
                {"text": "Hm.", "thought": true},
                {"text": "Wait."},
                {"functionCall": {"id": "c1", "name": "weather", "args": {"city": "Oslo"}}}]},
            {"role": "user", "parts": [
                {"functionResponse": {"id": "c1", "name": "weather", "response": {"celsius": 3}}}]},
        ],
        "tools": [{"googleSearch": {}}, {"functionDeclarations": [
            {"name": "weather", "description": "Looks up.", "parametersJsonSchema": schema}]}],
    });
    assert_eq!(summary(Format::Gemini, gemini), expected);
}

#[test]
fn a_plain_input_is_the_users() {
    assert_eq!(
        summary(Format::Codex, json!({"input": "hi"}))["messages"],
        json!([["User", ["hi"]]])
    );
}

#[test]
fn a_malformed_request_is_a_400_that_quotes_nothing() {
    for (request, cause) in [
        ("{}", "missing field `messages`"),
        (r#"{"messages":"private"}"#, "expected a sequence"),
        (r#"{"messages":[{"role":"private"}]}"#, "unknown role"),
        (r#"{"messages":[{"role":"user","content":["private"]}]}"#, "`content` is malformed"),
    ] {
        let error =
            Conversation::parse(&Format::ChatCompletions, &Body::from(request)).unwrap_err();
        assert_eq!(error.client_status(), 400);
        assert!(error.to_string().contains(cause), "{error}");
        assert!(!error.to_string().contains("private"), "{error}");
    }
}

#[test]
fn debug_shows_no_text() {
    let body = Body::from(r#"{"messages":[{"role":"user","content":"private"}]}"#);
    let shown = format!("{:?}", Conversation::parse(&Format::Anthropic, &body).unwrap());
    assert!(shown.contains("Text(7 bytes)"), "{shown}");
}
