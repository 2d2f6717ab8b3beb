//! The calls that every comparison makes: some for each capability that either plugin declares.

use cliproxy_abi::method::*;
use cliproxy_sdk::{
    Format,
    testing::{TestCredential, TestRequest},
};
use serde_json::{Value, json};

use super::ask::{self, Exchange};
use super::{player::Player, samples, settings::Block, surface::Surface};

const CLIENTS: [Format; 4] =
    [Format::ChatCompletions, Format::Responses, Format::Anthropic, Format::Gemini];
/// How many models, credentials and words of the settings get calls of their own.
const FEW: usize = 8;

/// The hooks in the host's order.
const REQUEST_HOOKS: [&str; 7] = [
    FRONTEND_AUTH_AUTHENTICATE,
    MODEL_ROUTE,
    REQUEST_INTERCEPT_BEFORE,
    SCHEDULER_PICK,
    REQUEST_INTERCEPT_AFTER,
    REQUEST_TRANSLATE,
    REQUEST_NORMALIZE,
];

struct Script<'a, 'h> {
    player: &'a mut Player<'h>,
    surface: &'a Surface,
    credentials: Vec<TestCredential>,
    model: &'a str,
}

pub fn play(player: &mut Player, surface: &Surface, settings: &str) {
    let mut credentials = player.host.credentials();
    let is_given = |made: &TestCredential| {
        credentials.iter().any(|given| given.json()["type"] == made.json()["type"])
    };
    let made: Vec<_> = surface.credentials().into_iter().filter(|it| !is_given(it)).collect();
    credentials.extend(made);
    credentials.truncate(FEW);
    for credential in
        credentials.iter().cloned().chain(["first.json", "second.json"].map(Into::into))
    {
        player.host.add_credential(credential);
    }
    player.configure(PLUGIN_REGISTER, settings);
    player.configure(PLUGIN_RECONFIGURE, settings);

    let model = surface.models.first().map_or("test-model", String::as_str);
    let mut script = Script { player, surface, credentials, model };
    script.traffic(settings);
    script.listings();
    script.accounts();
    script.executor();
    script.management();
}

impl Script<'_, '_> {
    fn wants(&self, method: &str) -> bool {
        ask::is_wanted(method, |capability| self.surface.capabilities.contains(capability))
    }

    fn send(&mut self, method: &str, case: &str, exchange: &Exchange) {
        if self.wants(method) {
            self.player.exchange(method, case, exchange);
        }
    }

    fn call(&mut self, method: &str, case: &str, fields: Value) {
        if self.wants(method) {
            self.player.call(method, case, fields);
        }
    }

    fn client(&self, request: TestRequest) -> TestRequest {
        let providers = ["claude", "codex", "gemini", "antigravity", "test"];
        let request = request.bearer("client-key").candidates(["first.json", "second.json"]);
        let request = request.field("ResponseHeaders.X-Request-Id", ["upstream-1"]);
        request.providers(providers).tokens(11, 7)
    }

    fn prompt(&self, format: &Format, prompt: &str) -> TestRequest {
        self.client(TestRequest::prompt(format.clone(), prompt).model(self.model))
    }

    /// A system prompt, a tool, a call to it and its result.
    fn tool_loop(&self, format: &Format, stream: bool) -> TestRequest {
        let request =
            TestRequest::new(format.clone(), samples::request(format, self.model, stream));
        let request = self.client(request.model(self.model));
        if stream { request.stream() } else { request }
    }

    fn traffic(&mut self, settings: &str) {
        for format in &CLIENTS {
            self.through_hooks(&format!("{format}"), format, self.prompt(format, "hello"), false);
            for (case, stream) in [("tools", false), ("tools stream", true)] {
                let request = self.tool_loop(format, stream);
                self.through_hooks(&format!("{format} {case}"), format, request, stream);
            }
        }
        let chat = &Format::ChatCompletions;
        let hello = |script: &Self| script.prompt(chat, "hello");
        let bare = TestRequest::chat("hello").model(self.model);
        self.through_hooks("no key or candidates", chat, bare, false);
        let to_codex = Exchange::new(hello(self).upstream(Format::Codex), chat, Vec::new());
        for method in [REQUEST_INTERCEPT_AFTER, REQUEST_TRANSLATE, REQUEST_NORMALIZE] {
            self.send(method, "to codex", &to_codex);
        }
        self.through_hooks("status 429", chat, hello(self).status(429), false);
        self.through_hooks("other model", chat, hello(self).model("other-model"), false);
        for model in self.surface.models.iter().skip(1).take(FEW) {
            self.through_hooks(&format!("model {model}"), chat, hello(self).model(model), false);
        }
        // A word of the settings may be a key, a model, a credential or something to look for.
        let block = Block::parse(settings.to_owned());
        for (setting, word) in block.iter().flat_map(Block::words).take(FEW) {
            let request = self.prompt(chat, &format!("hello {word}")).bearer(word).model(word);
            let request = request.candidates(["first.json", word, "second.json"]);
            self.through_hooks(&format!("a word of {setting}"), chat, request, false);
        }
        for setting in ["none", "auto", "1024", "high"] {
            let exchange = Exchange::new(hello(self), chat, vec![setting.to_owned()]);
            self.send(THINKING_APPLY, setting, &exchange);
        }
        let event = json!({"type": "response.output_text.delta", "delta": "Hello"}).to_string();
        let exchange = Exchange::new(hello(self), &Format::Responses, vec![event]);
        self.send(WEBSOCKET_RESPONSE_EVENT, "", &exchange);
    }

