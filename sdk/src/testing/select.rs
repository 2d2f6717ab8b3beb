//! The host's questions about a request: who is it from, where does it go, and with what credential.

use std::collections::{BTreeMap, BTreeSet};

use cliproxy_abi::method::*;
use serde_json::{Value, json};

use super::go::{self, Struct};
use super::{Failure, Harness, TestCredential, TestRequest, since};

/// What the host makes of a scheduler's reply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Picked {
    /// This credential is used.
    Candidate(String),
    /// The built-in round-robin chooses.
    RoundRobin,
    /// The built-in fill-first chooses.
    FillFirst,
    /// The host chooses as if there were no plugin. An invalid reply also comes to this.
    Pass,
    /// The host chooses among the other candidates.
    Excluding {
        /// The credentials that it must not use.
        ids: Vec<String>,
        /// The built-in strategy, if the plugin named one.
        delegate: Option<String>,
    },
}

/// What the host makes of a router's reply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Routed {
    /// The usual routing. An error or a target that is not available also comes to this.
    Pass,
    /// The plugin's own executor.
    Own,
    /// The executor of the plugin with this id.
    Executor(String),
    /// One of the request's [providers](TestRequest::providers).
    Provider {
        /// The provider.
        name: String,
        /// The model to ask it for. Empty for the client's.
        model: String,
    },
}

/// What the host makes of a frontend auth's reply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The client is let in.
    Granted {
        /// Who it is.
        principal: String,
        /// What the plugin noted about it.
        metadata: BTreeMap<String, String>,
    },
    /// The next provider is asked. An error also comes to this.
    NotMine,
    /// No other provider is asked.
    Denied {
        /// The status that the client gets.
        status: u16,
        /// The message that the client gets.
        message: String,
    },
}

impl Verdict {
    /// Who was let in, if anyone.
    pub fn principal(&self) -> Option<&str> {
        match self {
            Self::Granted { principal, .. } => Some(principal),
            _ => None,
        }
    }
}

impl Harness {
    /// Asks a scheduler. It is offered the top priority tier of the request's candidates, or all
    /// of them where it and the host agree on that. An error fails the request.
    pub fn pick(&self, request: &TestRequest) -> Result<Picked, Failure> {
        let top = request.candidates.iter().map(|it| it.priority).max();
        let all_tiers = self.declares("scheduler_across_priorities");
        let offered = request.candidates.iter().filter(|it| all_tiers || Some(it.priority) == top);
        let candidates = offered.clone().map(|it| {
            json!({
                "ID": it.name, "Provider": it.kind(), "Priority": it.priority, "Status": "active",
                "Attributes": it.attributes, "Metadata": null,
            })
        });
        let fields = json!({
            "Plugin": self.metadata(), "Provider": "", "Providers": providers(&request.candidates),
            "Model": request.model, "Stream": request.stream, "Options": self.options(request),
            "Candidates": top.map(|_| candidates.collect::<Value>()),
        });
        let reply = self.ask(("scheduler", SCHEDULER_PICK), request, fields)?;
        let handled = reply.flag("Handled");
        if handled && reply.flag("Reject") && self.host.schema >= since::V8 {
            let code = Some(reply.text("RejectCode")).filter(|code| !code.is_empty());
            let code = code.unwrap_or("auth_unavailable").to_owned();
            return Err(Failure { code, ..Failure::new(reply.text("RejectReason")) });
        }
        let [id, delegate] = ["AuthID", "DelegateBuiltin"]
            .map(|key| if handled { reply.text(key).trim() } else { "" });
        let ids = reply.texts("ExcludeCandidates");
        Ok(match (id, delegate) {
            ("", _) if !ids.is_empty() && self.host.schema >= since::V8_1 => {
                Picked::Excluding { ids, delegate: (!delegate.is_empty()).then(|| delegate.into()) }
            }
            ("", "round-robin") => Picked::RoundRobin,
            ("", "fill-first") => Picked::FillFirst,
            _ if offered.clone().any(|it| it.name == id) => Picked::Candidate(id.to_owned()),
            _ => Picked::Pass,
        })
    }

    /// Tells a scheduler that the client of this request's pick has left.
    pub fn cancel_pick(&self, request: &TestRequest) -> Result<(), Failure> {
        let fields =
            json!({"plugin": self.metadata(), "selection_id": request.id, "reason": "canceled"});
        self.ask(("scheduler_pick_cancel", SCHEDULER_PICK_CANCEL), request, fields).map(drop)
    }

