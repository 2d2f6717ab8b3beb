//! Makes one call, and says what the host would make of the answer.

use cliproxy_abi::method::*;
use cliproxy_sdk::{
    Format,
    testing::{Failure, Harness, Outcome, TestRequest},
};
use serde_json::{Map, Value, json};

use super::{meaning, player::Player, reply};
use crate::command::call::answer;
use crate::manifest::{field, list, text};

/// In place of a route's verb: a resource, which anyone may fetch.
pub const PAGE: &str = "PAGE";

/// For methods that start so, the start of the capabilities that bring them.
const CAPABILITIES: [(&str, &str); 24] = [
    ("model.route", "model_router"),
    ("model.", "model_provider"),
    ("model.", "model_registrar"),
    ("auth.", "auth_provider"),
    ("frontend_auth.", "frontend_auth_provider"),
    ("scheduler.", "scheduler"),
    ("executor.", "executor"),
    (REQUEST_TRANSLATE, "request_translator"),
    (REQUEST_NORMALIZE, "request_normalizer"),
    ("request.intercept_", "request_interceptor"),
    (REQUEST_INTERCEPT_BEFORE, "request_body_patcher_before"),
    (REQUEST_INTERCEPT_AFTER, "request_body_patcher_after"),
    (REQUEST_COMPLETE, "request_lifecycle_plugin"),
    (RESPONSE_TRANSLATE, "response_translator"),
    (RESPONSE_NORMALIZE_BEFORE, "response_before_translator"),
    (RESPONSE_NORMALIZE_AFTER, "response_after_translator"),
    (RESPONSE_INTERCEPT_AFTER, "response_interceptor"),
    (RESPONSE_INTERCEPT_STREAM_CHUNK, "response_stream_interceptor"),
    ("websocket.", "websocket_response_observer"),
    ("thinking.", "thinking_applier"),
    ("usage.", "usage_plugin"),
    ("command_line.", "command_line_plugin"),
    ("management.", "management_api"),
    ("quota.", "quota_provider"),
];

/// Whether the host sends this method to a plugin that `declares` so. It sends any that is unknown.
pub fn is_wanted(method: &str, declares: impl Fn(&str) -> bool) -> bool {
    let rows = CAPABILITIES.iter().filter(|(start, _)| method.starts_with(start));
    let mut rows =
        rows.filter(|(start, _)| method != MODEL_ROUTE || *start == MODEL_ROUTE).peekable();
    rows.peek().is_none() || rows.any(|(_, capability)| declares(capability))
}

/// Whether the method is about one client's request.
pub fn is_exchange(method: &str) -> bool {
    let starts = ["request.intercept_", "response.", "executor.execute", "usage.", "websocket."];
    starts.iter().any(|start| method.starts_with(start))
        || [FRONTEND_AUTH_AUTHENTICATE, MODEL_ROUTE, SCHEDULER_PICK, THINKING_APPLY]
            .contains(&method)
        || [REQUEST_TRANSLATE, REQUEST_NORMALIZE, REQUEST_COMPLETE].contains(&method)
        || [EXECUTOR_COUNT_TOKENS, EXECUTOR_HTTP_REQUEST].contains(&method)
}

/// A client's request, and the upstream's reply for the hooks that see one.
pub struct Exchange {
    request: TestRequest,
    /// Of the reply.
    format: Format,
    /// One body or a stream's chunks. For `thinking.apply`, the setting.
    reply: Vec<String>,
}

impl Exchange {
    pub fn new(request: TestRequest, format: &Format, reply: Vec<String>) -> Self {
        Self { request, format: format.clone(), reply }
    }

