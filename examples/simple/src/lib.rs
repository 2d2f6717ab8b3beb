//! Most capabilities on one struct, each in its smallest form.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use cliproxy_sdk::{
    Account, AuthProvider, Command, CommandLine, CredentialRequest, Flag, ForwardedRequest,
    FrontendAuth, FrontendRequest, HostSettings, Login, LoginPoll, LoginStart, ModelList,
    ModelProvider, ModelRegistrar, Output, Principal, RequestNormalizer, RequestPayload,
    RequestTranslator, ResponseNormalizer, ResponsePayload, ResponseTranslator, Thinking,
    ThinkingApplier, ThinkingRequest, UsageObserver, UsageRecord, auth_provider, command_line,
    frontend_auth, model_provider, model_registrar, prelude::*, request_normalizer,
    request_translator, response_normalizer, response_translator, thinking_applier, usage_observer,
};
use serde::Deserialize;

const MODEL: &str = "plugin-example-model";

#[derive(Default, Deserialize, Config)]
#[serde(default)]
struct Settings {
    /// Answer in capitals.
    config1: bool,
    /// One more key that lets a client in.
    config2: Secret,
    /// The most words in an answer; 0 is no limit.
    config3: usize,
    /// Stream word by word (safe) or all at once (fast).
    mode: Option<Mode>,
}

#[derive(Deserialize, Config)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Safe,
    Fast,
}

#[plugin(provider = "plugin-example")]
#[model_registrar]
#[model_provider]
#[auth_provider]
#[frontend_auth]
#[executor(input = "chat-completions", output = "chat-completions")]
#[request_translator]
#[request_normalizer]
#[response_translator]
#[response_normalizer(phase = "both")]
#[thinking_applier]
#[usage_observer]
#[command_line]
#[management]
struct Simple {
    #[config]
    settings: Live<Settings>,
    usage_records: AtomicU64,
}

impl ModelRegistrar for Simple {
    fn models(&self, _: &Context) -> Result<Vec<Model>> {
        Ok(vec![Model::from(MODEL).with_limits(8192, 1024)])
    }
}

impl ModelProvider for Simple {
    fn static_models(&self, cx: &Context, _: &HostSettings) -> Result<Vec<Model>> {
        self.models(cx)
    }

    fn credential_models(&self, cx: &Context, _: &CredentialRequest) -> Result<ModelList> {
        Ok(self.models(cx)?.into_iter().collect())
    }
}

impl AuthProvider for Simple {
    fn start_login(&self, _: &Context, request: &LoginStart) -> Result<Login> {
        let state = format!("{:x}", getrandom::u64().map_err(Error::internal)?);
        Ok(Login::new(format!("{}?state={state}&code=none", request.redirect_url()), state))
    }

    fn poll_login(&self, _: &Context, request: &LoginPoll) -> Result<Vec<Account>> {
        Ok(request.take_code()?.map(|_| Account::new().name("demo")).into_iter().collect())
    }
}

impl FrontendAuth for Simple {
    fn authenticate(&self, _: &Context, request: &FrontendRequest) -> Result<Option<Principal>> {
        let known = self.settings.get().config2.matches(request.headers().bearer().unwrap_or(""));
        Ok(known.then(|| Principal::new("plugin-example")))
    }
}

impl Executor for Simple {
    fn reply(&self, _: &Context, request: &ExecuteRequest, out: &mut Writer) -> Result<()> {
        let (settings, text) = (self.settings.get(), request.conversation()?.last_user_text());
        let text = if settings.config1 { text.to_uppercase() } else { text };
        let limit = if settings.config3 == 0 { usize::MAX } else { settings.config3 };
        let mut words = text.split_inclusive(' ').take(limit);
        match settings.mode {
            Some(Mode::Fast) => out.text(words.collect::<String>()),
            _ => words.try_for_each(|word| out.text(word)),
        }
    }

    fn count_tokens(&self, _: &Context, request: &ExecuteRequest) -> Result<u64> {
        Ok(request.conversation()?.last_user_text().split_whitespace().count() as u64)
    }

    fn http_request(&self, cx: &Context, request: &ForwardedRequest) -> Result<Response> {
        request.to_http(cx)?.send()
    }
}

impl RequestTranslator for Simple {
    fn translate_request(&self, _: &Context, _: &RequestPayload) -> Result<Edit> {
        Ok(Edit::new())
    }
}

impl RequestNormalizer for Simple {
    fn normalize_request(&self, _: &Context, _: &RequestPayload) -> Result<Edit> {
        Ok(Edit::new())
    }
}

impl ResponseTranslator for Simple {
    fn translate_response(&self, _: &Context, _: &ResponsePayload) -> Result<Edit> {
        Ok(Edit::new())
    }
}

impl ResponseNormalizer for Simple {
    fn before_translation(&self, _: &Context, _: &ResponsePayload) -> Result<Edit> {
        Ok(Edit::new())
    }

    fn after_translation(&self, _: &Context, _: &ResponsePayload) -> Result<Edit> {
        Ok(Edit::new())
    }
}

impl ThinkingApplier for Simple {
    fn apply_thinking(&self, _: &Context, request: &ThinkingRequest) -> Result<Edit> {
        let (mode, budget, level) = match request.thinking() {
            Thinking::Off => ("none", 0, ""),
            Thinking::Auto => ("auto", -1, ""),
            Thinking::Budget(tokens) => ("budget", tokens as i64, ""),
            Thinking::Level(level) => ("level", 0, level),
            _ => return Ok(Edit::new()),
        };
        let setting = json!({"mode": mode, "budget": budget, "level": level});
        Ok(Edit::new().set("plugin_example_thinking", setting))
    }
}

impl UsageObserver for Simple {
    fn observe_usage(&self, _: &Context, _: &UsageRecord) -> Result<()> {
        self.usage_records.fetch_add(1, Relaxed);
        Ok(())
    }
}

impl CommandLine for Simple {
    fn flags(&self) -> Vec<Flag> {
        vec![Flag::switch("plugin-example-command", "Print the example's model")]
    }

    fn run(&self, _: &Context, _: &Command) -> Result<Output> {
        Ok(Output::new().line(MODEL))
    }
}

impl Management for Simple {
    fn routes(routes: &mut Routes<Self>) {
        routes.page("status", "Example Plugin", include_str!("status.html"));
        routes.get("status", |plugin, _, ()| {
            Ok(json!({"usage_records": plugin.usage_records.load(Relaxed)}))
        });
    }
}

#[cfg(test)]
mod tests;
