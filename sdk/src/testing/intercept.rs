//! Hooks on a request's way through the host. An error in any of them lets the request go on.

use cliproxy_abi::method::*;
use serde_json::{Value, json};

use super::edits::apply_edits;
use super::go::{self, Pairs, Struct};
use super::{Failure, Harness, Outcome, TestBody, TestRequest, since};

const HISTORY_CHUNKS: usize = 64;

impl Harness {
    /// The request as it goes on to credential selection, or its refusal.
    pub fn intercept_before(&self, request: &TestRequest) -> Outcome {
        self.intercept("before", request)
    }

    /// The request as it goes on to the executor, or its refusal.
    pub fn intercept_after(&self, request: &TestRequest) -> Outcome {
        self.intercept("after", request)
    }

    fn intercept(&self, phase: &str, request: &TestRequest) -> Outcome {
        let mut outcome = Outcome::new(request.headers.clone(), request.body());
        let flag = |name: &str| self.declares(&format!("{name}_{phase}"));
        let omit = self.speaks(since::V8) && flag("request_interceptor_omit_body");
        let patch = self.speaks(since::BODY_PATCH)
            && (flag("request_body_patcher") || flag("request_interceptor_patch_body"));
        if patch && !outcome.body.is_empty() {
            let reply = self.call_raw(&format!("request.patch_body_{phase}"), &outcome.body);
            outcome.attempt(|it| apply_edits(&mut it.body, go::open(&reply)?.list("edits")));
        }
        if patch && !(omit && self.declares("request_interceptor")) {
            return outcome;
        }
        let mut fields = self.common_fields(request);
        go::extend(
            &mut fields,
            json!({
                "ToFormat": if phase == "after" { request.upstream_format().wire_name() } else { "" },
                "Stream": request.stream, "Headers": go::multimap(&outcome.headers),
                "Body": if omit { Value::Null } else { go::bytes(&outcome.body) },
            }),
        );
        if self.host.schema >= since::V8_1 {
            fields["CallerScope"] = fields["Metadata"]["caller_scope"].clone();
        }
        let method = format!("request.intercept_{phase}");
        outcome.attempt(|outcome| {
            let reply = self.ask(("request_interceptor", &method), request, fields)?;
            self.apply_intercept(outcome, &reply, phase)
        });
        outcome
    }

    fn apply_intercept(&self, to: &mut Outcome, reply: &Value, phase: &str) -> Result<(), Failure> {
        let newest = self.host.schema >= since::V8_1;
        if reply.flag("Terminate") && self.host.schema >= since::TERMINATE {
            *to = Outcome::new(reply.pairs("ResponseHeaders"), reply.bytes("ResponseBody")?);
            to.status = reply.status("StatusCode").unwrap_or(403);
            to.refused = true;
            to.next_credential =
                newest && phase == "after" && reply.text("TerminateScope") == "credential";
            return Ok(());
        }
        to.apply(reply)?;
        let path = reply.text("path").trim();
        to.path = (self.host.schema >= since::V8 && !path.is_empty()).then(|| path.to_owned());
        if newest && reply.text("Body").is_empty() {
            let key = if reply.list("body_edits").is_empty() { "edits" } else { "body_edits" };
            apply_edits(&mut to.body, reply.list(key))?;
        }
        Ok(())
    }

    /// A whole reply with this body, as it goes on to the client.
    pub fn intercept_response(&self, request: &TestRequest, body: impl Into<TestBody>) -> Outcome {
        let mut outcome = Outcome::new(reply_headers(request, "application/json"), body.into().0);
        outcome.status = request.status;
        let mut fields = self.response_fields(request, &outcome.headers, true);
        go::extend(
            &mut fields,
            json!({
                "Stream": false, "Body": go::bytes(&outcome.body), "StatusCode": request.status,
            }),
        );
        if self.host.schema >= since::V8_1 {
            fields["Kind"] = "execution".into();
        }
        let target = ("response_interceptor", RESPONSE_INTERCEPT_AFTER);
        outcome.attempt(|outcome| outcome.apply(&self.ask(target, request, fields)?));
        outcome
    }

