//! The bodies of the built-in calls.

use cliproxy_sdk::Format;
use serde_json::{Value, json};

/// A system prompt, a tool, a call to it and its result.
pub fn request(format: &Format, model: &str, stream: bool) -> Value {
    let (system, question, answer) = ("Be brief.", "What is the weather in Zürich? <1 & 2>", "Sun");
    let schema = json!({"type": "object", "properties": {"city": {"type": "string"}}});
    let input = json!({"city": "Zürich"});
    match format {
        Format::Anthropic => json!({
            "model": model, "stream": stream, "max_tokens": 1024, "system": system,
            "tools": [{"name": "weather", "input_schema": schema}],
            "messages": [
                {"role": "user", "content": question},
                {"role": "assistant", "content": [
                    {"type": "tool_use", "id": "call_1", "name": "weather", "input": input},
                ]},
                {"role": "user", "content": [
                    {"type": "tool_result", "tool_use_id": "call_1", "content": answer},
                ]},
            ],
        }),
        Format::Gemini => json!({
            "systemInstruction": {"parts": [{"text": system}]},
            "generationConfig": {"maxOutputTokens": 1024},
            "tools": [{"functionDeclarations": [{"name": "weather", "parameters": schema}]}],
            "contents": [
                {"role": "user", "parts": [{"text": question}]},
                {"role": "model", "parts": [{"functionCall": {"name": "weather", "args": input}}]},
                {"role": "user", "parts": [
                    {"functionResponse": {"name": "weather", "response": {"result": answer}}},
                ]},
            ],
        }),
        Format::Responses => json!({
            "model": model, "stream": stream, "max_output_tokens": 1024, "instructions": system,
            "tools": [{"type": "function", "name": "weather", "parameters": schema}],
            "input": [
                {"role": "user", "content": question},
                {"type": "function_call", "call_id": "call_1", "name": "weather",
                    "arguments": input.to_string()},
                {"type": "function_call_output", "call_id": "call_1", "output": answer},
            ],
        }),
        _ => json!({
            "model": model, "stream": stream, "max_tokens": 1024,
            "tools": [{"type": "function", "function": {"name": "weather", "parameters": schema}}],
            "messages": [
                {"role": "system", "content": system},
                {"role": "user", "content": question},
                {"role": "assistant", "tool_calls": [{"id": "call_1", "type": "function",
                    "function": {"name": "weather", "arguments": input.to_string()}}]},
                {"role": "tool", "tool_call_id": "call_1", "content": answer},
            ],
        }),
    }
}

/// An upstream's reply: one body, or a stream's chunks as the host shows them to hooks.
pub fn reply(format: &Format, model: &str, stream: bool) -> Vec<String> {
    let samples: Value = serde_json::from_str(
        &include_str!("replies.json").replace("\"MODEL\"", &Value::from(model).to_string()),
    )
    .expect("the samples are JSON");
    let sample = &samples[format.name()];
    if !stream {
        return vec![sample["whole"].to_string()];
    }
    let chunk = |event: &Value| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => event.to_string(),
    };
    crate::manifest::list(&sample["stream"]).map(chunk).collect()
}

#[cfg(test)]
mod tests {
    use super::super::reply::{streamed, whole};
    use super::*;

    #[test]
    fn each_sample_reply_says_the_same_whole_and_streamed() {
        for name in ["chat-completions", "responses", "anthropic", "gemini"] {
            for stream in [false, true] {
                let format = Format::from(name);
                let sample = reply(&format, "m", stream);
                let said = if stream {
                    streamed(&format, &sample)
                } else {
                    whole(&format, sample.concat())
                };
                let parts = json!([{"text": "Hello there."}]);
                assert_eq!((&said["parts"], &said["broken"]), (&parts, &Value::Null), "{said}");
                assert_eq!(
                    (&said["usage"]["input"], &said["finish"]),
                    (&json!(11), &json!("Stop"))
                );
            }
        }
    }
}
