//! The table of a plugin's routes and resources.

use std::fmt;

use bytes::Bytes;
use http::{Method, StatusCode};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;

use super::{ManagementRequest, page, query};
use crate::error::{Error, Result};
use crate::host::Context;
use crate::types::{Body, Response};

/// The host answers these itself under `plugins/<id>/`.
const RESERVED: [&str; 3] = ["config", "enabled", "quota"];

/// Where [`Management::routes`](super::Management::routes) declares.
///
/// Routes are behind the management key. One named `status` is served at
/// `/v0/management/plugins/<id>/status`; a name that starts with `/` is placed directly under
/// `/v0/management`. Resources are served to anyone at `/v0/resource/plugins/<id>/<name>`, which is
/// why they can only be constant bytes.
pub struct Routes<P> {
    route_base: String,
    resource_base: String,
    table: Table<P>,
    has_kit: bool,
    mistake: Option<Error>,
}

pub(super) struct Table<P> {
    pub routes: Vec<Route<P>>,
    pub resources: Vec<Resource>,
}

type Handler<P> = Box<dyn Fn(&P, &Context, &ManagementRequest) -> Result<Response> + Send + Sync>;

pub(super) struct Route<P> {
    pub method: Method,
    pub path: String,
    pub handler: Handler<P>,
}

pub(super) struct Resource {
    pub path: String,
    pub menu: &'static str,
    pub response: Response,
}

impl<P> Routes<P> {
    pub(super) fn new(route_base: &str, resource_base: &str) -> Self {
        Self {
            route_base: route_base.into(),
            resource_base: resource_base.into(),
            table: Table::default(),
            has_kit: false,
            mistake: None,
        }
    }

    /// A GET route. Its input is parsed from the query, where a repeated key fills a list; take `()`
    /// for none. Its output is JSON.
    pub fn get<In: DeserializeOwned, Out: Serialize>(
        &mut self,
        name: &str,
        handler: impl Fn(&P, &Context, In) -> Result<Out> + Send + Sync + 'static,
    ) -> &mut Self {
        self.json(Method::GET, name, handler)
    }

    /// A POST route. Its input is parsed from the JSON body; take `()` for none. Its output is JSON.
    pub fn post<In: DeserializeOwned, Out: Serialize>(
        &mut self,
        name: &str,
        handler: impl Fn(&P, &Context, In) -> Result<Out> + Send + Sync + 'static,
    ) -> &mut Self {
        self.json(Method::POST, name, handler)
    }

    /// A JSON route with any method. GET and DELETE take their input from the query.
    pub fn json<In: DeserializeOwned, Out: Serialize>(
        &mut self,
        method: Method,
        name: &str,
        handler: impl Fn(&P, &Context, In) -> Result<Out> + Send + Sync + 'static,
    ) -> &mut Self {
        let from_query = method == Method::GET || method == Method::DELETE;
        self.raw(method, name, move |plugin, cx, request| {
            let input = if from_query { query(request) } else { body(request.body()) };
            Response::from_json(&handler(plugin, cx, input?)?)
        })
    }

    /// A route that reads the request and makes the reply itself.
    pub fn raw(
        &mut self,
        method: Method,
        name: &str,
        handler: impl Fn(&P, &Context, &ManagementRequest) -> Result<Response> + Send + Sync + 'static,
    ) -> &mut Self {
        let path = match name.starts_with('/') {
            true => format!("{}{name}", self.route_base),
            false => format!("{}/plugins/{}/{name}", self.route_base, self.plugin_id()),
        };
        let taken =
            self.table.routes.iter().any(|route| route.path == path && route.method == method);
        self.check(name, taken || RESERVED.contains(&name));
        self.table.routes.push(Route { method, path, handler: Box::new(handler) });
        self
    }