    /// The answer to `GET /v1/models`, as it goes on to the client. v8 hosts show it to response
    /// interceptors and then complete it, with no model.
    pub fn intercept_model_list(
        &self,
        request: &TestRequest,
        list: impl Into<TestBody>,
    ) -> Outcome {
        let mut outcome = Outcome::new(reply_headers(request, "application/json"), list.into().0);
        if self.host.schema < since::MODEL_LIST_HOOKS {
            return outcome;
        }
        let scope = request.host_metadata()["caller_scope"].take();
        let common = json!({
            "RequestID": request.id, "SourceFormat": request.format.wire_name(), "Model": "",
            "RequestedModel": "", "Stream": false, "StatusCode": 200,
            "Metadata": scope.is_string().then(|| json!({"caller_scope": scope})),
        });
        let mut reply = json!({
            "RequestHeaders": go::multimap(&request.headers), "OriginalRequest": null,
            "ResponseHeaders": go::multimap(&outcome.headers), "RequestBody": null,
            "Body": go::bytes(&outcome.body),
        });
        if self.host.schema >= since::V8_1 {
            reply["Kind"] = "model_list".into();
        }
        let completion = json!({
            "Outcome": "succeeded", "Error": "", "StartedAt": go::now(), "CompletedAt": go::now(),
        });
        for (target, mut fields) in [
            (("response_interceptor", RESPONSE_INTERCEPT_AFTER), reply),
            (("request_lifecycle_plugin", REQUEST_COMPLETE), completion),
        ] {
            if self.declares(target.0) {
                go::extend(&mut fields, common.clone());
                outcome.attempt(|outcome| outcome.apply(&self.ask(target, request, fields)?));
            }
        }
        outcome
    }

    /// A stream with these chunks, as it goes on to the client. The header call comes first, and
    /// as in the real host nothing marks the end.
    pub fn intercept_chunks(
        &self,
        request: &TestRequest,
        chunks: impl IntoIterator<Item: Into<TestBody>>,
    ) -> Outcome {
        let mut stream = Outcome::new(reply_headers(request, "text/event-stream"), Vec::new());
        let chunks = chunks.into_iter().map(|chunk| chunk.into().0);
        let mut headers = stream.headers.clone();
        for (index, chunk) in (-1..).zip([Vec::new()].into_iter().chain(chunks)) {
            let with_bodies = index < 0 || !self.speaks(since::LEAN_CHUNKS);
            let mut fields = self.response_fields(request, &headers, with_bodies);
            let history = &stream.chunks[stream.chunks.len().saturating_sub(HISTORY_CHUNKS)..];
            let history = (!history.is_empty() && !self.speaks(since::NO_CHUNK_HISTORY))
                .then(|| history.iter().map(go::bytes).collect::<Value>());
            go::extend(
                &mut fields,
                json!({
                    "Body": go::bytes(&chunk), "HistoryChunks": history, "ChunkIndex": index,
                }),
            );
            let mut step = Outcome::new(headers, chunk);
            let mut dropped = index < 0;
            step.attempt(|step| {
                let target = ("response_stream_interceptor", RESPONSE_INTERCEPT_STREAM_CHUNK);
                let reply = self.ask(target, request, fields)?;
                dropped |= reply.flag("DropChunk");
                step.apply(&reply)
            });
            // The client's headers leave with the first chunk, but later chunks see every change.
            headers = step.headers.clone();
            if stream.chunks.is_empty() {
                stream.headers = headers.clone();
            }
            if !dropped {
                stream.push_chunk(step.text());
            }
            stream.error = stream.error.or(step.error);
        }
        stream
    }

    /// The upstream request's body after the normalizer.
    pub fn normalize_request(&self, request: &TestRequest) -> Outcome {
        let target = ("request_normalizer", REQUEST_NORMALIZE);
        self.transform(target, request, request_formats(request), request.upstream_body())
    }

    /// The request's body after the translator.
    pub fn translate_request(&self, request: &TestRequest) -> Outcome {
        let target = ("request_translator", REQUEST_TRANSLATE);
        self.transform(target, request, request_formats(request), request.body())
    }

    /// An upstream's body or chunk after the translator.
    pub fn translate_response(&self, request: &TestRequest, body: impl Into<TestBody>) -> Outcome {
        let target = ("response_translator", RESPONSE_TRANSLATE);
        self.transform(target, request, response_formats(request), body.into().0)
    }

    /// An upstream's body or chunk after the normalizer that runs before translation.
    pub fn normalize_before(&self, request: &TestRequest, body: impl Into<TestBody>) -> Outcome {
        let target = ("response_before_translator", RESPONSE_NORMALIZE_BEFORE);
        self.transform(target, request, response_formats(request), body.into().0)
    }

