//! Every output format with every client: the table in `docs/executors.md`.

use cliproxy_tests::{Client::*, *};
use serde_json::{Value, json};

use super::{Checks, UNPARSED_ERROR};

#[test]
fn chat_completions_output() {
    serves("chat-completions", &Client::ALL);
}

#[test]
fn responses_output() {
    serves("responses", &[Responses]);
}

#[test]
fn codex_output() {
    serves("codex", &Client::ALL);
}

#[test]
fn anthropic_output() {
    serves("anthropic", &Client::ALL);
}

#[test]
fn gemini_output() {
    serves("gemini", &Client::ALL);
}

fn serves(output: &str, clients: &[Client]) {
    let host = Host::builder()
        .env("OUTPUT_FORMAT", output)
        .plugin(fixture("scripted"), "")
        .plugin(fixture("model-caller"), "")
        .start();
    host.wait_for_model("scripted");
    let checks = &mut Checks::default();
    for credential in ["none", "account.json"] {
        if credential != "none" {
            host.reload(|setup| setup.credential(credential, json!({"type": "scripted"})));
            wait_until("the credential to be used", || {
                Responses.ask(&host, "scripted", "credential").send()["text"] == credential
            });
        }
        let pair = |(client, stream)| Pair { host: &host, output, credential, client, stream };
        let (served, unserved): (Vec<_>, Vec<_>) =
            Client::each_way().map(pair).partition(|pair| clients.contains(&pair.client));
        for pair in &served {
            pair.replies(checks);
            pair.endings(checks);
        }
        if credential != "none" {
            // What follows fails the credential on purpose.
            host.reload(Setup::without_cooling);
        }
        for pair in &served {
            pair.failures(checks);
        }
        for pair in unserved {
            let error = match credential {
                "none" => "no auth available",
                _ => "does not support output format",
            };
            checks.raised(pair.name("unserved"), &pair.ask("scripted", "say hi"), error);
        }
        for (client, own) in [(Messages, "anthropic"), (Gemini, "gemini")] {
            let got = client.ask(&host, "scripted", "12345").count();
            if output == own {
                checks.has(("count", client), &got, json!({"tokens": 5}));
            } else if clients.contains(&client) {
                checks.raised(("count", client), &got, &format!("needs the output `{own}`"));
            }
        }
    }
    a_long_stream_arrives_whole(&host, checks, clients);
    a_client_that_leaves_stops_the_handler(&host);
}

struct Pair<'a> {
    host: &'a Host,
    output: &'a str,
    credential: &'a str,
    client: Client,
    stream: bool,
}

