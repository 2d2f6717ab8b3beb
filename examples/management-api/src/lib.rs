//! A route behind the management key, and a page that shows what it gives.

use std::time::Instant;

use cliproxy_sdk::prelude::*;

#[management]
struct Status {
    #[init(Instant::now())]
    started: Instant,
}

impl Management for Status {
    fn routes(routes: &mut Routes<Self>) {
        routes.page("status", "Management API", include_str!("status.html"));
        routes.get("status", |plugin, cx, ()| {
            let uptime = plugin.started.elapsed().as_secs();
            Ok(json!({"id": cx.plugin_id(), "schema": cx.schema(), "uptime_seconds": uptime}))
        });
    }
}

#[cfg(test)]
mod tests;
