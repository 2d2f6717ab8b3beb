//! Serves every client from an upstream of any protocol, with no credential file.

use cliproxy_sdk::{HttpRequest, prelude::*, protocol::Protocol};
use serde::Deserialize;

#[derive(Deserialize, Config)]
struct Settings {
    /// The upstream's address, without `/chat/completions` or the like.
    base_url: String,
    /// The upstream's key.
    api_key: Secret,
    /// The upstream's models to serve.
    models: Vec<String>,
    /// What the upstream speaks.
    #[serde(default)]
    protocol: Protocol,
    /// Uses less CPU, with a client of its own whose requests are not in the proxy’s request log.
    #[serde(default)]
    own_client: bool,
}

#[executor(models = Self::models, scope = "static")]
struct Relay {
    #[config]
    settings: Live<Settings>,
}

impl Relay {
    fn models(&self) -> Vec<String> {
        self.settings.get().models.clone()
    }

    fn upstream<'a>(&self, cx: &'a Context, request: &ExecuteRequest) -> (Format, HttpRequest<'a>) {
        let settings = self.settings.get();
        let format = Format::from(settings.protocol);
        let post = cx.http().post(request.upstream_url(&format, &settings.base_url));
        let post = post.api_key(&format, &settings.api_key).own_client(settings.own_client);
        (format, post)
    }
}

impl Executor for Relay {
    fn reply(&self, cx: &Context, request: &ExecuteRequest, out: &mut Writer) -> Result<()> {
        let (format, post) = self.upstream(cx, request);
        out.relay(request, format, post)
    }

    fn count_tokens(&self, cx: &Context, request: &ExecuteRequest) -> Result<u64> {
        let (format, post) = self.upstream(cx, request);
        request.count_upstream(format, post)
    }
}

#[cfg(test)]
mod tests;
