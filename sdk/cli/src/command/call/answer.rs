//! Asking a capability, and what it said.

use anyhow::{Context, Error, Result, anyhow, ensure};
use clap::ValueEnum;
use cliproxy_sdk::testing::{Failure, Harness, Outcome, Picked, Routed, TestRequest, Verdict};
use serde_json::{Value, json};

use crate::output::Table;

#[derive(Clone, Copy, ValueEnum)]
pub enum Capability {
    Executor,
    Scheduler,
    Interceptor,
    FrontendAuth,
    Router,
    Management,
}

/// Labelled values, in the order to show them.
pub struct Answer(Vec<(&'static str, Value)>);

impl Capability {
    pub fn choose(host: &Harness, wanted: Option<Self>, has_path: bool) -> Result<Self> {
        let Some(wanted) = wanted.or(has_path.then_some(Self::Management)) else {
            let mut all = Self::value_variants().iter().copied();
            return all.find(|it| host.declares(it.key())).context(
                "the plugin has none of the capabilities of --to; name a method with --method",
            );
        };
        ensure!(host.declares(wanted.key()), "the plugin does not declare {}", wanted.key());
        Ok(wanted)
    }

    fn key(self) -> &'static str {
        match self {
            Self::Executor => "executor",
            Self::Scheduler => "scheduler",
            Self::Interceptor => "request_interceptor",
            Self::FrontendAuth => "frontend_auth_provider",
            Self::Router => "model_router",
            Self::Management => "management_api",
        }
    }

    pub fn ask(self, host: &Harness, request: &TestRequest, has_path: bool) -> Result<Answer> {
        let mut rows = vec![("called", json!(self.key()))];
        match self {
            Self::Executor => {
                let outcome = host.execute(request);
                rows.extend(reply(&outcome)?);
                rows.push(("text", json!(outcome.content())));
            }
            Self::Scheduler => rows.push(("pick", pick(host.pick(request).map_err(failed)?))),
            Self::Interceptor => {
                let outcome = host.intercept_before(request);
                rows.push((
                    "verdict",
                    json!(if outcome.is_refused() { "refused" } else { "passed" }),
                ));
                rows.extend(reply(&outcome)?);
            }
            Self::FrontendAuth => rows.extend(verdict(host.authenticate(request))),
            Self::Router => rows.push(("route", route(host.route(request)))),
            Self::Management if has_path => rows.extend(reply(&host.manage(request))?),
            Self::Management => {
                let method = cliproxy_abi::method::MANAGEMENT_REGISTER;
                let resources = format!("/v0/resource/plugins/{}", host.id());
                let bases = json!({"BasePath": "/v0/management", "ResourceBasePath": resources});
                return Ok(Answer::of_method(method, host.call(method, bases).map_err(failed)?));
            }
        }
        Ok(Answer(rows))
    }
}

pub fn failed(failure: Failure) -> Error {
    let status = failure.status.map(|status| format!(" with status {status}")).unwrap_or_default();
    anyhow!("the call failed{status}: {failure}")
}

fn reply(outcome: &Outcome) -> Result<[(&'static str, Value); 3]> {
    if let Some(error) = outcome.error() {
        return Err(failed(error.clone()));
    }
    let headers = outcome.headers().iter().map(|(name, value)| format!("{name}: {value}"));
    let content = match outcome.chunks() {
        [] => ("body", json!(outcome.text())),
        chunks => ("chunks", json!(chunks)),
    };
    Ok([("status", json!(outcome.status())), ("headers", headers.collect()), content])
}

pub fn pick(picked: Picked) -> Value {
    match picked {
        Picked::Candidate(id) => json!({"candidate": id}),
        Picked::RoundRobin => json!({"delegate": "round-robin"}),
        Picked::FillFirst => json!({"delegate": "fill-first"}),
        Picked::Excluding { ids, delegate } => json!({"exclude": ids, "delegate": delegate}),
        Picked::Pass => json!("not handled"),
    }
}

pub fn route(routed: Routed) -> Value {
    match routed {
        Routed::Own => json!("its own executor"),
        Routed::Executor(id) => json!({"executor": id}),
        Routed::Provider { name, model } => json!({"provider": name, "model": model}),
        Routed::Pass => json!("not handled"),
    }
}

pub fn verdict(verdict: Verdict) -> Vec<(&'static str, Value)> {
    match verdict {
        Verdict::Granted { principal, metadata } => vec![
            ("verdict", json!("granted")),
            ("principal", json!(principal)),
            ("metadata", json!(metadata)),
        ],
        Verdict::Denied { status, message } => {
            vec![("verdict", json!("denied")), ("status", json!(status)), ("body", json!(message))]
        }
        Verdict::NotMine => vec![("verdict", json!("not handled"))],
    }
}

impl Answer {
    pub fn of_method(method: &str, result: Value) -> Self {
        Self(vec![("called", json!(method)), ("result", result)])
    }

    pub fn into_json(self) -> Value {
        self.0.into_iter().collect()
    }

    pub fn into_table(self) -> Table {
        let mut table = Table::default();
        for (label, value) in self.0 {
            add(&mut table, label, value);
        }
        table
    }
}

/// One row for each leaf, so that a body is shown as it is and not as a quoted string.
fn add(table: &mut Table, label: &str, value: Value) {
    match value {
        Value::Null => {}
        Value::String(text) => table.row(label, text),
        Value::Array(items) => {
            for (index, item) in items.into_iter().enumerate() {
                add(table, &format!("{label}.{index}"), item);
            }
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                add(table, &format!("{label}.{key}"), field);
            }
        }
        scalar => table.row(label, scalar),
    }
}
