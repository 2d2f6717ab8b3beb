//! Tool loops.

use super::*;

#[test]
fn codex_tools_become_plain_functions() {
    let grammar = json!({"type": "grammar", "syntax": "lark", "definition": "start: X"});
    let long = "x".repeat(80);
    let codex = json!({"input": [
        {"type": "additional_tools", "role": "developer", "tools": [
            {"type": "namespace", "name": "functions", "tools": [{"type": "custom", "name": "exec", "format": grammar}]},
            {"type": "tool_search", "execution": "client"},
            {"type": "web_search"},
            {"type": "function", "name": format!("{long}.a")},
            {"type": "function", "name": format!("{long}_a")},
        ]},
        {"role": "user", "content": "Go"},
        {"type": "tool_search_call", "call_id": "s", "arguments": {"query": "docs"}},
        {"type": "tool_search_output", "call_id": "s", "tools": [
            {"type": "namespace", "name": "mcp__docs", "description": "Docs.", "tools": [{"type": "function", "name": "find"}]}]},
        {"type": "custom_tool_call", "call_id": "a", "namespace": "functions", "name": "exec", "input": "say(\"hi\")"},
        {"type": "function_call", "call_id": "b", "namespace": "mcp__docs", "name": "find", "arguments": "{\"cut"},
        {"type": "function_call_output", "call_id": "b", "output": "second"},
        {"type": "custom_tool_call_output", "call_id": "a", "output": "first"},
    ]});
    let written = converted(Responses, &codex, Anthropic);
    let tools = written["tools"].as_array().unwrap();
    let names: Vec<_> = tools.iter().map(|tool| tool["name"].as_str().unwrap()).collect();
    assert_eq!([names[0], names[1], names[4]], ["exec", "tool_search", "mcp__docs__find"]);
    assert!(names[2] != names[3] && names[2].len() <= 64 && !names[2].contains('.'), "{names:?}");
    assert_eq!(tools[0]["input_schema"]["required"], json!(["input"]));
    assert!(tools[0]["description"].as_str().unwrap().ends_with("lark grammar:\nstart: X"));
    assert_eq!(tools[4]["description"], "Docs.");
    assert_eq!(
        written["messages"][3]["content"],
        json!([
            {"type": "tool_use", "id": "a", "name": "exec", "input": {"input": "say(\"hi\")"}},
            {"type": "tool_use", "id": "b", "name": "mcp__docs__find", "input": {"input": "{\"cut"}},
        ])
    );
    assert_eq!(
        written["messages"][4]["content"],
        json!([
            {"type": "tool_result", "tool_use_id": "a", "content": "first"},
            {"type": "tool_result", "tool_use_id": "b", "content": "second", "cache_control": {"type": "ephemeral"}},
        ])
    );
}

#[test]
fn compaction_asks_for_a_summary() {
    let input = json!([{"role": "user", "content": "Go"}, {"type": "compaction_trigger"}]);
    let codex = json!({"input": input, "tools": [{"type": "function", "name": "f"}]});
    let written = converted(Responses, &codex, ChatCompletions);
    assert!(written["messages"][0]["content"].as_str().unwrap().starts_with("Go\n\nSummarize"));
    assert_eq!(written["tool_choice"], "none");
    assert_eq!(converted(Responses, &codex, Codex)["input"], input);
}

#[test]
fn calls_with_no_id_are_matched_by_name_and_order() {
    let call = |name: &str| json!({"functionCall": {"name": name}});
    let result = |name: &str, text: &str| json!({"function_response": {"name": name, "response": {"output": text}}});
    let gemini = json!({"contents": [
        {"role": "model", "parts": [call("a"), call("b"), call("a")]},
        {"parts": [result("b", "2"), result("a", "1"), result("a", "3")]},
        {"role": "model", "parts": [call("a")]},
        {"parts": [result("a", "4"), result("lost", "5")]},
    ]});
    let written = converted(Gemini, &gemini, ChatCompletions);
    let messages = written["messages"].as_array().unwrap();
    let ids: Vec<_> = messages
        .iter()
        .filter_map(|m| m["tool_calls"].as_array())
        .flatten()
        .map(|call| &call["id"])
        .collect();
    let results: Vec<_> = messages.iter().filter(|m| m["role"] == "tool").collect();
    assert_eq!(results.iter().map(|m| &m["tool_call_id"]).collect::<Vec<_>>(), ids);
    assert_eq!(results.iter().map(|m| &m["content"]).collect::<Vec<_>>(), ["1", "2", "3", "4"]);
    assert_eq!(ids.iter().collect::<std::collections::HashSet<_>>().len(), 4);
    assert_eq!(
        messages[6],
        json!({"role": "user", "content": "The result of the tool call lost:\n\n5"})
    );
}

