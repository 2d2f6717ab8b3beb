//! One spelling for all that means the same.

use std::{sync::LazyLock, time::UNIX_EPOCH};

use cliproxy_abi::method::*;
use regex_lite::{Captures, Regex};
use serde_json::{Map, Value, json};

use crate::manifest::{field, list, text};

const TIME: &str = "<time>";
/// How Go writes a time that is not set.
const NEVER: &str = "0001-01-01T00:00:00Z";
const TIME_KEYS: [&str; 3] = ["created", "created_at", "timestamp"];

/// Callbacks that only carry a stream or a wait, and the log, whose words are each author's own.
const PLUMBING: [&str; 11] = [
    HOST_LOG,
    HOST_STREAM_EMIT,
    HOST_STREAM_CLOSE,
    HOST_HTTP_STREAM_READ,
    HOST_HTTP_STREAM_CLOSE,
    HOST_HTTP_OPERATION_OPEN,
    HOST_HTTP_CANCEL,
    HOST_MODEL_STREAM_READ,
    HOST_MODEL_STREAM_CLOSE,
    HOST_CONTEXT_DONE,
    HOST_CONTEXT_WAIT,
];

/// Any JSON, without what is empty and without times. `false` and `0` stay.
pub fn data(value: Value) -> Value {
    match value {
        Value::Object(fields) => {
            let field = |(key, value): (String, Value)| {
                let is_time = value.is_number() && TIME_KEYS.contains(&&*key);
                let value = if is_time { TIME.into() } else { data(value) };
                (!value.is_null()).then_some((key, value))
            };
            let fields: Map<_, _> = fields.into_iter().filter_map(field).collect();
            (!fields.is_empty()).then_some(fields).into()
        }
        Value::Array(items) if items.is_empty() => Value::Null,
        Value::Array(items) => items.into_iter().map(data).collect(),
        Value::String(text) if text.is_empty() || text == NEVER => Value::Null,
        // Such as a tool call's arguments. It stays text, as a reader wants it.
        Value::String(text) => match document(&text) {
            Some(json) => data(json).to_string().into(),
            None => without_times(&text).into(),
        },
        Value::Number(number) => match number.as_f64() {
            Some(float) if is_near_now(float) => TIME.into(),
            Some(float) if number.is_f64() && float == float as i64 as f64 => (float as i64).into(),
            _ => number.into(),
        },
        other => other,
    }
}

fn document(text: &str) -> Option<Value> {
    serde_json::from_str(text).ok().filter(|json: &Value| json.is_object() || json.is_array())
}

fn without_times(text: &str) -> String {
    static TIMES: LazyLock<Regex> = LazyLock::new(|| {
        let rfc_3339 = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)?";
        let http = r"\w{3}, \d\d \w{3} \d{4} \d\d:\d\d:\d\d GMT";
        Regex::new(&format!(r"{rfc_3339}|{http}|\b\d{{10,19}}\b")).expect("a valid pattern")
    });
    let replace = |found: &Captures| match found[0].parse() {
        Ok(number) if !is_near_now(number) => found[0].to_owned(),
        _ => TIME.to_owned(),
    };
    TIMES.replace_all(text, replace).into_owned()
}

/// Whether it is a Unix time within a year from now, in seconds or a usual fraction of them.
fn is_near_now(number: f64) -> bool {
    const YEAR: f64 = 367.0 * 24.0 * 3600.0;
    let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
    [1.0, 1e3, 1e6, 1e9].iter().any(|per_second| (number / per_second - now).abs() < YEAR)
}

/// JSON, a list of server-sent events, or else text.
pub fn body(text: &str) -> Value {
    let json = |text: &str| document(text).unwrap_or_else(|| text.into());
    let is_sse = ["data:", "event:"].iter().any(|start| text.starts_with(start));
    let events = if is_sse { cliproxy_sdk::__private::events(&[text.into()]) } else { Vec::new() };
    match events.is_empty() {
        true => json(text),
        false => {
            events.iter().map(|it| json!({"event": it.name(), "data": json(it.data())})).collect()
        }
    }
}

