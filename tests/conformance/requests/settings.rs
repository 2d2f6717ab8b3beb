//! Settings, and what is refused.

use cliproxy_sdk::Conversation;
use cliproxy_sdk::protocol::{Effort, estimate_tokens};

use super::*;

#[test]
fn what_cannot_be_expressed_is_a_400_that_names_it() {
    let user = |part: Value| json!({"messages": [{"role": "user", "content": [part]}]});
    let audio = json!({"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}});
    let search = json!({"type": "web_search_20250305", "name": "web_search"});
    let forced_search = json!({"type": "tool", "name": "web_search"});
    for (from, members, to, named) in [
        (ChatCompletions, json!({"n": 2}), Anthropic, "`n`"),
        (ChatCompletions, json!({"logit_bias": {"1": 5}}), Gemini, "`logit_bias`"),
        (ChatCompletions, json!({"stop": "END"}), Responses, "stop sequences"),
        (ChatCompletions, json!({"stop": 5}), Gemini, "`stop`"),
        (ChatCompletions, json!({"tool_choice": "required"}), Gemini, "`tool_choice`"),
        (
            ChatCompletions,
            json!({"response_format": {"type": "json_object"}}),
            Anthropic,
            "no schema",
        ),
        (ChatCompletions, json!({"guided_choice": ["a"]}), Gemini, "`guided_choice`"),
        (Responses, json!({"include": ["message.output_text.logprobs"]}), Gemini, "`include`"),
        (
            Gemini,
            json!({"generationConfig": {"responseSchema": {"type": "OBJECT"}}}),
            Anthropic,
            "no `properties`",
        ),
        (
            Anthropic,
            json!({"tools": [{"name": "f"}, search], "tool_choice": forced_search}),
            Gemini,
            "`tool_choice`",
        ),
        (ChatCompletions, user(audio), Anthropic, "`audio/wav`"),
        (
            ChatCompletions,
            user(json!({"type": "file", "file": {"file_id": "f"}})),
            Gemini,
            "another vendor",
        ),
        (Responses, json!({"previous_response_id": "r"}), Gemini, "`previous_response_id`"),
        (Responses, json!({"tools": [{"type": "file_search"}]}), Anthropic, "`file_search`"),
        (Responses, json!({"tools": [{"type": "web_search"}]}), ChatCompletions, "web search"),
        (
            Responses,
            json!({"input": [{"type": "compaction", "encrypted_content": "gA"}]}),
            Gemini,
            "`compaction`",
        ),
        (
            Anthropic,
            json!({"tools": [{"type": "bash_20250124", "name": "bash"}]}),
            Gemini,
            "`bash_20250124`",
        ),
        (Anthropic, user(json!({"type": "hologram"})), Responses, "`hologram`"),
        (Gemini, json!({"cachedContent": "c"}), Responses, "`cachedContent`"),
        (Gemini, json!({"tools": [{"codeExecution": {}}]}), Anthropic, "`codeExecution`"),
    ] {
        let request = request(&from, members);
        let error = write(&from, &request, &Target::new(to, "m")).unwrap_err();
        assert!(error.status().unwrap() == 400 && error.to_string().contains(named), "{error}");
        // It can still be read, and sent in its own format.
        Conversation::parse(&from, &Body::from(request.to_string())).unwrap();
        converted(from.clone(), &request, from);
    }
}

#[test]
fn a_refusal_cannot_be_made_to_suspend_a_credential() {
    for kind in ["model_not_supported", "invalid_grant", "not available for your plan"] {
        let request = request(&Responses, json!({"tools": [{"type": kind}]}));
        let error = write(&Responses, &request, &Target::new(Gemini, "m")).unwrap_err();
        assert!(!error.to_string().contains(kind), "{error}");
    }
}

#[test]
fn each_generation_of_model_gets_the_settings_that_it_takes() {
    let config = json!({"temperature": 1.5, "topP": 0.9, "topK": 64, "maxOutputTokens": 4000});
    let gemini = request(&Gemini, json!({"generationConfig": config}));
    let budget = |tokens: u64| json!({"type": "enabled", "budget_tokens": tokens});
    for (to, model, effort, expected) in [
        (
            Anthropic,
            "claude-haiku-4-5-20251001",
            "",
            json!({"temperature": 1.0, "top_p": null, "top_k": 64}),
        ),
        (
            Anthropic,
            "claude-sonnet-4-20250514",
            "high",
            json!({"thinking": budget(2000), "temperature": null, "top_k": null}),
        ),
        (Anthropic, "claude-haiku-4-5", "9000", json!({"thinking": budget(3999)})),
        (
            Anthropic,
            "claude-opus-5",
            "9000",
            json!({"output_config": {"effort": "high"}, "temperature": null}),
        ),
        (Anthropic, "claude-3-5-haiku", "high", json!({"thinking": {"type": "disabled"}})),
        (
            ChatCompletions,
            "gpt-5.5",
            "low",
            json!({"max_completion_tokens": 4000, "reasoning_effort": "low", "top_p": null}),
        ),
        (
            ChatCompletions,
            "gpt-4o",
            "low",
            json!({"max_tokens": 4000, "reasoning_effort": null, "temperature": 1.5}),
        ),
        (
            ChatCompletions,
            "gpt-oss-20b",
            "2000",
            json!({"reasoning_effort": "medium", "top_p": 0.9}),
        ),
        (
            Responses,
            "o3",
            "auto",
            json!({"reasoning": {"summary": "auto"}, "store": false, "temperature": null}),
        ),
    ] {
        let written =
            write(&Gemini, &gemini, &Target::new(to, model).effort(Effort::parse(effort))).unwrap();
        for (key, value) in expected.as_object().unwrap() {
            assert_eq!(&written[key], value, "{model}: {key}");
        }
    }
    for (model, effort, expected) in [
        ("gemini-2.5-flash", "max", json!({"includeThoughts": true, "thinkingBudget": 24576})),
        ("gemini-2.5-pro", "none", json!({"thinkingBudget": 128})),
        (
            "gemini-3.1-pro-preview",
            "minimal",
            json!({"includeThoughts": true, "thinkingLevel": "LOW"}),
        ),
    ] {
        for from in [ChatCompletions, Gemini] {
            let target = Target::new(Gemini, model).effort(Effort::parse(effort));
            let written = write(&from, &request(&from, json!({})), &target).unwrap();
            assert_eq!(written["generationConfig"]["thinkingConfig"], expected, "{model}");
        }
    }
}

#[test]
fn thinking_is_off_where_anthropic_would_refuse_it() {
    let tools = json!([{"type": "function", "function": {"name": "f"}}]);
    let unsigned_loop = json!([
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "f"}}]},
        {"role": "tool", "tool_call_id": "a", "content": "ok"},
    ]);
    for (members, expected) in [
        (json!({}), "enabled"),
        (json!({"max_tokens": 1024}), "disabled"),
        (json!({"tools": tools, "tool_choice": "required"}), "disabled"),
        (json!({"tools": tools, "messages": unsigned_loop}), "disabled"),
    ] {
        let target = Target::new(Anthropic, "m").effort(Some(Effort::High));
        let written =
            write(&ChatCompletions, &request(&ChatCompletions, members), &target).unwrap();
        assert_eq!(written["thinking"]["type"], expected);
    }
}

