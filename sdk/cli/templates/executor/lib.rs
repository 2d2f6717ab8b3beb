use cliproxy_sdk::prelude::*;
use serde::Deserialize;

#[derive(Default, Deserialize, Config)]
#[serde(default)]
struct Settings {
    /// Text to put before each answer.
    prefix: String,
}

#[executor(models = ["{{id}}"], scope = "static")]
struct Echo {
    #[config]
    settings: Live<Settings>,
}

impl Executor for Echo {
    // One method serves streamed and whole replies, in every client's format.
    fn reply(&self, _: &Context, request: &ExecuteRequest, out: &mut Writer) -> Result<()> {
        out.text(&self.settings.get().prefix)?;
        out.text(&request.conversation()?.last_user_text())
    }
}

#[cfg(test)]
mod tests;