    fn through_hooks(&mut self, case: &str, format: &Format, request: TestRequest, stream: bool) {
        let exchange = Exchange::new(request, format, samples::reply(format, self.model, stream));
        let normalizers = [RESPONSE_NORMALIZE_BEFORE, RESPONSE_TRANSLATE, RESPONSE_NORMALIZE_AFTER];
        let last = if stream { RESPONSE_INTERCEPT_STREAM_CHUNK } else { RESPONSE_INTERCEPT_AFTER };
        let notices = [last, USAGE_HANDLE, REQUEST_COMPLETE];
        for method in REQUEST_HOOKS.into_iter().chain(normalizers).chain(notices) {
            self.send(method, case, &exchange);
        }
    }

    fn listings(&mut self) {
        for method in ALL.iter().filter(|method| method.ends_with(".identifier")) {
            self.call(method, "", json!({}));
        }
        for method in [MODEL_STATIC, QUOTA_DESCRIBE, COMMAND_LINE_REGISTER, MANAGEMENT_REGISTER] {
            self.call(method, "", json!({}));
        }
        for flag in &self.surface.flags {
            self.call(COMMAND_LINE_EXECUTE, flag, json!({"Args": [flag]}));
        }
    }

    fn accounts(&mut self) {
        for credential in self.credentials.clone() {
            let (name, file) = (credential.name(), credential.json());
            let (provider, storage) = (&file["type"], file.to_string());
            let path = format!("auths/{name}");
            let parse =
                json!({"Provider": provider, "Path": path, "FileName": name, "RawJSON": storage});
            self.call(AUTH_PARSE, name, parse);
            let stored = json!({
                "AuthID": name, "AuthProvider": provider, "StorageJSON": storage, "Metadata": file,
            });
            self.call(MODEL_FOR_AUTH, name, stored.clone());
            self.call(AUTH_REFRESH, name, stored);
            let quota = json!({
                "auth_index": credential.index(), "auth_id": name, "provider": provider,
                "storage_json": storage, "metadata": file,
            });
            self.call(QUOTA_FETCH, name, quota.clone());
            self.call(QUOTA_RESET, name, quota);
        }
        let untyped = json!({"Path": "auths/x.json", "FileName": "x.json", "RawJSON": "{}"});
        self.call(AUTH_PARSE, "a file with no type", untyped);
        self.call(AUTH_LOGIN_START, "", json!({}));
        self.call(AUTH_LOGIN_POLL, "before the browser returns", json!({}));
        // This fails only for a plugin whose login did not start, which is compared above.
        _ = self.player.host.return_from_login(&self.player.login, "made-up-code");
        self.call(AUTH_LOGIN_POLL, "after the browser returns", json!({}));
    }

    fn executor(&mut self) {
        let Some(executor) = &self.surface.executor else { return };
        let mut accounts = Vec::from_iter(executor.without_credential.then_some(None));
        accounts.extend(
            self.credentials.iter().filter(|_| executor.with_credential).cloned().map(Some),
        );
        for account in &accounts {
            let by = account.as_ref().map_or(String::new(), |it| format!(" as {}", it.name()));
            let using = |request: TestRequest| match account {
                Some(credential) => request.credential(credential.clone()),
                None => request,
            };
            for output in &executor.outputs {
                let client = match output {
                    Format::Codex | Format::Custom(_) => &Format::ChatCompletions,
                    own => own,
                };
                for method in [EXECUTOR_EXECUTE, EXECUTOR_EXECUTE_STREAM, EXECUTOR_COUNT_TOKENS] {
                    let mut requests = vec![("", self.prompt(client, "hello"))];
                    if executor.inputs.contains(client) {
                        requests.push((
                            " tools",
                            self.tool_loop(client, method == EXECUTOR_EXECUTE_STREAM),
                        ));
                    }
                    for (case, mut request) in requests {
                        if client != output {
                            request = request.field("Format", output.name());
                        }
                        let exchange = Exchange::new(using(request), output, Vec::new());
                        self.send(method, &format!("{output}{case}{by}"), &exchange);
                    }
                }
            }
            let request = using(TestRequest::post("https://upstream.example/v1/raw", "{}"));
            let exchange = Exchange::new(request, &Format::ChatCompletions, Vec::new());
            self.send(EXECUTOR_HTTP_REQUEST, by.trim(), &exchange);
        }
    }

    /// Last, so that pages show what the traffic left behind. Reads come before and after writes.
    fn management(&mut self) {
        let routes = self.surface.routes.iter().filter_map(|route| route.split_once(' '));
        let (reads, writes): (Vec<_>, Vec<_>) =
            routes.partition(|(verb, _)| [ask::PAGE, "GET"].contains(verb));
        let mut calls: Vec<_> = reads.iter().map(|route| (route, "", "")).collect();
        calls.extend(writes.iter().flat_map(|route| [(route, "", ""), (route, "{}", " with {}")]));
        calls
            .extend(reads.iter().filter(|_| !writes.is_empty()).map(|route| (route, "", " again")));
        for ((verb, path), body, case) in calls {
            self.player.observe(format!("{MANAGEMENT_HANDLE} {verb} {path}{case}"), |host| {
                let is_page = *verb == ask::PAGE;
                ask::manage(
                    host,
                    is_page,
                    &TestRequest::http(if is_page { "GET" } else { verb }, path, body),
                )
            });
        }
    }
}
