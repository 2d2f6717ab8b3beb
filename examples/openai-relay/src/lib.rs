//! Serves models from an OpenAI-compatible upstream, with no credential file.

use cliproxy_sdk::{HttpRequest, prelude::*};
use serde::Deserialize;

#[derive(Deserialize, Config)]
struct Settings {
    /// The upstream's address, without `/chat/completions`.
    base_url: String,
    /// The upstream's key.
    api_key: Secret,
    /// The upstream's models to serve.
    models: Vec<String>,
}

#[executor(input = "chat-completions", output = "chat-completions", models = Self::models, scope = "static")]
struct Relay {
    #[config]
    settings: Live<Settings>,
}

impl Relay {
    fn models(&self) -> Vec<String> {
        self.settings.get().models.clone()
    }

    fn upstream<'a>(&self, cx: &'a Context, request: &ExecuteRequest) -> Result<HttpRequest<'a>> {
        let mut edit = Edit::new().set("model", request.model()).set("stream", request.is_stream());
        // The other protocols always report usage, so their clients have no way to ask for it.
        if request.is_stream() && request.client_format() != Some(Format::ChatCompletions) {
            edit = edit.set("stream_options.include_usage", true);
        }
        if let Some(effort) = request.thinking_suffix() {
            edit = edit.set("reasoning_effort", effort);
        }
        let settings = self.settings.get();
        Ok(cx
            .http()
            .post(format!("{}/chat/completions", settings.base_url.trim_end_matches('/')))
            .bearer(&settings.api_key)
            .header("content-type", "application/json")
            .body(edit.apply(request.body())?))
    }
}

impl Executor for Relay {
    fn execute(&self, cx: &Context, request: &ExecuteRequest) -> Result<Response> {
        self.upstream(cx, request)?.send()?.error_for_status()
    }

    fn execute_stream(
        &self,
        cx: &Context,
        request: &ExecuteRequest,
        out: &mut Stream,
    ) -> Result<()> {
        // Nothing is sent yet, so an upstream 429 reaches the client as a 429.
        for event in self.upstream(cx, request)?.stream()?.error_for_status()?.events() {
            out.send(event?)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
