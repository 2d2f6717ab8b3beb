//! A word planted in every string of the recordings is found again only in structure.

use proptest::prelude::any;
use proptest::sample::{Index, select};

use super::*;
use crate::safety::properties::for_any;

/// How the paths of the recordings' structure end. Nothing under `DATA` is structure.
const STRUCTURE: &str = "type role id call_id item_id tool_call_id tool_use_id turn_id root_turn_id \
    session_id thread_id x-codex-installation-id x-codex-window-id metadata.user_id responseId name \
    namespace tool_name model modelVersion object status execution signature thoughtSignature \
    encrypted_content source.data inlineData.data media_type mimeType mime_type image_url \
    image_url.url detail required $schema syntax finish_reason finishReason stop_reason \
    incomplete_details.reason effort reasoning_effort reasoning.context reasoning.summary verbosity \
    tool_choice include prompt_cache_key content_item_kinds search_content_types edits.keep \
    thinking.display thinkingLevel responseMimeType";
const DATA: [&str; 4] = [".content.input.", ".args.", ".arguments.", ".functionResponse.response."];

fn is_structure(path: &str) -> bool {
    let is_end = |end| path.strip_suffix(end).is_some_and(|rest| rest.ends_with('.'));
    STRUCTURE.split_whitespace().any(is_end) && !DATA.iter().any(|data| path.contains(data))
}

/// Visits each string with its path, and the strings inside one that is a JSON object.
fn visit(value: &mut Value, path: &str, on: &mut dyn FnMut(&str, &mut String)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| visit(item, path, on)),
        Value::Object(members) => {
            members.iter_mut().for_each(|(key, value)| visit(value, &format!("{path}.{key}"), on));
        }
        Value::String(text) => match serde_json::from_str(text) {
            Ok(mut inner @ Value::Object(_)) if !is_structure(path) => {
                visit(&mut inner, &format!("{path}.(json)"), &mut |_, text| on(".text", text));
                *text = inner.to_string().replace('机', r"\u673a");
            }
            _ => on(path, text),
        },
        _ => {}
    }
}

/// Puts `in_text` in each text, and `in_structure` in the rest.
fn planted(value: &Value, at: Index, gap: &str, in_text: &str, in_structure: &str) -> Value {
    let mut value = value.clone();
    visit(&mut value, "", &mut |path, text| {
        if path.ends_with(".type") && decides_the_place(text)
            || text.is_empty() && path.ends_with("arguments")
        {
            return;
        }
        match is_structure(path) {
            true => *text += &format!(" {in_structure}"),
            false => {
                let ends = [0, text.len()];
                let plain = text.find(['{', '[']).unwrap_or(text.len());
                let spaces = text[..plain].match_indices(' ').map(|(at, _)| at);
                let at = *at.get(&Vec::from_iter(spaces.chain(ends)));
                text.insert_str(at, &format!("{gap}{in_text}{gap}"));
            }
        }
    });
    value
}

/// Moves the pieces of each call's arguments into the first, so that a word can go into its strings.
fn with_whole_arguments(mut events: Vec<Value>) -> Vec<Value> {
    let mut open: Option<&mut String> = None;
    let mut emptied = Vec::new();
    for (number, event) in events.iter_mut().enumerate() {
        let is_call = event["type"].as_str().is_some_and(|name| name.contains("_call_"));
        let places = ["/choices/0/delta/tool_calls/0/function/arguments", "/delta/partial_json"];
        let mut places = places.into_iter().chain(is_call.then_some("/delta"));
        let place = places.find(|place| event.pointer(place).is_some());
        let has_name = event.pointer("/choices/0/delta/tool_calls/0/function/name").is_some();
        match (place.and_then(|place| event.pointer_mut(place)), &mut open) {
            (Some(Value::String(piece)), Some(first)) if !has_name => {
                first.push_str(piece);
                emptied.push(number);
            }
            (Some(Value::String(piece)), _) => open = Some(piece),
            _ => open = None,
        }
    }
    emptied.into_iter().rev().for_each(|number| _ = events.remove(number));
    events
}

/// With a word in one of these types, the strings beside it would be in another place.
fn decides_the_place(name: &str) -> bool {
    name.starts_with("response.")
        || ["content_block", "message_"].iter().any(|start| name.starts_with(start))
        || ["base64", "reasoning"].contains(&name)
}

fn for_any_planting(recordings: Vec<Recorded>, filter: impl Fn(&Recorded, &Value) -> Value) {
    let is_stream = |recorded: &Recorded| recorded.name.ends_with(".sse");
    let read = |it: &Recorded| {
        if is_stream(it) { with_whole_arguments(events_of(it)).into() } else { parse(&it.body) }
    };
    let originals: Vec<Value> = recordings.iter().map(read).collect();
    let gaps = select(&[" ", "\n", "\t", "-"][..]);
    let cases = (0..recordings.len(), any::<Index>(), select(&WORDS[..]), gaps);
    for_any(cases, |(number, at, word, gap)| {
        let (recorded, original) = (&recordings[number], &originals[number]);
        let got = filter(recorded, &planted(original, at, gap, word, word));
        let expected = planted(original, at, gap, REPLACEMENT, word);
        let [got, expected] = [got, expected].map(|mut value| {
            let mut strings = Vec::new();
            visit(&mut value, "", &mut |path, text| strings.push(format!("{path}: {text}")));
            strings
        });
        assert_eq!(got.len(), expected.len(), "{}", recorded.name);
        for (got, expected) in got.iter().zip(&expected) {
            assert_eq!(got, expected, "{}", recorded.name);
        }
    });
}

#[test]
fn in_requests() {
    for_any_planting(Recorded::requests(), |recorded, body| in_request(&format_of(recorded), body));
}

#[test]
fn in_replies_whole_and_streamed() {
    let host = Harness::new::<Censor>("");
    for_any_planting(Recorded::replies(), |recorded, reply| {
        let format = format_of(recorded);
        if let Value::Array(events) = reply {
            let sent = streamed(&host, &format, events).into_iter();
            // A custom tool's input follows its emptied event, just before the closing one.
            let is_emptied = |it: &Value| {
                it["type"] == "response.custom_tool_call_input.delta" && it["delta"] == ""
            };
            return sent.filter(|event| !is_emptied(event)).collect();
        }
        let body = Body::from(reply.to_string());
        parse(
            Texts::of_reply(&format, &body).unwrap().rewrite(censor).unwrap().apply(&body).unwrap(),
        )
    });
}
