//! Management and resource routes.

use cliproxy_abi::method::*;
use serde_json::{Value, json};

use super::go::Struct;
use super::{Failure, Harness, Outcome, TestRequest, since};

const BASE: &str = "/v0/management";

impl Harness {
    /// Calls a route behind the management key. The path is below `/v0/management`, and one that
    /// the plugin did not register gives 404.
    pub fn manage(&self, request: &TestRequest) -> Outcome {
        let mut outcome = self.answer_route(request, BASE, |routes| {
            let routes = routes.list("routes").iter();
            routes.filter(|route| !is_page(route) && method(route) == request.method).collect()
        });
        let declared = outcome.header("Content-Type").is_some_and(|kind| kind.contains("json"));
        let likely = declared || outcome.text().trim_start().starts_with(['{', '[']);
        if likely
            && !self.speaks(since::RAW_MANAGEMENT_JSON)
            && let Ok(mut json) = serde_json::from_slice(&outcome.body)
        {
            escape_html(&mut json);
            outcome.body = json.to_string().into_bytes();
        }
        outcome
    }

    /// Calls a route that needs no key. The path is below `/v0/resource/plugins/<id>`.
    pub fn resource(&self, request: &TestRequest) -> Outcome {
        self.answer_route(request, &self.resource_base(), |routes| {
            let pages = routes.list("routes").iter().filter(|route| is_page(route));
            pages.chain(routes.list("resources")).filter(|_| request.method == "GET").collect()
        })
    }

    fn resource_base(&self) -> String {
        format!("/v0/resource/plugins/{}", self.id())
    }

    fn answer_route(
        &self,
        request: &TestRequest,
        base: &str,
        reachable: impl for<'a> Fn(&'a Value) -> Vec<&'a Value>,
    ) -> Outcome {
        let absolute = |path: &str| {
            let path = path.trim();
            let legacy = format!("/plugins/{}/", self.id());
            let below = path.strip_prefix(&legacy).filter(|_| base != BASE);
            let below = below.or_else(|| path.strip_prefix(base)).unwrap_or(path);
            format!("{base}/{}", below.trim_start_matches('/'))
        };
        let path = absolute(&request.path());
        let registration = json!({
            "Plugin": self.metadata(), "BasePath": BASE, "ResourceBasePath": self.resource_base(),
        });
        let routes = self.require("management_api");
        let routes = match routes.and_then(|()| self.send(MANAGEMENT_REGISTER, registration)) {
            Ok(routes) => routes,
            Err(failure) => return Outcome::failed(failure.with_status(404)),
        };
        let matches = |route: &&Value| absolute(route.text("Path")).trim_end_matches('/') == path;
        if path.contains([' ', ':', '*']) || !reachable(&routes).iter().any(matches) {
            let failure = Failure::new(format!("no route for {} {path}", request.method));
            return Outcome::failed(failure.with_status(404));
        }
        self.ask(("management_api", MANAGEMENT_HANDLE), request, request.http_fields(&path))
            .and_then(|reply| Outcome::from_http(&reply))
            .unwrap_or_else(|error| Outcome {
                error: Some(error),
                ..Outcome::failed(Failure::new("plugin management handler failed").with_status(502))
            })
    }
}

fn method(route: &Value) -> String {
    match route.text("Method").trim() {
        "" => "GET".to_owned(),
        method => method.to_uppercase(),
    }
}

/// The host serves a GET route that has a menu as a resource, with no key.
fn is_page(route: &Value) -> bool {
    method(route) == "GET" && !route.text("Menu").trim().is_empty()
}

fn escape_html(json: &mut Value) {
    const ENTITIES: [(char, &str); 5] =
        [('&', "&amp;"), ('\'', "&#39;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&#34;")];
    match json {
        Value::String(text) => {
            for (special, entity) in ENTITIES {
                *text = text.replace(special, entity);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(escape_html),
        Value::Object(fields) => fields.values_mut().for_each(escape_html),
        _ => {}
    }
}
