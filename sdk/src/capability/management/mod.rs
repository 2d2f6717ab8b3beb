//! Routes behind the management key, and pages.

mod page;
mod query;
mod routes;

use arc_swap::ArcSwap;
use cliproxy_abi::method;
use http::StatusCode;
use serde_json::{Value, json};

pub use routes::Routes;
use routes::Table;

use super::{Options, Registry, reply};
use crate::error::Error;
use crate::types::{Body, Headers, Query, Response};
use crate::wire::{Text, message};

/// Adds routes to the management API, and pages to its UI.
///
/// ```
/// use cliproxy_sdk::{prelude::*, testing::*};
///
/// #[management]
/// struct Status;
///
/// impl Management for Status {
///     fn routes(routes: &mut Routes<Self>) {
///         routes.get("count", |_, cx, ()| Ok(cx.credentials().list()?.len()));
///     }
/// }
///
/// let host = Harness::plugin::<Status>().id("status").credential("a.json").start().unwrap();
/// assert_eq!(host.manage(&TestRequest::get("/plugins/status/count")).json(), 1);
/// ```
///
/// Goes with [`#[management]`](macro@crate::management).
#[diagnostic::on_unimplemented(
    message = "`#[management]` needs `impl Management for {Self}`",
    note = "write `impl Management for {Self} {{ fn routes(routes: &mut Routes<Self>) {{ … }} }}`"
)]
pub trait Management: Send + Sync + 'static {
    /// Declares the routes and pages.
    fn routes(routes: &mut Routes<Self>)
    where
        Self: Sized;
}

message! {
    /// A request to a management route. The host has checked its key.
    pub struct ManagementRequest<'a> {
        /// The method.
        "Method" method: Text<'a> => &str,
        /// The whole path.
        "Path" path: Text<'a> => &str,
        /// The headers, the management key among them.
        "Headers" headers: Headers<'a> => &Headers<'a>,
        /// The query.
        "Query" query: Query<'a> => &Query<'a>,
        /// The body.
        "Body" body: Body<'a> => &Body<'a>,
        "host_callback_id" callback_id: Text<'a>,
    }

    struct Mounts<'a> {
        "BasePath" routes: Text<'a>,
        "ResourceBasePath" resources: Text<'a>,
    }
}

#[doc(hidden)]
pub fn declare<P: Management>(registry: &mut Registry<P>, _: Options<P>) {
    registry.flag("management_api");
    let table = std::sync::Arc::new(ArcSwap::from_pointee(Table::<P>::default()));
    let registered = table.clone();
    registry.on(method::MANAGEMENT_REGISTER, move |call| {
        let mounts: Mounts = call.parse()?;
        // The host asks again at every reload, and the answer never changes.
        if registered.load().is_empty() {
            let mut routes = Routes::new(&mounts.routes, &mounts.resources);
            P::routes(&mut routes);
            registered.store(routes.finish()?.into());
        }
        let table = registered.load();
        let routes = table.routes.iter().map(|route| json!({ "Method": route.method.as_str(), "Path": route.path }));
        let resources = table.resources.iter().map(|resource| json!({ "Path": resource.path, "Menu": resource.menu }));
        reply(&json!({ "routes": routes.collect::<Value>(), "resources": resources.collect::<Value>() }))
    });
    registry.on(method::MANAGEMENT_HANDLE, move |call| {
        let request: ManagementRequest = call.parse()?;
        let table = table.load();
        if let Some(resource) =
            table.resources.iter().find(|resource| resource.path == request.path())
        {
            return reply(&resource.response.to_wire());
        }
        let route = table
            .routes
            .iter()
            .find(|route| route.path == request.path() && route.method == request.method());
        let response = Error::catch(|| {
            let route = route
                .ok_or_else(|| Error::new(StatusCode::NOT_FOUND, "the plugin has no such route"))?;
            (route.handler)(call.plugin()?, &call.context(&request.callback_id), &request)
        });
        // The host turns an error envelope into a bare 502.
        let response = response.unwrap_or_else(|error| {
            error.report(request.path());
            Response::from_error(&error, json!({ "error": error.client_message() }).to_string())
        });
        reply(&for_caller(response, &request).to_wire())
    });
}

/// Older hosts HTML-escape the strings of whatever looks like JSON. For the page script the body
/// goes behind one byte that hides it from them, and its type into a header of its own.
fn for_caller(response: Response, request: &ManagementRequest) -> Response {
    if request.headers().get("x-cliproxy-page").is_none() {
        return response;
    }
    let content_type = response.headers().get("content-type").unwrap_or_default().to_owned();
    let mut wrapped = Response { body: [b"!", &response.body[..]].concat().into(), ..response };
    wrapped.headers.remove("content-length");
    wrapped
        .with_header("content-type", "application/octet-stream")
        .with_header("x-cliproxy-type", &content_type)
}
