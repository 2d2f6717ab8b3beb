//! Replaces secrets in a request with placeholders, and puts them back in its reply.

mod placeholder;
mod settings;

use std::collections::{HashMap, HashSet};

use aho_corasick::{AhoCorasick, MatchKind};
use cliproxy_sdk::{
    Chunk, InterceptResponse, Passage, PerRequest, ResponseChange, ResponseInterceptor, Saved,
    StreamRewriter, TextKind, Texts, prelude::*, protocol::Matcher, response_interceptor,
    stream_rewriter,
};

use placeholder::Salt;
use settings::Settings;

/// The secrets of one request, by their placeholders.
type Masked = HashMap<String, String>;

#[request_interceptor]
#[response_interceptor]
#[stream_rewriter]
struct SecretMask {
    #[config]
    settings: Live<Settings>,
    salt: Saved<Salt>,
    masked: PerRequest<Masked>,
    #[init(Matcher::patterns([placeholder::PATTERN])?)]
    placeholders: Matcher,
}

impl RequestInterceptor for SecretMask {
    fn intercept_request(&self, _: &Context, request: &InterceptRequest) -> Result<RequestChange> {
        let (settings, format) = (self.settings.get(), request.client_format());
        if matches!(format, Format::Custom(_)) && settings.pass_other_formats {
            return Ok(RequestChange::new());
        }
        let (texts, salt) = (Texts::of_request(&format, request.body())?, Salt::of(&self.salt)?);
        let secrets = secrets_in(&texts, &settings.secrets)?;
        if secrets.is_empty() {
            return Ok(RequestChange::new());
        }
        // An earlier reply may have put a secret where its pattern does not match, as after `%20`.
        let copies =
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(secrets)?;
        let edit = self.masked.with(request.request_id(), |masked| {
            texts.rewrite(|passage| {
                // A provider wrote this, and refuses to get it back changed.
                if !passage.is_signed() {
                    for copy in copies.find_iter(passage.text()) {
                        let secret = &passage.text()[copy.range()];
                        let placeholder = salt.placeholder(secret);
                        masked.insert(placeholder.clone(), secret.into());
                        passage.replace(copy.range(), placeholder);
                    }
                }
                Ok(())
            })
        });
        Ok(edit?.into())
    }
}

fn secrets_in(texts: &Texts, matcher: &Matcher) -> Result<HashSet<String>> {
    let mut secrets = HashSet::new();
    let _unchanged = texts.rewrite(|passage| {
        matcher.replace(passage, |_, secret| {
            secrets.insert(secret.to_owned());
            secret
        });
        Ok(())
    })?;
    Ok(secrets)
}

impl SecretMask {
    fn has_secrets(&self, response: &InterceptResponse) -> Result<bool> {
        let has_any = self.masked.try_with(response.request_id(), |masked| !masked.is_empty());
        has_any.ok_or_else(|| Error::internal("the request began before this plugin was loaded"))
    }

    fn restore(&self, request_id: &str, passage: &mut Passage) -> Result<()> {
        // Reasoning keeps its placeholders, so that it goes back exactly as it was signed.
        if passage.kind() != TextKind::Reasoning {
            self.placeholders.replace(passage, |_, found| {
                let secret = self.masked.with(request_id, |masked| masked.get(found).cloned());
                secret.unwrap_or_else(|| found.into())
            });
        }
        Ok(())
    }
}

impl ResponseInterceptor for SecretMask {
    fn intercept_response(
        &self,
        _: &Context,
        response: &InterceptResponse,
    ) -> Result<ResponseChange> {
        if !self.has_secrets(response)? {
            return Ok(ResponseChange::new());
        }
        let texts = Texts::of_reply(&response.client_format(), response.body())?;
        Ok(texts.rewrite(|passage| self.restore(response.request_id(), passage))?.into())
    }
}

impl StreamRewriter for SecretMask {
    const TOOL_ARGUMENTS: bool = true;

    fn applies_to(&self, _: &Context, response: &InterceptResponse) -> Result<bool> {
        self.has_secrets(response)
    }

    fn rewrite_text(&self, _: &Context, chunk: &Chunk, passage: &mut Passage) -> Result<()> {
        self.restore(chunk.request_id(), passage)
    }
}

#[cfg(test)]
mod tests;
