//! Requests that the client's own vendor takes, and another would refuse or misread as they are.

use cliproxy_sdk::Conversation;
use cliproxy_sdk::protocol::Effort;

use super::*;

#[test]
fn gemini_may_have_one_object_for_a_list() {
    let gemini = json!({
        "system_instruction": {"parts": {"text": "Rules."}},
        "contents": {"role": "USER", "parts": {"text": "Hi"}},
    });
    assert_eq!(
        converted(Gemini, &gemini, ChatCompletions)["messages"],
        json!([{"role": "system", "content": "Rules."}, {"role": "user", "content": "Hi"}])
    );
    let body = Body::from(gemini.to_string());
    let mut conversation = Conversation::parse(&Gemini, &body).unwrap();
    conversation.set_text(1, "Bye").unwrap();
    let edited = conversation.edit().unwrap().apply(&body).unwrap();
    assert_eq!(edited, gemini.to_string().replace("Hi", "Bye"));
    conversation.add_user("More");
    assert_eq!(conversation.edit().unwrap_err().status().unwrap(), 400);
}

#[test]
fn json_mode_has_the_word_where_openai_looks_for_it() {
    let gemini = |system: &str| {
        let config = json!({"responseMimeType": "application/json"});
        let system = json!({"parts": [{"text": system}]});
        request(&Gemini, json!({"systemInstruction": system, "generationConfig": config}))
    };
    let prompt = |system| converted(Gemini, &gemini(system), ChatCompletions)["messages"][1].take();
    assert_eq!(prompt("Rules.")["content"], "Hi\n\nReply in JSON.");
    assert_eq!(prompt("Use Json.")["content"], "Hi");
    let written = converted(Gemini, &gemini("Use JSON."), Responses);
    assert_eq!(written["input"][0]["content"][1]["text"], "Reply in JSON.");
}

#[test]
fn openais_models_get_the_nearest_level_that_they_have() {
    let messages = request(&Anthropic, json!({"temperature": 0.5}));
    for (model, asked, level) in [
        ("o3", "none", "low"),
        ("gpt-5-mini", "none", "minimal"),
        ("gpt-5.1", "none", "none"),
        ("gpt-5.1", "minimal", "low"),
        ("gpt-5.1", "max", "high"),
        ("gpt-5.5", "max", "xhigh"),
        ("gpt-5.6-sol", "max", "max"),
        ("other", "max", "max"),
    ] {
        let target = Target::new(ChatCompletions, model).effort(Effort::parse(asked));
        let written = write(&Anthropic, &messages, &target).unwrap();
        assert_eq!(written["reasoning_effort"], level, "{model}");
        assert_eq!(written["temperature"] == 0.5, level == "none" || model == "other", "{model}");
    }
}

#[test]
fn a_blank_last_message_does_not_reopen_the_answer_before_it() {
    for blank in ["", " \n"] {
        let chat = json!({"messages": [
            {"role": "user", "content": "Hi"},
            {"role": "assistant", "content": "Hello."},
            {"role": "user", "content": blank},
        ]});
        assert_eq!(converted(ChatCompletions, &chat, Responses)["input"][2]["role"], "user");
        assert_eq!(converted(ChatCompletions, &chat, Gemini)["contents"][2]["role"], "user");
        let error = write(&ChatCompletions, &chat, &Target::new(Anthropic, "m")).unwrap_err();
        assert!(error.to_string().contains("a blank last message"), "{error}");
    }
}

#[test]
fn a_chat_client_may_give_a_budget_as_compatible_servers_take_it() {
    for members in [
        json!({"reasoning": {"max_tokens": 2000}}),
        json!({"thinking": {"type": "enabled", "budget_tokens": 2000}}),
    ] {
        let written = converted(ChatCompletions, &request(&ChatCompletions, members), Anthropic);
        assert_eq!(written["thinking"]["budget_tokens"], 2000);
    }
}

#[test]
fn a_text_file_keeps_its_name() {
    let file = json!({"filename": "a.csv", "file_data": "data:text/csv;base64,YSxi"});
    let chat = json!({"messages": [{"role": "user", "content": [{"type": "file", "file": file}]}]});
    let written = converted(ChatCompletions, &chat, Anthropic);
    assert_eq!(written["messages"][0]["content"][0]["text"], "a.csv\n\na,b");
}

#[test]
fn an_empty_stop_sequence_is_none() {
    let chat = request(&ChatCompletions, json!({"stop": ""}));
    assert_eq!(converted(ChatCompletions, &chat, Anthropic)["stop_sequences"], Value::Null);
}

#[test]
fn an_image_that_the_model_made_goes_back_to_it() {
    for (client, list, reply_path) in
        [(ChatCompletions, "messages", "choices.0.message"), (Responses, "input", "output.0")]
    {
        let reply = Writer::whole(&client, "m", |out| out.image("image/webp", "AAAA")).unwrap();
        let answer: Value = Body::from(reply).get(reply_path).unwrap().unwrap();
        let written = converted(client, &json!({list: [answer]}), Gemini);
        assert_eq!(
            written["contents"][0]["parts"],
            json!([{"inlineData": {"mimeType": "image/webp", "data": "AAAA"}}])
        );
    }
}

#[test]
fn googles_choices_for_a_number_become_numbers() {
    let choices = |kind| json!({"type": kind, "format": "enum", "enum": ["101", "201"]});
    let schema = json!({"properties": {"n": choices("INTEGER"), "s": choices("STRING")}});
    let gemini = request(&Gemini, json!({"generationConfig": {"responseSchema": schema}}));
    assert_eq!(
        converted(Gemini, &gemini, Responses)["text"]["format"]["schema"]["properties"],
        json!({"n": {"type": "integer", "enum": [101, 201]}, "s": {"type": "string", "enum": ["101", "201"]}})
    );
}
