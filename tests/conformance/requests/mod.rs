//! Reading, editing and converting requests.

mod clients;
mod edits;
#[path = "../../fuzz/src/requests.rs"]
mod fuzz;
mod properties;
mod settings;
mod tools;

use cliproxy_sdk::protocol::{Target, convert};
use cliproxy_sdk::{Format::*, prelude::*};

use fuzz::FORMATS;

fn write(from: &Format, request: &Value, to: &Target) -> Result<Value> {
    let converted = convert(from, &Body::from(request.to_string()), to)?;
    Ok(serde_json::from_slice(converted.body()).unwrap())
}

#[track_caller]
fn converted(from: Format, request: &Value, to: Format) -> Value {
    write(&from, request, &Target::new(to, "m")).unwrap()
}

/// The smallest request in `format`, with these members added or replaced.
fn request(format: &Format, members: Value) -> Value {
    let mut request = match format {
        Responses => json!({"input": "Hi"}),
        Gemini => json!({"contents": [{"parts": [{"text": "Hi"}]}]}),
        _ => json!({"messages": [{"role": "user", "content": "Hi"}]}),
    };
    request.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    request
}
