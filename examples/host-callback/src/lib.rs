//! Fetches a URL through the host and logs the result.

use cliproxy_sdk::prelude::*;
use serde::Deserialize;

#[derive(Deserialize, Config)]
struct Settings {
    /// What to fetch; https://example.com if unset.
    url: Option<String>,
}

#[management]
struct Fetcher {
    #[config]
    settings: Live<Settings>,
}

impl Management for Fetcher {
    fn routes(routes: &mut Routes<Self>) {
        routes.page("status", "Host Callback", include_str!("status.html"));
        routes.post("fetch", |plugin, cx, ()| {
            let url = plugin.settings.get().url.clone().unwrap_or("https://example.com".into());
            let reply = cx.http().get(url).send().map_err(Error::reveal)?;
            log::info!("the fetch gave {}", reply.status());
            Ok(json!({"status": reply.status().as_u16(), "bytes": reply.bytes().len()}))
        });
    }
}

#[cfg(test)]
mod tests;
