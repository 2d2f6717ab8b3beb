//! One request to the provider. No error quotes its reply, which can repeat a token.

use std::time::Duration;

use http::StatusCode;
use serde_json::Value;

use super::{OAuth, Params, Step};
use crate::error::{Error, Result};
use crate::host::{Context, HttpRequest};

/// Longer than any registered error code, and shorter than most tokens.
const LONGEST_CODE: usize = 32;

pub(super) struct Reply {
    pub status: StatusCode,
    json: Value,
    /// The `error` of a refusal. Some providers send one with a 200.
    pub refusal: Option<String>,
}

impl OAuth {
    pub(super) fn post<'p>(
        &self,
        cx: &Context,
        step: Step,
        url: &str,
        params: impl IntoIterator<Item = (&'p str, &'p str)>,
    ) -> Result<Reply> {
        let mut all: Params =
            params.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        all.insert("client_id".into(), self.client_id.clone());
        let secret = self.client_secret.iter().filter(|secret| !secret.is_empty());
        all.extend(secret.map(|secret| ("client_secret".into(), secret.expose().trim().into())));
        self.exchange(step, cx.http().post(url), all)
    }

    pub(super) fn exchange(
        &self,
        step: Step,
        request: HttpRequest,
        params: Params,
    ) -> Result<Reply> {
        let request = request.header("accept", "application/json");
        let request = match &self.on_request {
            Some(hook) => hook(step, request, params.clone()),
            None if params.is_empty() => request,
            None => request.form(&params),
        };
        let response = request.send()?;
        let mut json =
            response.json().unwrap_or_else(|_| String::from_utf8_lossy(response.bytes()).into());
        self.on_reply.iter().for_each(|hook| hook(step, &mut json));

        let is_plain = |code: &str| {
            let is_sent =
                ["code", "device_code", "refresh_token", "client_secret"].iter().any(|secret| {
                    params
                        .get(*secret)
                        .is_some_and(|secret| secret.len() > 3 && code.contains(secret))
                });
            let is_word = code.bytes().all(|letter| letter.is_ascii_lowercase() || letter == b'_');
            is_word && code.len() <= LONGEST_CODE && !is_sent
        };
        let refusal = text(&json, "error").filter(|code| is_plain(code)).map(String::from);
        Ok(Reply { status: response.status(), json, refusal })
    }
}

impl Reply {
    /// The reply, unless it is a refusal.
    pub fn granted(self) -> Result<Value> {
        let (status, cause) = match self.refusal {
            None if self.status.is_success() && self.json.is_object() => return Ok(self.json),
            // A 401 tells the host to stop refreshing until the user logs in again.
            Some(code) if code == "invalid_grant" => (StatusCode::UNAUTHORIZED, code),
            Some(code) => (StatusCode::BAD_GATEWAY, code),
            None if self.status.is_success() => return Err(unusable("is not a JSON object")),
            // The host would take the words "401 Unauthorized" for a revoked grant.
            None => (StatusCode::BAD_GATEWAY, format!("HTTP {}", self.status.as_u16())),
        };
        Err(Error::new(status, format!("the provider refused: {cause}")))
    }
}

pub(super) fn unusable(fault: &str) -> Error {
    Error::new(StatusCode::BAD_GATEWAY, format!("the provider's reply {fault}"))
}

pub(super) fn text<'j>(json: &'j Value, field: &str) -> Option<&'j str> {
    json[field].as_str().filter(|text| !text.is_empty())
}

pub(super) fn required<'j>(json: &'j Value, field: &str) -> Result<&'j str> {
    text(json, field).ok_or_else(|| unusable(&format!("has no `{field}`")))
}

/// Providers write these as numbers and as strings.
pub(super) fn seconds(json: &Value, field: &str) -> Option<Duration> {
    let seconds = json[field].as_f64().or_else(|| text(json, field)?.parse().ok())?;
    Duration::try_from_secs_f64(seconds.min(u32::MAX.into())).ok()
}
