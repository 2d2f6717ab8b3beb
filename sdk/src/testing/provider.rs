//! Models, credentials and quotas, and the notices that follow a request.

use std::fs;

use cliproxy_abi::method::*;
use serde_json::{Value, json};

use super::go::{self, Struct};
use super::{Failure, Harness, TestBody, TestCredential, TestRequest, since};

impl Harness {
    /// The `Host` field of a request.
    pub(super) fn host_summary(&self) -> Value {
        json!({
            "AuthDir": self.folder().join("auths").to_string_lossy(), "ProxyURL": "",
            "ForceModelPrefix": false, "OAuthModelAlias": null, "ExcludedModels": null,
        })
    }

    /// The ids of the models that need no credential. As in the host, a model provider hides a
    /// registrar. [`call`](Self::call) gives the whole reply.
    pub fn models(&self) -> Result<Vec<String>, Failure> {
        let is_listed = !self.declares("executor") || self.serves_without_credential();
        self.listed().map(|models| if is_listed { model_ids(&models) } else { Vec::new() })
    }

    pub(super) fn listed(&self) -> Result<Vec<Value>, Failure> {
        let mut request = json!({"Plugin": self.metadata(), "Host": self.host_summary()});
        let several = self.host.schema >= since::MULTI_PROVIDER_MODELS;
        if several {
            request["multi_provider_models"] = true.into();
        }
        let reply = match self.declares("model_provider") {
            true => self.send(MODEL_STATIC, request)?,
            false => self.provide("model_registrar", MODEL_REGISTER, request)?,
        };
        Ok(match reply.list("registrations") {
            lists @ [_, ..] if several => {
                lists.iter().flat_map(|list| list.list("Models")).cloned().collect()
            }
            _ => reply.list("Models").to_vec(),
        })
    }

    /// The ids of a credential's models.
    pub fn models_for(&self, credential: &TestCredential) -> Result<Vec<String>, Failure> {
        self.listed_for(credential).map(|models| model_ids(&models))
    }

    pub(super) fn listed_for(&self, credential: &TestCredential) -> Result<Vec<Value>, Failure> {
        let mut request = credential.fields();
        request["Plugin"] = self.metadata();
        Ok(self.provide("model_provider", MODEL_FOR_AUTH, request)?.list("Models").to_vec())
    }

    /// Shows a credential file to an auth provider, and gives its reply with bytes as text. The
    /// host shows it only files of its own types, and files with no `type`.
    pub fn parse_credential(&self, credential: &TestCredential) -> Result<Value, Failure> {
        let names = self.send(AUTH_IDENTIFIER, json!({}))?;
        let mut own = vec![names.text("identifier").to_owned()];
        if self.host.schema >= since::MULTI_AUTH_PROVIDERS {
            own.extend([names.texts("identifiers"), names.texts("credential_providers")].concat());
        }
        let kind = credential.kind().trim();
        let provider = own.iter().find(|name| kind.is_empty() || name.eq_ignore_ascii_case(kind));
        let provider = provider
            .ok_or_else(|| Failure::new(format!("the plugin does not own `{kind}` files")))?;
        let request = json!({
            "Provider": provider.to_lowercase(), "Path": credential.path(), "FileName": credential.name,
            "RawJSON": credential.storage(),
        });
        self.provide("auth_provider", AUTH_PARSE, request)
    }

    /// Starts a login, and gives the reply.
    pub fn start_login(&self) -> Result<Value, Failure> {
        let request = json!({
            "Provider": self.identifier("auth")?, "Metadata": null,
            "BaseURL": "http://127.0.0.1:8317/v0/management/oauth-callback",
        });
        self.provide("auth_provider", AUTH_LOGIN_START, request)
    }

    /// Brings the browser back to the proxy with this authorization code.
    pub fn return_from_login(&self, started: &Value, code: &str) -> Result<(), Failure> {
        let (folder, state) = (self.folder().join("auths"), started.text("State"));
        let file = folder.join(format!(".oauth-{}-{state}.oauth", self.identifier("auth")?));
        let callback = json!({"code": code, "state": state, "error": ""});
        fs::create_dir_all(folder)
            .and_then(|()| fs::write(file, go::marshal(&callback)))
            .map_err(|error| Failure::new(format!("cannot write the login's callback: {error}")))
    }

    /// Polls the login that [`start_login`](Self::start_login) gave, and gives the reply.
    pub fn poll_login(&self, started: &Value) -> Result<Value, Failure> {
        let request = json!({
            "Provider": self.identifier("auth")?, "State": started.text("State"),
            "Metadata": started.field("Metadata"),
        });
        self.provide("auth_provider", AUTH_LOGIN_POLL, request)
    }