    fn ask(&self, host: &Harness, method: &str) -> Value {
        let Self { request, format, reply } = self;
        let first = reply.first().map_or("", String::as_str);
        let each = |hook: fn(&Harness, &TestRequest, &str) -> Outcome| {
            let bodies: Vec<_> = reply.iter().map(|it| hook(host, request, it).text()).collect();
            match &bodies[..] {
                [one] => json!({"body": meaning::body(one)}),
                chunks => json!({"reply": reply::streamed(format, chunks)}),
            }
        };
        // The host only logs a failure, so what counts is what the plugin does next.
        let notice = |_: Result<(), Failure>| json!({});
        match method {
            FRONTEND_AUTH_AUTHENTICATE => {
                answer::verdict(host.authenticate(request)).into_iter().collect()
            }
            MODEL_ROUTE => json!({"route": answer::route(host.route(request))}),
            SCHEDULER_PICK if !host.declares("scheduler") => json!({"pick": "not handled"}),
            SCHEDULER_PICK => {
                host.pick(request).map_or_else(failure, |it| json!({"pick": answer::pick(it)}))
            }
            REQUEST_INTERCEPT_BEFORE => passed_on(&host.intercept_before(request)),
            REQUEST_INTERCEPT_AFTER => passed_on(&host.intercept_after(request)),
            REQUEST_TRANSLATE => passed_on(&host.translate_request(request)),
            REQUEST_NORMALIZE => passed_on(&host.normalize_request(request)),
            THINKING_APPLY => passed_on(&host.think(request, first)),
            RESPONSE_NORMALIZE_BEFORE => {
                each(|host, request, it| host.normalize_before(request, it))
            }
            RESPONSE_TRANSLATE => each(|host, request, it| host.translate_response(request, it)),
            RESPONSE_NORMALIZE_AFTER => each(|host, request, it| host.normalize_after(request, it)),
            RESPONSE_INTERCEPT_AFTER => passed_on(&host.intercept_response(request, first)),
            RESPONSE_INTERCEPT_STREAM_CHUNK => {
                let stream = host.intercept_chunks(request, reply);
                json!({"headers": headers(&stream), "reply": reply::streamed(format, stream.chunks())})
            }
            EXECUTOR_EXECUTE => executed(&host.execute(request), format),
            EXECUTOR_EXECUTE_STREAM => executed(&host.execute(&request.clone().stream()), format),
            EXECUTOR_COUNT_TOKENS => executed(&host.count_tokens(request), format),
            EXECUTOR_HTTP_REQUEST => served(&host.http_request(request)),
            USAGE_HANDLE => notice(host.usage(request)),
            REQUEST_COMPLETE => notice(host.complete(request, "succeeded")),
            WEBSOCKET_RESPONSE_EVENT => notice(host.websocket_event(request, first)),
            _ => json!({"fatal": "the tool cannot play this method"}),
        }
    }
}

impl Player<'_> {
    pub fn exchange(&mut self, method: &str, case: &str, exchange: &Exchange) {
        self.observe(name(method, case), |host| exchange.ask(host, method));
    }

    /// For a method that is not about one client's request.
    pub fn call(&mut self, method: &str, case: &str, fields: Value) {
        let mut login = self.login.take();
        self.observe(name(method, case), |host| {
            if !is_wanted(method, |it| host.declares(it)) {
                return json!({"declared": false});
            }
            call(host, method, fields, &mut login).map_or_else(failure, |it| json!({"result": it}))
        });
        self.login = login;
    }
}

fn name(method: &str, case: &str) -> String {
    format!("{method} {case}").trim_end().to_owned()
}

fn call(
    host: &Harness,
    method: &str,
    mut fields: Value,
    login: &mut Value,
) -> Result<Value, Failure> {
    let result = match method {
        MODEL_REGISTER | MODEL_STATIC => listing(host)?,
        // The host then gives a credential the models that need none.
        MODEL_FOR_AUTH if !host.declares("model_provider") => listing(host)?,
        MANAGEMENT_REGISTER => return Ok(routes(host).into()),
        // A login's state and metadata are the plugin's own, so each gets back what it gave.
        AUTH_LOGIN_START => {
            *login = host.start_login()?;
            let mut started = meaning::wire(login.clone());
            started["metadata"] = Value::Null;
            started["url"] = meaning::url(text(field(login, "URL")));
            return Ok(started);
        }
        AUTH_LOGIN_POLL => host.poll_login(login)?,
        COMMAND_LINE_EXECUTE if fields.get("Flags").is_none() => {
            let exit = host.command(list(field(&fields, "Args")).map(text))?;
            json!({
                "ExitCode": exit.code, "Stdout": exit.stdout, "Stderr": exit.stderr,
                "Auths": exit.credentials,
            })
        }
        _ => {
            // Never the folder of the proxy that made a recording.
            let key = if method.starts_with("quota.") { "host" } else { "Host" };
            fields[key]["AuthDir"] = json!(host.folder().join("auths").to_string_lossy());
            let mut result = meaning::wire(host.call(method, fields.clone())?);
            meaning::drop_defaults(&mut result, &fields);
            return Ok(result);
        }
    };
    Ok(meaning::wire(result))
}