#[test]
fn codex_can_change_its_effort_among_the_items() {
    let update = json!({"type": "configuration_update", "reasoning": {"effort": "low"}});
    let codex = json!({"reasoning": {"effort": "high"}, "input": [{"role": "user", "content": "Hi"}, update]});
    assert_eq!(converted(Responses, &codex, ChatCompletions)["reasoning_effort"], "low");
}

#[test]
fn the_same_format_keeps_every_other_byte() {
    let body = Body::from(r#"{ "model": "a", "new_field": 1.00, "messages": [] }"#);
    let target = Target::new(ChatCompletions, "b").streamed(true).effort(Some(Effort::Low));
    assert_eq!(
        convert(&ChatCompletions, &body, &target).unwrap().body(),
        r#"{ "model": "b", "new_field": 1.00, "messages": [],"stream":true,"stream_options":{"include_usage":true},"reasoning_effort":"low" }"#
    );
}

#[test]
fn a_count_has_only_what_its_route_takes() {
    let chat = request(&ChatCompletions, json!({"max_tokens": 99, "temperature": 0}));
    let count = |to| write(&ChatCompletions, &chat, &Target::new(to, "m").counting()).unwrap();
    let keys = |body: Value| body.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    assert_eq!(keys(count(Anthropic)), ["messages", "model"]);
    assert_eq!(keys(count(Responses)), ["input", "model"]);
    assert_eq!(count(Gemini)["generateContentRequest"]["model"], "models/m");
}

#[test]
fn an_estimate_counts_text_and_not_its_encoding() {
    let url = format!("data:image/png;base64,{}", "A".repeat(100_000));
    let content = json!([{"type": "text", "text": "four".repeat(100) + "机密"}, {"type": "image_url", "image_url": {"url": url}}]);
    let chat = json!({"messages": [{"role": "user", "content": content}]});
    for format in FORMATS {
        let json =
            converted(ChatCompletions, &chat, format.clone()).to_string().replace('机', r"\u673a");
        assert_eq!(estimate_tokens(&format, &Body::from(json)).unwrap(), 4 + 102 + 1200);
    }
}

#[test]
fn a_key_that_appears_twice_is_refused_in_any_spelling() {
    for (format, body) in [
        (Anthropic, r#"{"messages":[],"m\u0065ssages":[]}"#),
        (ChatCompletions, r#"{"messages":[{"content":"a","content":"b"}]}"#),
        (Gemini, r#"{"contents":[],"systemInstruction":{},"system_instruction":{}}"#),
    ] {
        let error = Conversation::parse(&format, &Body::from(body)).unwrap_err();
        assert!(error.to_string().contains("duplicate field"), "{error}");
    }
}

#[test]
fn only_json_is_read() {
    for rest in [
        "[1,]}", "[,1]}", "[1 2]}", "{\"a\"}}", "{1:2}}", "[}}", "01}", "1,}", "1", "1}x",
        "\"\n\"}",
    ] {
        let body = Body::from(format!(r#"{{"input":"Hi","x":{rest}"#));
        let error = Conversation::parse(&Responses, &body).unwrap_err();
        assert!(error.to_string().contains("line"), "{rest}: {error}");
    }
}

#[test]
fn deep_nesting_is_copied_and_overflows_no_stack() {
    let deep = format!("{}1{}", r#"{"items":"#.repeat(100_000), "}".repeat(100_000));
    let gemini = format!(
        r#"{{"contents":[],"tools":[{{"functionDeclarations":[{{"name":"f","parameters":{deep}}}]}}]}}"#
    );
    let written = convert(&Gemini, &Body::from(gemini), &Target::new(Anthropic, "m")).unwrap();
    assert!(written.body().len() > deep.len());
}
