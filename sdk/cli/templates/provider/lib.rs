//! Each key is a file in the proxy's auth folder:
//! `{"type": "{{id}}", "api_key": "..."}`

use cliproxy_sdk::{prelude::*, protocol::Protocol};
use serde::Deserialize;

#[derive(Default, Deserialize, Config)]
#[serde(default)]
struct Settings {
    /// The upstream's address, without `/chat/completions` or the like.
    base_url: String,
    /// What the upstream speaks.
    protocol: Protocol,
    /// The upstream's models to serve.
    models: Vec<String>,
}

#[derive(Deserialize)]
struct CredentialFile {
    api_key: Secret,
}

#[executor(models = Self::models, scope = "oauth")]
struct Provider {
    #[config]
    settings: Live<Settings>,
}

impl Provider {
    fn models(&self) -> Vec<String> {
        self.settings.get().models.clone()
    }
}

impl Executor for Provider {
    fn reply(&self, cx: &Context, request: &ExecuteRequest, out: &mut Writer) -> Result<()> {
        let Some(credential) = request.credential() else {
            return Err(Error::internal("the request has no credential"));
        };
        let file: CredentialFile = credential.storage()?;
        let settings = self.settings.get();
        let format = Format::from(settings.protocol);
        let url = request.upstream_url(&format, &settings.base_url);
        let post = cx.http().post(url).api_key(&format, &file.api_key);
        // Converts the request and the reply for any client. An upstream's 429 stays a 429.
        out.relay(request, format, post)
    }
}

#[cfg(test)]
mod tests;
