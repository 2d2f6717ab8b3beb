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

pub fn with_body(frame: &str, keys: &[&str], body: &Value) -> Value {
    let mut request = recorded(frame);
    keys.iter().for_each(|key| request[key] = encoded(body));
    request
}

pub fn execute(body: &Value) -> Value {
    with_body("executor.execute.json", &["Payload", "OriginalRequest"], body)
}
