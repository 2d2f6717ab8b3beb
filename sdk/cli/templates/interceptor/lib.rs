use cliproxy_sdk::prelude::*;
use serde::Deserialize;

#[derive(Default, Deserialize, Config)]
#[serde(default)]
struct Settings {
    /// Refuse every model whose name contains one of these, in any case.
    blocked_models: Vec<String>,
}

#[request_interceptor(no_body)]
struct Gate {
    #[config]
    settings: Live<Settings>,
}

impl RequestInterceptor for Gate {
    fn intercept_request(&self, _: &Context, request: &InterceptRequest) -> Result<RequestChange> {
        // A client can add a prefix or a thinking suffix, as in `team/model(high)`.
        let model = request.requested_model().to_lowercase();
        let is_blocked = |name: &String| model.contains(&name.to_lowercase());
        if self.settings.get().blocked_models.iter().any(is_blocked) {
            let message = "this model is blocked";
            return Ok(RequestChange::refuse(StatusCode::FORBIDDEN, message));
        }
        Ok(RequestChange::new())
    }
}

#[cfg(test)]
mod tests;
