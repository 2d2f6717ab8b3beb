//! A request that one of the host's own providers serves, with the hooks around its translators.

use super::Journey;
use crate::protocol::{Writer, sse};
use crate::testing::{Failure, Outcome, TestReply, TestRequest, proxy, script::End, state::Script};
use crate::types::{Body, Event, Format};

impl Journey<'_> {
    pub(super) fn translated_request(&mut self) -> Vec<u8> {
        let mut body = self.request.upstream_body();
        if self.host.declares("request_normalizer") {
            body = self.passed_on(self.host.normalize_request(&self.request));
        }
        if self.host.declares("request_translator") && !self.host_translates() {
            let normalized = Outcome::new(self.request.headers.clone(), body);
            body =
                self.passed_on(self.host.translate_request(&self.request.changed_to(&normalized)));
        }
        body
    }

    /// The body, or each chunk, after the hooks around the host's translator.
    pub(super) fn model_reply(
        &mut self,
        sent: Vec<u8>,
    ) -> Result<Vec<Result<String, Failure>>, Failure> {
        let scripted = Script::next(&mut self.host.host.lock().models, &self.request.model);
        let reply = scripted.map_or_else(|| echo(&self.request, sent), Ok)?;
        let whole = reply.chunks.concat();
        if reply.status >= 400 {
            return Err(Failure::new(String::from_utf8_lossy(&whole)).with_status(reply.status));
        }
        let mut pieces = Vec::new();
        for mut piece in if self.request.stream { reply.chunks } else { vec![whole] } {
            if self.host.declares("response_before_translator") {
                piece = self.passed_on(self.host.normalize_before(&self.request, piece));
            }
            if self.host.declares("response_translator") && !self.host_translates() {
                piece = self.passed_on(self.host.translate_response(&self.request, piece));
            }
            if self.host.declares("response_after_translator") {
                piece = self.passed_on(self.host.normalize_after(&self.request, piece));
            }
            pieces.push(Ok(String::from_utf8_lossy(&piece).into_owned()));
        }
        match reply.end {
            End::Done => {}
            End::Fail(message) => return Err(Failure::new(message)),
            End::Cut | End::Hang | End::Silence => pieces.push(Err(Failure::new("unexpected EOF"))),
        }
        Ok(pieces)
    }

    /// A plugin's translator is asked only where the host has none.
    fn host_translates(&self) -> bool {
        !matches!(
            (&self.request.format, self.request.upstream_format()),
            (Format::Codex | Format::Custom(_), _)
                | (_, Format::Responses | Format::Custom(_))
                | (Format::Anthropic, Format::Anthropic)
        )
    }

    fn passed_on(&mut self, outcome: Outcome) -> Vec<u8> {
        self.ignored = self.ignored.take().or(outcome.error);
        outcome.body
    }
}

/// The mock model's reply, in the client's format and framing.
fn echo(request: &TestRequest, sent: Vec<u8>) -> Result<TestReply, Failure> {
    let TestRequest { format, model, .. } = request;
    let (sent, mut chunks) = (Body::from(sent), Vec::new());
    let write = |out: &mut Writer| proxy::echo(request.upstream_format(), &sent, out);
    let frame = |event: Event| {
        let mut chunk = Vec::new();
        match event.name() {
            Some(name) => sse::write(&mut chunk, name, event.data()),
            None => chunk.extend(event.data().as_bytes()),
        }
        chunks.push(chunk);
        Ok(())
    };
    let reply = match request.stream {
        true => Writer::stream(format, model, frame, write).map(|()| TestReply::chunks(chunks)),
        false => Writer::whole(format, model, write).map(|body| TestReply::new(&*body)),
    };
    reply.map_err(|error| Failure::new(format!("the mock model fails: {error}")).with_status(400))
}
