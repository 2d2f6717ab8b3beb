//! Runs one of the proxy's models through the host, streamed or whole.

use std::collections::BTreeMap;

use cliproxy_sdk::prelude::*;
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Run {
    model: Option<String>,
    prompt: Option<String>,
    body: Option<Value>,
    mode: Option<Mode>,
    stream: Option<bool>,
    entry_protocol: Option<Format>,
    exit_protocol: Option<Format>,
    headers: BTreeMap<String, Vec<String>>,
    query: BTreeMap<String, Vec<String>>,
    alt: String,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
enum Mode {
    #[serde(alias = "streaming")]
    Stream,
    #[serde(alias = "non_stream", alias = "nonstream", alias = "sync")]
    NonStream,
}

#[management]
struct ModelCaller;

impl Management for ModelCaller {
    fn routes(routes: &mut Routes<Self>) {
        routes.page("status", "Host Model Callback", include_str!("status.html"));
        routes.post("run", |_, cx, run: Run| call_model(cx, run).map_err(Error::reveal));
    }
}

fn call_model(cx: &Context, run: Run) -> Result<Value> {
    let model = run.model.as_deref().unwrap_or("gpt-5.5");
    let prompt = run.prompt.as_deref().unwrap_or("In one sentence, what is a host callback?");
    let chat = || json!({"model": model, "messages": [{"role": "user", "content": prompt}]});
    let body = run.body.unwrap_or_else(chat).to_string();
    let [input, output] = [run.entry_protocol, run.exit_protocol]
        .map(|format| format.unwrap_or(Format::ChatCompletions));
    let mut request = cx.models().request(model, input, body).output(output).alt(&run.alt);
    for (name, values) in &run.headers {
        request = request.header(name, &values.join(", "));
    }
    for (name, values) in &run.query {
        request = values.iter().fold(request, |request, value| request.query(&[(name, value)]));
    }

    if !run.stream.unwrap_or(run.mode == Some(Mode::Stream)) {
        let reply = request.send()?;
        let body = reply.json().or_else(|_| reply.text().map(Value::from))?;
        return Ok(json!({"headers": reply.headers(), "body": body}));
    }
    // The stream closes when it is dropped, on every way out.
    let mut stream = request.stream()?;
    let mut chunks = Vec::new();
    loop {
        match stream.chunk() {
            Ok(Some(chunk)) => chunks.push(String::from_utf8_lossy(&chunk).into_owned()),
            end => {
                let error = end.err().map(|error| error.to_string());
                return Ok(json!({"headers": stream.headers(), "chunks": chunks, "error": error}));
            }
        }
    }
}

#[cfg(test)]
mod tests;
