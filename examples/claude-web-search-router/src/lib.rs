//! Answers Claude Code's web searches with another provider, or with Tavily.

mod search;
mod settings;
mod tavily;

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cliproxy_sdk::{
    ErrorKind, ModelRouter, Route, RouteRequest, model_router, prelude::*, sync::Mutex,
};

use settings::{Backend, Plan, Settings};

/// It takes this many successes to make up for one overload.
const PENALTY: u32 = 5;

#[model_router]
#[executor(input = "anthropic", output = "anthropic", scope = "static")]
struct WebSearch {
    #[config]
    settings: Live<Settings>,
    penalties: Mutex<HashMap<Backend, u32>>,
    tavily_calls: AtomicUsize,
}

impl ModelRouter for WebSearch {
    fn route(&self, _: &Context, request: &RouteRequest) -> Result<Route> {
        let settings = self.settings.get();
        if request.client_format() != Format::Anthropic
            || !search::is_search(request.body(), settings.require_web_search_only != Some(false))?
        {
            return Ok(Route::pass());
        }
        let providers = request.available_providers();
        let has = |name: &str| providers.iter().any(|it| it.eq_ignore_ascii_case(name));
        let can_run = |(_, plan): &(Backend, Plan)| match plan {
            Plan::Model { provider, .. } => has(provider),
            Plan::Tavily(_) => true,
        };
        let default = settings.default_provider.trim();
        Ok(if settings.plans().iter().any(can_run) {
            Route::own_executor()
        } else if settings.route == Backend::DefaultProvider && has(default) {
            Route::provider(default).model(&settings.default_provider_model)
        } else {
            Route::pass()
        })
    }
}

impl Executor for WebSearch {
    fn execute(&self, cx: &Context, request: &ExecuteRequest) -> Result<Response> {
        let body = request.body().bytes()?;
        self.first_that_works(|plan| match plan {
            Plan::Model { model, .. } => {
                cx.models().request(*model, Format::Anthropic, body.clone()).send()
            }
            Plan::Tavily(keys) => Response::from_json(&self.ask_tavily(cx, keys, request)?),
        })
    }

    fn execute_stream(
        &self,
        cx: &Context,
        request: &ExecuteRequest,
        out: &mut Stream,
    ) -> Result<()> {
        let body = request.body().bytes()?;
        // Once an event is sent no other backend can take over, so that result is the inner one.
        self.first_that_works(|plan| match plan {
            Plan::Model { model, .. } => {
                let call = cx.models().request(*model, Format::Anthropic, body.clone());
                let mut events = call.stream()?.events();
                let first = events.next().ok_or_else(|| Error::internal("an empty stream"))??;
                if first.json::<Value>()?["type"]
                    .as_str()
                    .is_some_and(|it| it.starts_with("response."))
                {
                    return Err(Error::internal("the stream is not in the Messages format"));
                }
                Ok(out.send(first).and_then(|()| events.try_for_each(|event| out.send(event?))))
            }
            Plan::Tavily(keys) => Ok(tavily::stream(self.ask_tavily(cx, keys, request)?, out)),
        })?
    }

    fn count_tokens(&self, _: &Context, request: &ExecuteRequest) -> Result<u64> {
        Ok(tavily::estimate_tokens(request.body().text()?))
    }
}

impl WebSearch {
    fn first_that_works<T>(&self, mut attempt: impl FnMut(&Plan) -> Result<T>) -> Result<T> {
        let settings = self.settings.get();
        let mut plans = settings.plans();
        let penalties = self.penalties.lock().clone();
        plans.sort_by_key(|(backend, _)| penalties.get(backend).copied().unwrap_or(0));
        let mut result = Err(Error::internal("no web search backend is configured"));
        for (backend, plan) in &plans {
            result = attempt(plan);
            let overloaded = result.as_ref().is_err_and(is_overload) && *backend != Backend::Tavily;
            let mut penalties = self.penalties.lock();
            let penalty = penalties.entry(*backend).or_default();
            *penalty =
                penalty.saturating_sub(result.is_ok().into()) + PENALTY * u32::from(overloaded);
            drop(penalties);
            match &result {
                Err(error) if error.kind() != ErrorKind::Canceled => {
                    log::debug!("{backend:?}: {error}")
                }
                _ => break,
            }
        }
        result
    }

    fn ask_tavily(&self, cx: &Context, keys: &[&str], request: &ExecuteRequest) -> Result<Value> {
        let key = keys[self.tavily_calls.fetch_add(1, Relaxed) % keys.len()];
        let settings = self.settings.get();
        tavily::answer(cx, settings.tavily_url.as_deref().unwrap_or(tavily::URL), key, request)
    }
}

fn is_overload(error: &Error) -> bool {
    // Hosts before v8 give no status, only the upstream's words.
    let text = error.status().map_or_else(|| error.to_string(), |status| status.to_string());
    ["429", "502", "503"].iter().any(|code| text.contains(code))
}

#[cfg(test)]
mod tests;
