//! Each key is a file in the proxy's auth folder:
//! `{"type": "{{id}}", "api_key": "..."}`

use cliproxy_sdk::{HttpRequest, prelude::*};
use serde::Deserialize;

#[derive(Default, Deserialize, Config)]
#[serde(default)]
struct Settings {
    /// The upstream's chat-completions URL.
    url: String,
    /// The upstream's models to serve.
    models: Vec<String>,
}

#[derive(Deserialize)]
struct CredentialFile {
    api_key: Secret,
}

#[executor(
    input = "chat-completions",
    output = "chat-completions",
    models = Self::models,
    scope = "oauth"
)]
struct Provider {
    #[config]
    settings: Live<Settings>,
}

impl Provider {
    fn models(&self) -> Vec<String> {
        self.settings.get().models.clone()
    }

    fn upstream<'a>(&self, cx: &'a Context, request: &ExecuteRequest) -> Result<HttpRequest<'a>> {
        let Some(credential) = request.credential() else {
            return Err(Error::internal("the request has no credential"));
        };
        let file: CredentialFile = credential.storage()?;
        // The body still has the client's name for the model, with any prefix or alias.
        let edit = Edit::new()
            .set("model", request.model())
            .set("stream", request.is_stream());
        Ok(cx
            .http()
            .post(self.settings.get().url.clone())
            .bearer(&file.api_key)
            .header("content-type", "application/json")
            .body(edit.apply(request.body())?))
    }
}

impl Executor for Provider {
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
        let reply = self.upstream(cx, request)?.stream()?.error_for_status()?;
        for event in reply.events() {
            out.send(event?)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