    /// A client's body or chunk after the normalizer that runs after translation.
    pub fn normalize_after(&self, request: &TestRequest, body: impl Into<TestBody>) -> Outcome {
        let target = ("response_after_translator", RESPONSE_NORMALIZE_AFTER);
        self.transform(target, request, response_formats(request), body.into().0)
    }

    /// The request's body with a thinking setting applied: `none`, `auto`, a budget or a level.
    pub fn think(&self, request: &TestRequest, setting: &str) -> Outcome {
        let (mode, budget, level) = match (setting, setting.parse::<i64>()) {
            ("none", _) => ("none", 0, ""),
            ("auto", _) => ("auto", -1, ""),
            (_, Ok(budget)) => ("budget", budget, ""),
            (level, _) => ("level", 0, level),
        };
        let fields = json!({
            "Provider": self.identifier("thinking").unwrap_or_default(),
            "Model": {"ID": request.model, "Object": "model", "Thinking": null},
            "Config": {"Mode": mode, "Budget": budget, "Level": level},
        });
        self.transform(("thinking_applier", THINKING_APPLY), request, fields, request.body())
    }

    fn transform(
        &self,
        target: (&str, &str),
        request: &TestRequest,
        mut fields: Value,
        body: Vec<u8>,
    ) -> Outcome {
        fields["Body"] = go::bytes(&body);
        let mut outcome = Outcome::new(Pairs::new(), body);
        outcome.attempt(|outcome| outcome.apply(&self.ask(target, request, fields)?));
        outcome
    }

    pub(super) fn common_fields(&self, request: &TestRequest) -> Value {
        let mut fields = json!({
            "SourceFormat": request.format.wire_name(), "Model": request.model,
            "RequestedModel": request.requested_model(), "Metadata": request.host_metadata(),
        });
        if self.host.schema >= since::TERMINATE {
            go::extend(&mut fields, json!({"RequestID": request.id, "TraceID": "0badcafe"}));
        }
        fields
    }

    fn response_fields(&self, request: &TestRequest, headers: &Pairs, with_bodies: bool) -> Value {
        let body = with_bodies.then(|| go::bytes(request.body()));
        let mut fields = self.common_fields(request);
        fields.as_object_mut().and_then(|fields| fields.remove("TraceID"));
        go::extend(
            &mut fields,
            json!({
                "RequestHeaders": go::multimap(&request.headers),
                "ResponseHeaders": go::multimap(headers), "OriginalRequest": body, "RequestBody": body,
            }),
        );
        fields
    }
}

impl Outcome {
    fn attempt(&mut self, step: impl FnOnce(&mut Self) -> Result<(), Failure>) {
        if let Err(error) = step(self) {
            self.error = Some(error);
        }
    }

    /// Applies a reply's `Body`, `ClearHeaders` and `Headers`.
    fn apply(&mut self, reply: &Value) -> Result<(), Failure> {
        let (body, updates) = (reply.bytes("Body")?, reply.pairs("Headers"));
        if !body.is_empty() {
            self.body = body;
        }
        let mut cleared = reply.texts("ClearHeaders");
        cleared.extend(updates.iter().map(|(name, _)| name.clone()));
        self.headers.retain(|(name, _)| !cleared.iter().any(|it| it.eq_ignore_ascii_case(name)));
        self.headers.extend(updates.into_iter().map(|(name, value)| (go::canonical(&name), value)));
        Ok(())
    }
}

/// Those that the test gave as the field `ResponseHeaders`, or else only a content type.
fn reply_headers(request: &TestRequest, content_type: &str) -> Pairs {
    let default = json!({"ResponseHeaders": {"Content-Type": [content_type]}});
    request.with_overrides(default).pairs("ResponseHeaders")
}

fn request_formats(request: &TestRequest) -> Value {
    json!({
        "FromFormat": request.format.wire_name(), "ToFormat": request.upstream_format().wire_name(),
        "Model": request.model, "Stream": request.stream,
    })
}

fn response_formats(request: &TestRequest) -> Value {
    json!({
        "FromFormat": request.upstream_format().wire_name(), "ToFormat": request.format.wire_name(),
        "Model": request.model, "Stream": request.stream,
        "OriginalRequest": go::bytes(request.body()),
        "TranslatedRequest": go::bytes(request.upstream_body()),
    })
}