    /// An HTML page with an entry in the panel's menu. Served beside it are `cliproxy.js`, through
    /// which it calls the plugin's routes, and the page kit: `cliproxy-kit.css` and `cliproxy-kit.js`.
    pub fn page(&mut self, name: &str, menu: &'static str, html: &'static str) -> &mut Self {
        self.add_kit().add_resource(name, menu, page::HTML, html.into())
    }

    /// A page that a tool such as Vite has built, from [`include_folder!`](crate::page::include_folder).
    /// Each file is served under its own name, and `index.html` gets the entry in the menu.
    pub fn folder(&mut self, menu: &'static str, files: &[(&str, &'static [u8])]) -> &mut Self {
        for &(name, content) in files {
            let menu = if name == "index.html" { menu } else { "" };
            self.add_resource(name, menu, page::content_type(name), content.into());
        }
        self.add_kit()
    }

    /// A file for a page, such as a style sheet or an image.
    pub fn resource(
        &mut self,
        name: &str,
        content_type: &str,
        content: &'static [u8],
    ) -> &mut Self {
        self.add_resource(name, "", content_type, content.into())
    }

    fn plugin_id(&self) -> &str {
        self.resource_base.rsplit('/').next().unwrap_or_default()
    }

    fn add_kit(&mut self) -> &mut Self {
        if !std::mem::replace(&mut self.has_kit, true) {
            let own = format!("/plugins/{}/", self.plugin_id());
            let mounts = json!({ "management": self.route_base, "resources": self.resource_base, "own": own });
            let kit = page::KIT.iter().map(|&(name, text)| (name, text.into()));
            for (name, content) in kit.chain([("cliproxy.js", page::script(&mounts).into())]) {
                self.add_resource(name, "", page::content_type(name), content);
            }
        }
        self
    }

    fn add_resource(
        &mut self,
        name: &str,
        menu: &'static str,
        content_type: &str,
        content: Bytes,
    ) -> &mut Self {
        let path = format!("{}/{}", self.resource_base, name.trim_start_matches('/'));
        self.check(name, self.table.resources.iter().any(|resource| resource.path == path));
        let response = Response::new(content)
            .with_header("content-type", content_type)
            .with_header("x-content-type-options", "nosniff");
        self.table.resources.push(Resource { path, menu, response });
        self
    }

    /// The host would skip such a route with a line in its log that names no cause.
    fn check(&mut self, name: &str, taken: bool) {
        let plain = |character: char| character.is_alphanumeric() || "-_./@~+".contains(character);
        let fault = if taken {
            "is taken"
        } else if name.is_empty()
            || name.ends_with('/')
            || name.contains("..")
            || !name.chars().all(plain)
        {
            "must be an exact path of letters, digits and `-_./@~+`, with no `/` at its end"
        } else {
            return;
        };
        self.mistake.get_or_insert_with(|| {
            Error::internal(format_args!("the route name `{name}` {fault}"))
        });
    }

    pub(super) fn finish(self) -> Result<Table<P>> {
        self.mistake.map_or(Ok(self.table), Err)
    }
}

fn query<In: DeserializeOwned>(request: &ManagementRequest) -> Result<In> {
    if size_of::<In>() == 0 {
        return body(&Body::default());
    }
    query::parse(request.query()).map_err(|error| {
        Error::new(StatusCode::BAD_REQUEST, format!("the query does not fit: {error}"))
    })
}

fn body<In: DeserializeOwned>(body: &Body) -> Result<In> {
    if body.is_empty() || size_of::<In>() == 0 {
        // No input is `()`, or a struct whose fields all have defaults.
        return Body::from("null").json().or_else(|_| Body::from("{}").json());
    }
    body.json()
}

impl<P> Table<P> {
    pub fn is_empty(&self) -> bool {
        self.routes.is_empty() && self.resources.is_empty()
    }
}

impl<P> Default for Table<P> {
    fn default() -> Self {
        Self { routes: Vec::new(), resources: Vec::new() }
    }
}

impl<P> fmt::Debug for Routes<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list()
            .entries(self.table.routes.iter().map(|route| (&route.method, &route.path)))
            .finish()
    }
}