    /// Refreshes a credential, and gives the reply with bytes as text.
    pub fn refresh(&self, credential: &TestCredential) -> Result<Value, Failure> {
        self.provide("auth_provider", AUTH_REFRESH, credential.fields())
    }

    /// Fetches a credential's quota, and gives the reply.
    pub fn quota(&self, credential: &TestCredential) -> Result<Value, Failure> {
        self.provide("quota_provider", QUOTA_FETCH, quota_request(credential))
    }

    /// Resets a credential's quota, and gives the reply.
    pub fn reset_quota(&self, credential: &TestCredential) -> Result<Value, Failure> {
        self.provide("quota_provider", QUOTA_RESET, quota_request(credential))
    }

    fn provide(
        &self,
        capability: &str,
        method: &str,
        mut request: Value,
    ) -> Result<Value, Failure> {
        self.require(capability)?;
        request[if capability == "quota_provider" { "host" } else { "Host" }] = self.host_summary();
        self.send(method, request).map(go::decode_bodies)
    }

    /// Ends a request as `succeeded`, `failed`, `rejected` or `canceled`.
    pub fn complete(&self, request: &TestRequest, outcome: &str) -> Result<(), Failure> {
        let (status, error) = match outcome {
            "canceled" => (0, "context canceled"),
            _ => (request.status, ""),
        };
        let mut fields = self.common_fields(request);
        go::extend(
            &mut fields,
            json!({
                "Stream": request.stream, "Outcome": outcome, "StatusCode": status, "Error": error,
                "StartedAt": go::now(), "CompletedAt": go::now(),
            }),
        );
        self.ask(("request_lifecycle_plugin", REQUEST_COMPLETE), request, fields).map(drop)
    }

    /// Sends a request's usage record. Its `APIKey` is the request's bearer token. After a
    /// [`quiesce`](Self::quiesce), a host with schema 11 sends one that failed a second time.
    pub fn usage(&self, request: &TestRequest) -> Result<(), Failure> {
        let credential = request.credential.clone().unwrap_or_else(|| "test.json".into());
        let key = go::header(&request.headers, "Authorization").unwrap_or_default();
        let ((input, output), failed) = (request.tokens, request.status >= 400);
        let mut fields = json!({
            "Provider": credential.kind(), "ExecutorType": "", "Model": request.model,
            "Alias": request.requested_model(), "APIKey": key.trim_start_matches("Bearer "),
            "AuthID": credential.name, "AuthIndex": credential.index(), "AuthType": "apikey",
            "Source": "upstream-key", "ReasoningEffort": "", "ServiceTier": "auto",
            "Generate": true, "RequestedAt": go::now(), "Latency": 20_000_000, "TTFT": 5_000_000,
            "Failed": failed, "ResponseHeaders": null,
            "Failure": {"StatusCode": if failed { request.status } else { 0 }, "Body": ""},
            "Detail": {
                "InputTokens": input, "OutputTokens": output, "TotalTokens": input + output,
                "ReasoningTokens": 0, "CachedTokens": 0, "CacheReadTokens": 0,
                "CacheCreationTokens": 0,
            },
        });
        if self.host.schema >= since::V8 {
            go::extend(&mut fields, json!({"RequestID": request.id, "Stream": request.stream}));
        }
        let deliver =
            || self.ask(("usage_plugin", USAGE_HANDLE), request, fields.clone()).map(drop);
        let is_replayed = self.host.schema >= since::V8_1 && self.host.lock().quiesced;
        deliver().or_else(|failure| if is_replayed { deliver() } else { Err(failure) })
    }

    /// Sends an event of an upstream WebSocket. Its type is the payload's `type`.
    pub fn websocket_event(
        &self,
        request: &TestRequest,
        payload: impl Into<TestBody>,
    ) -> Result<(), Failure> {
        let payload = payload.into().0;
        let event: Value = serde_json::from_slice(&payload).unwrap_or_default();
        let credential = request.credential.clone().unwrap_or_else(|| "test.json".into());
        let mut fields = self.common_fields(request);
        go::extend(
            &mut fields,
            json!({
                "Provider": credential.kind(), "AuthID": credential.name, "AuthLabel": "",
                "AuthType": "oauth", "EventType": event.text("type"), "Payload": go::bytes(payload),
            }),
        );
        let target = ("websocket_response_observer", WEBSOCKET_RESPONSE_EVENT);
        self.ask(target, request, fields).map(drop)
    }
}

fn model_ids(models: &[Value]) -> Vec<String> {
    models.iter().map(|model| model.text("ID").to_owned()).collect()
}

fn quota_request(credential: &TestCredential) -> Value {
    json!({
        "auth_index": credential.index(), "auth_id": credential.name, "provider": credential.kind(),
        "storage_json": credential.storage(), "metadata": credential.file,
        "attributes": credential.attributes,
    })
}