    /// Asks a scheduler whether to wait for a credential, and gives its reply.
    pub fn continuity(&self, request: &TestRequest) -> Result<Value, Failure> {
        let candidates = request.candidates.iter().map(|it| {
            json!({
                "id": it.name, "provider": it.kind(), "priority": it.priority, "status": "active",
                "attributes": it.attributes,
            })
        });
        let fields = json!({
            "plugin": self.metadata(), "request_id": request.id, "provider": "codex",
            "providers": providers(&request.candidates), "model": request.model,
            "requested_model": request.requested_model(), "stream": request.stream, "phase": "pre_admission",
            "options": self.options(request), "candidates": candidates.collect::<Value>(),
        });
        self.ask(("scheduler_continuity", SCHEDULER_CONTINUITY), request, fields)
    }

    fn options(&self, request: &TestRequest) -> Value {
        let mut metadata = request.host_metadata();
        if self.host.schema >= since::V8_1 {
            metadata["selection_id"] = request.id.as_str().into();
        }
        json!({"Headers": go::multimap(&request.headers), "Metadata": metadata})
    }

    /// Asks a model router.
    pub fn route(&self, request: &TestRequest) -> Routed {
        let fields = json!({
            "Plugin": self.metadata(), "PluginID": self.id(), "RequestedModel": request.model,
            "SourceFormat": request.format.wire_name(), "Stream": request.stream,
            "Headers": go::multimap(&request.headers), "Query": go::multimap(&request.query),
            "Body": go::bytes(request.body()), "Metadata": request.host_metadata(),
            "AvailableProviders": (!request.providers.is_empty()).then_some(&request.providers),
        });
        let reply = self.ask(("model_router", MODEL_ROUTE), request, fields).unwrap_or_default();
        let target = reply.text("Target").trim();
        match reply.text("TargetKind") {
            _ if !reply.flag("Handled") => Routed::Pass,
            "self" if self.declares("executor") && self.serves_without_credential() => Routed::Own,
            "executor" if !target.is_empty() => Routed::Executor(target.to_owned()),
            "provider" if request.providers.contains(&target.to_lowercase()) => Routed::Provider {
                name: target.to_lowercase(),
                model: reply.text("TargetModel").trim().to_owned(),
            },
            _ => Routed::Pass,
        }
    }

    /// Asks a frontend auth. Unless it is exclusive, a bearer token among the proxy's
    /// [`api-keys`](super::Setup::api_key) is let in first.
    pub fn authenticate(&self, request: &TestRequest) -> Verdict {
        let bearer = go::header(&request.headers, "Authorization");
        if let Some(key) = bearer.and_then(|header| header.strip_prefix("Bearer "))
            && self.setup.api_keys.iter().any(|listed| listed == key)
            && !self.declares("frontend_auth_provider_exclusive")
        {
            return Verdict::Granted { principal: key.to_owned(), metadata: BTreeMap::new() };
        }
        let mut fields = request.http_fields(&request.path());
        let flags = ["frontend_auth_provider_omit_body", "frontend_auth_omit_body"];
        if self.speaks(since::V8) && flags.iter().any(|flag| self.declares(flag)) {
            fields["Body"] = Value::Null;
        } else if fields["Body"].is_null() {
            fields["Body"] = "".into();
        }
        let target = ("frontend_auth_provider", FRONTEND_AUTH_AUTHENTICATE);
        let reply = self.ask(target, request, fields).unwrap_or_default();
        let (status, message) = (reply.status("DenyStatusCode"), reply.text("DenyMessage").trim());
        if !self.identifier("frontend_auth").is_ok_and(|name| !name.is_empty()) {
            Verdict::NotMine
        } else if reply.flag("Authenticated") {
            let metadata = serde_json::from_value(reply.field("Metadata").clone());
            let principal = reply.text("Principal").to_owned();
            Verdict::Granted { principal, metadata: metadata.unwrap_or_default() }
        } else if self.host.schema >= since::V8_1 && (status.is_some() || !message.is_empty()) {
            Verdict::Denied { status: status.unwrap_or(403), message: message.to_owned() }
        } else {
            Verdict::NotMine
        }
    }
}

fn providers(candidates: &[TestCredential]) -> BTreeSet<&str> {
    candidates.iter().map(TestCredential::kind).collect()
}