/// A struct as Go decodes it: keys match in any case, and a zero is as good as no field.
pub fn wire(value: Value) -> Value {
    let fields = match value {
        Value::Object(fields) => fields,
        Value::Array(items) => return items.into_iter().map(wire).collect(),
        Value::Bool(false) => return Value::Null,
        other => return if other == 0 { Value::Null } else { other },
    };
    let field = |(key, value): (String, Value)| {
        let key = key.to_lowercase();
        let value = match &*key {
            "headers" => {
                let names = value.as_object().into_iter().flatten();
                headers(names.flat_map(|(name, all)| list(all).map(move |it| (&**name, text(it)))))
            }
            "body" | "payload" | "storagejson" => body(value.as_str().unwrap_or_default()),
            "metadata" | "attributes" | "query" | "json" => value,
            _ => wire(value),
        };
        (key, value)
    };
    fields.into_iter().map(field).collect()
}

pub fn headers<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> Value {
    let spelled = pairs.map(|(name, value)| match name.to_lowercase() {
        name if name == "content-type" => {
            (name, value.to_lowercase().replace(' ', "").replace(";charset=utf-8", ""))
        }
        name => (name, value.to_owned()),
    });
    // The length follows from how a body is spelled.
    joined(spelled.filter(|(name, _)| name != "content-length"))
}

/// The order and the escapes of a query mean nothing.
pub fn url(url: &str) -> Value {
    let (address, query) = url.split_once('?').unwrap_or((url, ""));
    json!({"address": address, "query": form(query)})
}

fn form(encoded: &str) -> Value {
    joined(form_urlencoded::parse(encoded.as_bytes()).into_owned())
}

fn joined(pairs: impl Iterator<Item = (String, String)>) -> Value {
    let mut map = json!({});
    for (name, value) in pairs {
        map[&name] =
            map[&name].as_str().map_or(value.clone(), |it| format!("{it}, {value}")).into();
    }
    map
}

/// What a plugin asked of the host. A request is the same whether its reply is read whole or not.
pub fn callback((method, request): (String, Value)) -> Option<Value> {
    if PLUMBING.contains(&&*method) {
        return None;
    }
    let request = Some(field(&request, "request")).filter(|it| it.is_object()).unwrap_or(&request);
    let mut call = wire(request.clone());
    let fields = call.as_object_mut()?;
    fields.retain(|key, _| !["host_callback_id", "operation_id"].contains(&&**key));
    call["call"] = method.strip_suffix("_stream").unwrap_or(&method).into();
    if call["call"] == HOST_HTTP_DO {
        let verb = Some(text(&call["method"])).filter(|verb| !verb.is_empty()).unwrap_or("GET");
        call["method"] = verb.to_uppercase().into();
        call["url"] = url(text(&call["url"]));
        if call["headers"]["content-type"] == "application/x-www-form-urlencoded" {
            call["body"] = form(text(&call["body"]));
        }
    }
    Some(call)
}

/// Takes out of a decoded reply what the host would assume if it were left out.
pub fn drop_defaults(reply: &mut Value, request: &Value) {
    let only_identifier = json!([reply["identifier"]]);
    if let Some(all) = reply.get_mut("identifiers").filter(|all| **all == only_identifier) {
        all.take();
    }
    let names = ["FileName", "AuthID"].map(|key| field(request, key));
    for key in ["/auth/id", "/auth/filename"] {
        reply.pointer_mut(key).filter(|name| names.contains(&&**name)).map(Value::take);
    }
    for flag in reply.get_mut("flags").and_then(Value::as_array_mut).into_iter().flatten() {
        if flag["type"] == "bool" && flag["defaultvalue"] == "false" {
            flag["defaultvalue"].take();
        }
    }
}
