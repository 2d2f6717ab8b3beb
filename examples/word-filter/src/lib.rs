//! Replaces configured words in requests and in replies, streamed or whole.

mod words;

use cliproxy_sdk::{
    Chunk, InterceptResponse, Passage, ResponseChange, ResponseInterceptor, StreamRewriter, Texts,
    prelude::*, response_interceptor, stream_rewriter,
};
use serde::Deserialize;

use words::Words;

#[derive(Deserialize, Config)]
struct Settings {
    /// Each word or phrase, and what replaces it. Whole words match, in any case.
    words: Words,
    /// Let formats that cannot be filtered through, such as image requests, rather than refuse them.
    #[serde(default)]
    pass_other_formats: bool,
}

#[request_interceptor]
#[response_interceptor]
#[stream_rewriter]
struct WordFilter {
    #[config]
    settings: Live<Settings>,
}

impl WordFilter {
    fn filters(&self, format: &Format) -> bool {
        !(matches!(format, Format::Custom(_)) && self.settings.get().pass_other_formats)
    }

    fn filter(&self, texts: Texts) -> Result<Edit> {
        let settings = self.settings.get();
        texts.rewrite(|passage| {
            settings.words.replace_in(passage);
            Ok(())
        })
    }
}

impl RequestInterceptor for WordFilter {
    fn intercept_request(&self, _: &Context, request: &InterceptRequest) -> Result<RequestChange> {
        let format = request.client_format();
        if !self.filters(&format) {
            return Ok(RequestChange::new());
        }
        Ok(self.filter(Texts::of_request(&format, request.body())?)?.into())
    }
}

impl ResponseInterceptor for WordFilter {
    fn intercept_response(
        &self,
        _: &Context,
        response: &InterceptResponse,
    ) -> Result<ResponseChange> {
        let format = response.client_format();
        if !self.filters(&format) || response.kind() == Some("model_list") {
            return Ok(ResponseChange::new());
        }
        Ok(self.filter(Texts::of_reply(&format, response.body())?)?.into())
    }
}

impl StreamRewriter for WordFilter {
    const TOOL_ARGUMENTS: bool = true;

    fn applies_to(&self, _: &Context, response: &InterceptResponse) -> Result<bool> {
        Ok(self.filters(&response.client_format()))
    }

    fn rewrite_text(&self, _: &Context, _: &Chunk, passage: &mut Passage) -> Result<()> {
        self.settings.get().words.replace_in(passage);
        Ok(())
    }
}

#[cfg(test)]
mod tests;
