//! Requests: the recorded frames, with bodies like those of coding agents.

use base64::prelude::*;
use cliproxy_tests::frame;
use serde_json::{Value, json};

pub fn recorded(name: &str) -> Value {
    serde_json::from_slice(&frame(name)).unwrap()
}

pub fn encoded(value: &Value) -> Value {
    BASE64_STANDARD.encode(value.to_string()).into()
}

pub fn decoded(value: &Value) -> Value {
    serde_json::from_slice(&BASE64_STANDARD.decode(value.as_str().unwrap()).unwrap()).unwrap()
}

/// A chat request of about `size` bytes: prose, and source code with its quotes and newlines.
pub fn chat(model: &str, size: usize) -> Value {
    let turn = |number: usize| match number % 3 {
        0 => {
            json!({ "role": "user", "content": format!("Step {number}: the test still fails when the list is empty. Please find out why — and fix it. ").repeat(3) })
        }
        1 => {
            json!({ "role": "assistant", "content": format!("The loop in part {number} reads one item too many, so I will look at its caller next. ").repeat(4) })
        }
        _ => {
            json!({ "role": "user", "content": format!("fn total_{number}(items: &[Item]) -> Result<u64, Error> {{\n    let first = items.first().ok_or(Error::new(\"the list has no items\"))?;\n    Ok(items.iter().map(|item| item.price * item.count).sum::<u64>() + first.fee)\n}}\n").repeat(5) })
        }
    };
    let mut length = 0;
    let messages = (0..).map(turn).take_while(|message| {
        let before = length;
        length += message.to_string().len();
        before < size
    });
    json!({ "model": model, "stream": false, "messages": messages.collect::<Value>() })
}

/// Twenty tools, and a history of calls that read or write this project's source code.
pub fn agent(size: usize, is_writing: bool) -> Value {
    let folder = cliproxy_tests::root().join("sdk/src/types");
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|file| file.unwrap().path()).collect();
    paths.sort();
    let files: Vec<_> =
        paths.iter().filter_map(|path| std::fs::read_to_string(path).ok()).collect();
    let tools = (0..20).map(|number| {
        let path = json!({"type": "string", "description": "An absolute path."});
        json!({"type": "function", "function": {
            "name": format!("tool_{number}"),
            "description": "Reads a file, and gives its lines with their numbers. ".repeat(8),
            "parameters": {"type": "object", "properties": {"path": path}, "required": ["path"]},
        }})
    });
    let mut request = json!({"tools": tools.collect::<Value>()});
    let mut messages = vec![json!({"role": "user", "content": "Fix the failing test."})];
    let mut length = request.to_string().len();
    for (number, file) in files.iter().cycle().enumerate() {
        if length >= size {
            break;
        }
        let (written, result) = if is_writing { (&**file, "Done.") } else { ("", &**file) };
        let id = format!("call_{number}");
        let arguments = json!({"path": format!("/src/{number}.rs"), "text": written});
        let call =
            json!({"id": id, "function": {"name": "tool_1", "arguments": arguments.to_string()}});
        let step = [
            json!({"role": "assistant", "content": "I will read the next file.", "tool_calls": [call]}),
            json!({"role": "tool", "tool_call_id": id, "content": result}),
        ];
        length += json!(step).to_string().len();
        messages.extend(step);
    }
    request["messages"] = messages.into();
    request
}

pub fn with_body(frame: &str, keys: &[&str], body: &Value) -> Value {
    let mut request = recorded(frame);
    keys.iter().for_each(|key| request[key] = encoded(body));
    request
}

pub fn execute(body: &Value) -> Value {
    with_body("executor.execute.json", &["Payload", "OriginalRequest"], body)
}