/// The models that need no credential. As in the host, a provider hides a registrar.
pub fn listing(host: &Harness) -> Result<Value, Failure> {
    match (host.declares("model_provider"), host.declares("model_registrar")) {
        (true, _) => host.call(MODEL_STATIC, json!({"multi_provider_models": true})),
        (_, true) => host.call(MODEL_REGISTER, json!({"multi_provider_models": true})),
        _ => Ok(Value::Null),
    }
}

/// What the panel shows of each route, by `VERB /path`.
pub fn routes(host: &Harness) -> Map<String, Value> {
    let resources = format!("/v0/resource/plugins/{}", host.id());
    let bases = json!({"BasePath": "/v0/management", "ResourceBasePath": resources});
    let registered = host.declares("management_api").then(|| host.call(MANAGEMENT_REGISTER, bases));
    let registered = registered.and_then(Result::ok).unwrap_or_default();
    let of = |kind| list(field(&registered, kind)).map(move |route| (kind, route));
    let routes = of("routes").chain(of("resources")).map(|(kind, route)| {
        let [verb, menu] = ["Method", "Menu"].map(|key| text(field(route, key)));
        let verb = if verb.is_empty() { "GET".to_owned() } else { verb.to_uppercase() };
        let is_page = kind == "resources" || verb == "GET" && !menu.is_empty();
        let (_, path) = route_of(text(field(route, "Path")), if is_page { host.id() } else { "" });
        // The host passes on only a page's description.
        let description = is_page.then(|| field(route, "Description"));
        let shown = json!({"exists": true, "menu": menu, "description": description});
        (format!("{} {path}", if is_page { PAGE } else { &verb }), shown)
    });
    // The SDK serves its scripts beside each page.
    let is_ours =
        |route: &str| route == "PAGE /cliproxy.js" || route.starts_with("PAGE /cliproxy-kit");
    routes.filter(|(route, _)| !is_ours(route)).collect()
}

/// Whether a path is a resource's, and the part below its base. A resource of the plugin `owner`
/// may also be named from `/plugins/<owner>`.
pub fn route_of(path: &str, owner: &str) -> (bool, String) {
    let resource = path.strip_prefix("/v0/resource/plugins/").and_then(|it| it.split_once('/'));
    let below = (resource.map(|(_, below)| below))
        .or_else(|| path.strip_prefix(&format!("/plugins/{owner}/")))
        .or_else(|| path.strip_prefix("/v0/management"));
    (resource.is_some(), format!("/{}", below.unwrap_or(path).trim_matches('/')))
}

pub fn manage(host: &Harness, is_page: bool, request: &TestRequest) -> Value {
    let outcome = if is_page { host.resource(request) } else { host.manage(request) };
    if outcome.status() == 404 && outcome.error().is_some() {
        return json!({"declared": false});
    }
    let mut meaning = served(&outcome);
    // The SDK adds it.
    meaning["headers"]["x-content-type-options"] = Value::Null;
    meaning
}

/// A hook's error is left out, since the host only logs it.
fn passed_on(outcome: &Outcome) -> Value {
    let mut meaning = served(outcome);
    meaning["refused"] = outcome.is_refused().then_some(true).into();
    meaning["next_credential"] = outcome.tries_next_credential().then_some(true).into();
    meaning["path"] = outcome.path().into();
    meaning
}

fn served(outcome: &Outcome) -> Value {
    let body = meaning::body(&outcome.text());
    json!({"status": outcome.status(), "headers": headers(outcome), "body": body})
}

fn executed(outcome: &Outcome, format: &Format) -> Value {
    let mut meaning = outcome.error().cloned().map_or(json!({}), failure);
    meaning["status"] = outcome.status().into();
    meaning["cools_credential"] = outcome.cools_credential().then_some(true).into();
    meaning["headers"] = headers(outcome);
    // The host writes its own.
    meaning["headers"]["content-type"] = Value::Null;
    meaning["reply"] = match outcome.chunks() {
        [] if outcome.error().is_some() => Value::Null,
        [] => reply::whole(format, outcome.text()),
        chunks => reply::streamed(format, chunks),
    };
    meaning
}

fn headers(outcome: &Outcome) -> Value {
    meaning::headers(outcome.headers().iter().map(|(name, value)| (&**name, &**value)))
}

fn failure(failure: Failure) -> Value {
    json!({
        "status": failure.status.unwrap_or(500), "error": meaning::body(&failure.message),
        "retry_after": failure.retry_after_seconds,
    })
}