#[test]
fn an_answer_that_was_kept_in_pieces_is_one_text() {
    let piece = |text: &str| json!({"role": "model", "parts": [{"text": text}]});
    let gemini = json!({"contents": [piece("Let"), piece(" "), piece("me look.")]});
    let written = converted(Gemini, &gemini, Anthropic);
    assert_eq!(
        written["messages"][0]["content"],
        json!([{"type": "text", "text": "Let me look."}])
    );
}

#[test]
fn an_id_changes_only_where_the_vendor_would_refuse_it() {
    let step = [
        json!({"role": "assistant", "tool_calls": [{"id": "functions.f:0", "function": {"name": "f"}}]}),
        json!({"role": "tool", "tool_call_id": "functions.f:0", "content": "ok"}),
    ];
    let chat = json!({"messages": ([step.clone(), step].concat())});
    let input = &converted(ChatCompletions, &chat, Responses)["input"];
    assert_eq!([&input[0]["call_id"], &input[1]["call_id"]], ["functions.f:0"; 2]);
    assert_eq!([&input[2]["call_id"], &input[3]["call_id"]], ["call_2_1"; 2]);
    let messages = &converted(ChatCompletions, &chat, Anthropic)["messages"];
    assert_eq!(
        [&messages[0]["content"][0]["id"], &messages[1]["content"][0]["tool_use_id"]],
        ["call_0_0"; 2]
    );
}

#[test]
fn claude_codes_images_failures_and_late_system_messages_arrive() {
    let image = json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}});
    let claude = json!({
        "system": [{"type": "text", "text": "x-anthropic-billing-header: cch=1"}, {"type": "text", "text": "Rules."}],
        "messages": [
            {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "f"}, {"type": "tool_use", "id": "b", "name": "f"}]},
            {"role": "user", "content": [
                {"type": "tool_result", "tool_use_id": "a", "content": [image]},
                {"type": "tool_result", "tool_use_id": "b", "content": "No.", "is_error": true}]},
            {"role": "system", "content": "Late."},
        ],
    });
    let (url, late) =
        ("data:image/png;base64,AAAA", "<system-reminder>\nLate.\n</system-reminder>");
    let chat = &converted(Anthropic, &claude, ChatCompletions)["messages"];
    assert_eq!([&chat[0]["content"], &chat[3]["content"]], ["Rules.", "Error:\nNo."]);
    assert_eq!(
        [&chat[4]["content"][1]["image_url"]["url"], &chat[4]["content"][2]["text"]],
        [url, late]
    );

    let input = &converted(Anthropic, &claude, Responses)["input"];
    assert_eq!([&input[2]["output"][0]["image_url"], &input[4]["role"]], [url, "developer"]);

    let parts = &converted(Anthropic, &claude, Gemini)["contents"][1]["parts"];
    assert_eq!(
        parts[1]["functionResponse"],
        json!({"id": "b", "name": "f", "response": {"error": "No."}})
    );
    assert_eq!([&parts[3]["inlineData"]["data"], &parts[4]["text"]], ["AAAA", late]);
}

#[test]
fn googles_schemas_and_base64_become_standard() {
    let parameters = json!({"type": "OBJECT", "property_ordering": ["type"], "properties": {
        "type": {"type": "STRING", "enum": ["OBJECT"], "nullable": true},
        "list": {"type": "ARRAY", "min_items": "2", "items": {"any_of": [{"type": "INTEGER"}]}, "default": [{"type": "KEPT"}]},
    }});
    let gemini = json!({"generateContentRequest": {
        "contents": [{"parts": [{"inline_data": {"mime_type": "image/png", "data": "-_8"}}]}],
        "tools": [{"function_declarations": [{"name": "f", "parameters": parameters}]}],
    }});
    let written = converted(Gemini, &gemini, Anthropic);
    assert_eq!(written["messages"][0]["content"][0]["source"]["data"], "+/8=");
    assert_eq!(
        written["tools"][0]["input_schema"],
        json!({"type": "object", "properties": {
            "type": {"type": ["string", "null"], "enum": ["OBJECT", null]},
            "list": {"type": "array", "minItems": 2, "items": {"anyOf": [{"type": "integer"}]}, "default": [{"type": "KEPT"}]},
        }})
    );
}

#[test]
fn what_anthropic_refuses_in_a_schema_is_described_instead() {
    let tool =
        json!({"type": "function", "name": "f", "parameters": {"oneOf": [{"required": ["a"]}]}});
    let schema = json!({"type": "object", "properties": {"n": {"type": "integer", "maximum": 9}}});
    let members =
        json!({"tools": [tool], "text": {"format": {"type": "json_schema", "schema": schema}}});
    let written = converted(Responses, &request(&Responses, members), Anthropic);
    let description = r#"(oneOf: [{"required":["a"]}])"#;
    assert_eq!(
        written["tools"][0]["input_schema"],
        json!({"type": "object", "properties": {}, "description": description})
    );
    assert_eq!(
        written["output_config"]["format"]["schema"],
        json!({
            "type": "object", "additionalProperties": false,
            "properties": {"n": {"type": "integer", "description": "(maximum: 9)"}},
        })
    );
}
