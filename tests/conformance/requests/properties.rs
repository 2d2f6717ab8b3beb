//! Seeded properties. `.ci/fuzz` checks the last one with coverage to guide it.

use cliproxy_sdk::{Conversation, Part};
use cliproxy_tests::Recorded;
use proptest::collection::vec;
use proptest::option::of;
use proptest::prelude::{Strategy, any};
use proptest::sample::{Index, select};

use super::*;
use crate::safety::properties::for_any;

fn text() -> impl Strategy<Value = String> {
    let pieces =
        ["a", " ", "\n", "\"", "\\", "\\n", "é", "机", "😀", "\u{1}", "{}", "</", "\u{2028}"];
    vec(select(pieces.to_vec()), 0..6).prop_map(|pieces| format!("<{}>", pieces.concat()))
}

/// A chat request that uses only what all four formats can express.
fn chat() -> impl Strategy<Value = Value> {
    let call = (select(&["read", "write_file", "a-b"][..]), text(), text());
    let step = (text(), any::<bool>(), of(text()), vec(call, 0..3));
    let choice = select(vec![
        json!("auto"),
        json!("none"),
        json!("required"),
        json!({"type": "function", "function": {"name": "read"}}),
    ]);
    let settings = (of(0..=4u8), 16..9000u32, choice, any::<bool>());
    (of(text()), vec(step, 1..4), text(), settings).prop_map(|(system, steps, about, settings)| {
        let mut messages: Vec<_> = system.iter().map(|text| json!({"role": "system", "content": text})).collect();
        for (step, (prompt, has_image, answer, calls)) in steps.into_iter().enumerate() {
            let image = json!({"type": "image_url", "image_url": {"url": "data:image/png;base64,+/8="}});
            let content = if has_image { json!([{"type": "text", "text": prompt}, image]) } else { json!(prompt) };
            messages.push(json!({"role": "user", "content": content}));
            let (calls, results): (Vec<_>, Vec<_>) = calls
                .into_iter()
                .enumerate()
                .map(|(index, (name, argument, result))| {
                    let (id, arguments) = (format!("c{step}{index}"), json!({"x": [argument]}).to_string());
                    let call = json!({"id": id, "function": {"name": name, "arguments": arguments}});
                    (call, json!({"role": "tool", "tool_call_id": id, "content": result}))
                })
                .unzip();
            let answer = answer.or(calls.is_empty().then(|| "Done.".into()));
            messages.push(json!({"role": "assistant", "content": answer, "tool_calls": calls}));
            messages.extend(results);
        }
        let (temperature, limit, choice, has_schema) = settings;
        let schema = json!({"type": "object", "properties": {&about: {"type": "string"}}, "additionalProperties": false});
        let format = json!({"type": "json_schema", "json_schema": {"schema": schema}});
        json!({
            "messages": messages, "max_tokens": limit, "tool_choice": choice,
            "temperature": temperature.map(|quarters| f64::from(quarters) / 4.0),
            "tools": [{"type": "function", "function": {"name": "read", "description": about, "parameters": schema}}],
            "response_format": has_schema.then_some(format),
        })
    })
}

/// All that an author can read of it.
fn meaning(format: &Format, request: &Value) -> Value {
    let body = Body::from(request.to_string());
    let conversation = Conversation::parse(format, &body).unwrap();
    let parsed = |json: &str| serde_json::from_str::<Value>(json).unwrap();
    let messages = conversation.messages().iter().map(|message| {
        let parts = message.parts().iter().map(|part| match part {
            Part::Text(text) => json!(text),
            Part::ToolCall(call) => json!([call.id(), call.name(), parsed(call.arguments())]),
            Part::ToolResult(result) if *format == Gemini => {
                json!([result.call_id(), parsed(&result.text())["output"]])
            }
            Part::ToolResult(result) => json!([result.call_id(), result.text()]),
            Part::Attachment(image) => {
                json!(image.media().map(|media| (media.media_type(), media.bytes().unwrap())))
            }
            other => panic!("{other:?}"),
        });
        json!([format!("{:?}", message.role()), parts.collect::<Value>()])
    });
    let tools = conversation
        .tools()
        .iter()
        .map(|tool| json!([tool.name(), tool.description(), tool.parameters().map(parsed)]));
    json!([
        messages.collect::<Value>(),
        tools.collect::<Value>(),
        format!("{:?}", (conversation.tool_choice(), conversation.sampling())),
        conversation.max_output_tokens(),
        conversation.response_schema().map(parsed),
    ])
}

#[test]
fn writing_then_reading_loses_nothing_along_any_chain_of_formats() {
    for_any((chat(), vec(select(FORMATS.to_vec()), 1..5)), |(mut request, chain)| {
        let mut from = ChatCompletions;
        let expected = meaning(&from, &request);
        for to in chain {
            request = converted(from, &request, to.clone());
            assert_eq!(meaning(&to, &request), expected, "{to}: {request}");
            from = to;
        }
    });
}

#[test]
fn spacing_changes_nothing() {
    for_any((chat(), select(FORMATS.to_vec()), select(FORMATS.to_vec())), |(chat, from, to)| {
        let request = converted(ChatCompletions, &chat, from.clone());
        let spaced = Body::from(format!(" {request:#}\r\n").replace("\": ", "\"\t: "));
        let compact = Body::from(request.to_string());
        let [spaced, compact] = [spaced, compact].map(|body| {
            let written = convert(&from, &body, &Target::new(to.clone(), "m")).unwrap();
            meaning(&to, &serde_json::from_slice(written.body()).unwrap())
        });
        assert_eq!(spaced, compact);
    });
}

#[test]
fn every_recorded_request_converts_to_every_format() {
    for recorded in Recorded::requests() {
        fuzz::check(&recorded.body);
        for to in FORMATS {
            let from = &FORMATS[recorded.format as usize];
            let written =
                convert(from, &Body::from(recorded.body.clone()), &Target::new(to.clone(), "m"));
            // Only OpenAI can read its own compaction.
            match written.err().filter(|error| !error.to_string().contains("`compaction`")) {
                None => {}
                Some(error) => panic!("{} to {to}: {error}", recorded.name),
            }
        }
    }
}

fn pointers(value: &Value, path: String, all: &mut Vec<String>) {
    match value {
        Value::Array(items) => items
            .iter()
            .enumerate()
            .for_each(|(index, item)| pointers(item, format!("{path}/{index}"), all)),
        Value::Object(members) => {
            members.iter().for_each(|(key, member)| pointers(member, format!("{path}/{key}"), all))
        }
        _ => {}
    }
    all.push(path);
}

#[test]
fn a_request_with_any_value_anywhere_is_converted_or_refused() {
    let odd = vec![
        json!(null),
        json!(""),
        json!("x"),
        json!(-1),
        json!(true),
        json!([]),
        json!([null]),
        json!({}),
    ];
    for_any(
        (chat(), select(FORMATS.to_vec()), any::<Index>(), select(odd)),
        |(chat, format, place, odd)| {
            let (mut request, mut all) = (converted(ChatCompletions, &chat, format), Vec::new());
            pointers(&request, String::new(), &mut all);
            if let Some(value) = request.pointer_mut(place.get::<String>(&all)) {
                *value = odd;
            }
            fuzz::check(&request.to_string());
        },
    );
}