impl Pair<'_> {
    fn name(&self, case: &str) -> String {
        let Self { client, stream, credential, .. } = self;
        format!("{case}: {client:?}, stream {stream}, credential {credential}")
    }

    fn ask(&self, model: &str, prompt: &str) -> Value {
        let tools: &[&str] = if prompt == "tools" { &["first", "second", "third"] } else { &[] };
        self.client.ask(self.host, model, prompt).stream(self.stream).tools(tools).send()
    }

    /// This client's word for a finish reason.
    fn word(&self, words: [&str; 4]) -> Value {
        words[self.client as usize].into()
    }

    fn replies(&self, checks: &mut Checks) {
        let got = self.ask("scripted", "credential");
        checks.has(self.name("credential"), &got, json!({"text": self.credential}));

        for model in ["scripted", "forwarded", "crossed"] {
            let finish = match (self.output, self.client, self.stream, model) {
                ("codex", Gemini, true, "scripted") => Value::Null,
                // The host looks for a route by the request's format, which this output cannot serve.
                ("responses", _, _, "crossed") if self.credential == "none" => continue,
                _ => self.word(["stop", "completed", "end_turn", "STOP"]),
            };
            let expected =
                json!({"text": "Hé \"<b>\"\n\ndata: 🙂", "usage": [11, 7], "finish": finish});
            let got = self.ask(model, "say Hé |\"<b>\"|\n\ndata: |🙂");
            checks.has(self.name(model), &got, expected);
        }

        for model in ["scripted", "forwarded"] {
            let mut got = self.ask(model, "tools");
            let mut calls = got["calls"].as_array().cloned().unwrap_or_default();
            // The host makes up its own ids for Gemini's calls, and shuffles chat's for Gemini.
            if self.output == "gemini" && self.client != Gemini {
                calls
                    .iter_mut()
                    .for_each(|call| call[0] = format!("call_{}", text(&call[1])).into());
            }
            if (self.output, self.client) == ("chat-completions", Gemini) {
                calls.sort_by_key(|call| call[1].to_string());
            }
            got["calls"] = calls.into();
            let call = |name| json!([format!("call_{name}"), name, {"for": format!("{name} é\"")}]);
            let expected = json!({
                "text": "Calling.",
                "calls": [call("first"), call("second"), call("third")],
                "usage": [11, 7],
                "finish": self.word(["tool_calls", "completed", "tool_use", "STOP"]),
            });
            checks.has(self.name(&format!("tools of {model}")), &got, expected);
        }
    }

    /// Where a translator of the host's is known to lose something, as the manual lists, either
    /// that loss or the right result passes.
    fn endings(&self, checks: &mut Checks) {
        let (pair, is_old) = ((self.output, self.client, self.stream), host_schema() < 2);

        let got = self.ask("scripted", "think Hm.");
        let may_lose =
            pair == ("codex", Gemini, false) || is_old && pair == ("anthropic", Chat, false);
        checks.has(self.name("reasoning"), &got, json!({"text": "Done."}));
        if !(may_lose && got["reasoning"] == "") {
            let got = json!({"reasoning": text(&got["reasoning"]).trim()});
            checks.has(self.name("reasoning"), &got, json!({"reasoning": "Hm."}));
        }

        let got = self.ask("scripted", "length");
        let mistaken = match pair {
            ("anthropic" | "gemini", Responses, _) => Some("completed"),
            ("chat-completions", Responses, _) if is_old => Some("completed"),
            ("anthropic", Gemini, _) => Some("STOP"),
            ("gemini", Chat, _) => Some("max_tokens"),
            _ => None,
        };
        let right = self.word(["length", "incomplete", "max_tokens", "MAX_TOKENS"]);
        let finish = mistaken.filter(|word| got["finish"] == *word).map_or(right, Value::from);
        checks.has(self.name("length"), &got, json!({"text": "Cut", "finish": finish}));

        let got = self.ask("scripted", "say");
        let may_fail =
            matches!(pair, ("chat-completions", Responses, _) | ("gemini", Responses, false));
        if !(may_fail && got["error"].is_string()) {
            checks.has(self.name("empty"), &got, json!({"text": ""}));
        }
    }

    fn failures(&self, checks: &mut Checks) {
        let got = self.ask("scripted", "refuse 429");
        checks.has(self.name("429"), &got, json!({"status": 429}));
        checks.raised(self.name("429"), &got, "scripted refusal");

        for model in ["scripted", "forwarded"] {
            let got = self.ask(model, "fail");
            let is_translated = model == "scripted" && self.output != "gemini";
            let error = match (self.client, self.stream) {
                (Gemini, true) if is_translated => UNPARSED_ERROR,
                _ => "the proxy's log",
            };
            checks.raised(self.name(&format!("failure of {model}")), &got, error);
            assert!(!got.to_string().contains("private detail"), "{got}");
        }
        self.host.wait_for_log("private detail");
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or("")
}

/// Far more chunks than the 16 that the host buffers.
fn a_long_stream_arrives_whole(host: &Host, checks: &mut Checks, clients: &[Client]) {
    let expected: String = (0..300).map(|n| format!("{n} ")).collect();
    for client in clients {
        let got = client.ask(host, "scripted", "count 300").stream(true).send();
        checks.has(("long", client), &got, json!({"text": expected}));
    }
}

fn a_client_that_leaves_stops_the_handler(host: &Host) {
    for (earlier, model) in ["scripted", "forwarded"].into_iter().enumerate() {
        let request = json!({"model": model, "input": "endless", "stream": true});
        let mut stream = host.post("/v1/responses", &request).open();
        assert!(stream.any(|event| event.data.contains("more")));
        drop(stream);
        wait_until("the handler to stop", || {
            host.log().matches("the endless reply was stopped").count() > earlier
        });
    }
}
