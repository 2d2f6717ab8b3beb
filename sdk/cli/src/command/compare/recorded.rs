//! Plays a recording. A recorded call goes the way of a built-in one, so that each plugin gets it in
//! the shape that its own manifest asks for.

use base64::prelude::*;
use cliproxy_abi::method::*;
use cliproxy_sdk::{
    Format,
    testing::{TestCredential, TestRequest},
};
use serde_json::Value;

use super::ask::{self, Exchange};
use super::player::{self, Player};
use crate::{
    manifest::{field, list, text},
    recording::Entry,
};

/// Fields that the embedded host writes itself, from the request or from what the plugin declares.
const REWRITTEN: &str = "Body Payload Headers RequestHeaders Query Path Plugin \
    PluginID HistoryChunks ChunkIndex host_callback_id stream_id";
const BYTES: [&str; 4] = ["OriginalRequest", "TranslatedRequest", "RequestBody", "StorageJSON"];

pub fn play(player: &mut Player, entries: &[Entry], settings: &str) {
    let (mut is_registered, mut calls) = (false, 0);
    let mut streams = Vec::<(Value, Vec<String>)>::new();
    for (at, entry) in entries.iter().enumerate() {
        player::add_credential(player.host, entry);
        if let Entry::Settings(yaml) = entry {
            let first = !std::mem::replace(&mut is_registered, true);
            player.configure(if first { PLUGIN_REGISTER } else { PLUGIN_RECONFIGURE }, yaml);
        }
        let Entry::Call { method, request } = entry else { continue };
        if !std::mem::replace(&mut is_registered, true) {
            player.configure(PLUGIN_REGISTER, settings);
        }
        calls += 1;
        let (case, request) = (format!("#{calls}"), Value::from(request.clone()));
        let body = text_of(field(&request, "Body"));
        if method != RESPONSE_INTERCEPT_STREAM_CHUNK {
            send(player, method, &case, &request, vec![body]);
            continue;
        }
        // A stream is played whole at its last chunk, since a plugin may hold text back.
        let id = field(&request, "RequestID").clone();
        let known = streams.iter().position(|(first, _)| *field(first, "RequestID") == id);
        let (first, mut chunks) = known.map_or((request, Vec::new()), |at| streams.remove(at));
        chunks.extend((!body.is_empty()).then_some(body));
        match continues(&entries[at + 1..], &id) {
            true => streams.push((first, chunks)),
            false => send(player, method, &case, &first, chunks),
        }
    }
}

/// Whether the next chunk with this id is of the same stream. Old hosts send no ids.
fn continues(later: &[Entry], id: &Value) -> bool {
    let next = later.iter().find_map(|entry| match entry {
        Entry::Call { method, request } if method == RESPONSE_INTERCEPT_STREAM_CHUNK => {
            (request.get("RequestID").unwrap_or(&Value::Null) == id).then_some(request)
        }
        _ => None,
    });
    next.is_some_and(|request| request.get("ChunkIndex").is_none_or(|index| *index != -1))
}

fn send(player: &mut Player, method: &str, case: &str, fields: &Value, mut reply: Vec<String>) {
    let named = |keys: &[&str]| keys.iter().map(|key| field(fields, key)).find(|it| !it.is_null());
    let format = |keys: &[&str]| named(keys).map_or(Format::ChatCompletions, |it| text(it).into());
    if method == MANAGEMENT_HANDLE {
        let (is_page, path) = ask::route_of(text(field(fields, "Path")), "");
        let verb = named(&["Method"]).map_or("GET", text);
        let request = with_fields(TestRequest::http(verb, &path, &reply[0]), fields);
        let verb = if is_page { ask::PAGE } else { verb };
        let call = format!("{method} {verb} {path} {case}");
        return player.observe(call, |host| ask::manage(host, is_page, &request));
    }
    if !ask::is_exchange(method) {
        return player.call(method, case, fields.clone());
    }
    let is_reply_hook = method.starts_with("response.");
    let body = named(if is_reply_hook { &["OriginalRequest"] } else { &["Payload", "Body"] });
    let body = body.map(text_of).unwrap_or_default();
    if method == WEBSOCKET_RESPONSE_EVENT {
        reply = vec![body.clone()];
    }
    let client = format(&["SourceFormat", if is_reply_hook { "ToFormat" } else { "FromFormat" }]);
    let mut request = match named(&["Path"]) {
        Some(path) => TestRequest::http("POST", text(path), body),
        None => TestRequest::new(client.clone(), body),
    };
    if let Some(id) = named(&["AuthID"]).map(text).filter(|id| !id.is_empty()) {
        request = request.credential(TestCredential::from(id));
    }
    let candidates = list(field(fields, "Candidates")).map(|it| text(field(it, "ID")));
    let providers = list(field(fields, "AvailableProviders")).map(text);
    let request = with_fields(request.candidates(candidates).providers(providers), fields);
    let replied_in = match method {
        RESPONSE_NORMALIZE_BEFORE => format(&["FromFormat"]),
        _ if method.starts_with("executor.") => format(&["Format"]),
        _ => client,
    };
    player.exchange(method, case, &Exchange::new(request, &replied_in, reply));
}

fn with_fields(mut request: TestRequest, fields: &Value) -> TestRequest {
    let values = |key| {
        let names = field(fields, key).as_object().into_iter().flatten();
        names.map(|(name, values)| match values {
            Value::Array(values) => (name, values.iter().map(text_of).collect::<Vec<_>>()),
            one => (name, vec![text_of(one)]),
        })
    };
    for (name, values) in values("Headers").chain(values("RequestHeaders")) {
        let Some((first, rest)) = values.split_first() else { continue };
        request = rest
            .iter()
            .fold(request.header(name, first), |it, value| it.append_header(name, value));
    }
    for (name, values) in values("Query") {
        request = values.iter().fold(request, |request, value| request.query(name, value));
    }
    let kept = fields.as_object().into_iter().flatten();
    kept.filter(|(key, _)| !REWRITTEN.split_whitespace().any(|it| it == *key)).fold(
        request,
        |request, (key, value)| match BYTES.contains(&key.as_str()) {
            true => request.field(key, BASE64_STANDARD.encode(text_of(value))),
            false => request.field(key, value.clone()),
        },
    )
}

/// A body, which a recording may give as JSON.
pub fn text_of(body: &Value) -> String {
    match body {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        json => json.to_string(),
    }
}
