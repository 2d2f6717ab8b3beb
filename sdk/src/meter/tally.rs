//! Counts one request's tokens as its reply goes by.

use std::time::SystemTime;

use super::open::{Facts, micros};
use super::{Ending, MeteredRequest, custom, metering};
use crate::capability::request_completion::RequestOutcome;
use crate::error::Result;
use crate::protocol::{ReplyEvent, ReplyReader, Splitter, Usage, text_tokens};

pub(crate) struct Tally {
    pub facts: Facts,
    stream: Option<(Splitter, Option<ReplyReader>)>,
    seen: Seen,
}

#[derive(Default)]
struct Seen {
    has_content: bool,
    estimated_output: u64,
    usage: Usage,
    is_finished: bool,
    /// `usage` came with the finish or after it.
    is_final: bool,
    has_failed: bool,
}

impl Tally {
    pub fn new(facts: Facts) -> Self {
        let [input, cached, writes] = facts.reported_input;
        let usage = Usage::new(input, 0).with_cached(cached).with_cache_writes(writes);
        Self { facts, stream: None, seen: Seen { usage, ..Seen::default() } }
    }

    /// A retry starts again under the same id.
    pub fn restart(&mut self) {
        (self.stream, self.seen) = Default::default();
    }

    /// Says whether the facts have changed.
    pub fn read_chunk(&mut self, chunk: &[u8], now: SystemTime) -> Result<bool> {
        let (splitter, reader) =
            self.stream.get_or_insert_with(|| (Splitter::default(), reader(&self.facts)));
        for event in splitter.events(chunk)? {
            let json = event.data().as_bytes();
            let has_usage = self.seen.read(|on| match reader {
                Some(reader) => reader.event(&event, on),
                None => custom::read(json, &self.facts.upstream(), on),
            });
            if has_usage {
                self.seen.correct(&self.facts, json);
            }
        }
        Ok(self.update_facts(now))
    }

    pub fn read_whole(&mut self, body: &[u8], now: SystemTime) {
        let has_usage = self.seen.read(|on| match reader(&self.facts) {
            Some(mut reader) => reader.bytes(body, &mut *on).and_then(|()| reader.finish(on)),
            None => custom::read(body, &self.facts.upstream(), on),
        });
        if has_usage {
            self.seen.correct(&self.facts, body);
        }
        self.update_facts(now);
    }

    /// Whether nothing that follows can change the counts.
    pub fn is_complete(&self) -> bool {
        self.seen.is_final && self.seen.usage.output() > 0 && !self.facts.has_several_choices
    }

    pub fn record(&self, id: &str, mut ending: Ending) -> MeteredRequest {
        let (usage, is_estimated) = self.usage(ending.outcome);
        if self.seen.is_broken() && ending.outcome == RequestOutcome::Succeeded {
            ending.outcome = RequestOutcome::Failed;
        }
        MeteredRequest { id: id.into(), facts: self.facts.clone(), ending, usage, is_estimated }
    }

    fn usage(&self, outcome: RequestOutcome) -> (Usage, bool) {
        let (reported, has_content) = (self.seen.usage, self.facts.first_token.is_some());
        let is_whole = (outcome == RequestOutcome::Succeeded && !self.seen.is_broken())
            || (self.seen.is_final && !self.facts.has_several_choices);
        if is_whole && reported.input() > 0 && (reported.output() > 0 || !has_content) {
            return (reported, false);
        }
        match outcome {
            _ if has_content || reported.total() > 0 => {}
            RequestOutcome::Succeeded => {}
            RequestOutcome::Rejected => return (Usage::default(), false),
            _ if self.facts.upstream_format.is_none() => return (Usage::default(), false),
            // An upstream charges nothing for a request that it turns down.
            RequestOutcome::Failed => return (Usage::default(), true),
            RequestOutcome::Canceled | RequestOutcome::Other => {}
        }
        let input =
            if reported.input() > 0 { reported.input() } else { self.facts.estimated_input };
        let output = match reported.output() {
            output @ 1.. if is_whole => output,
            so_far => so_far.max(self.seen.estimated_output),
        };
        (with_counts(input, output, reported, reported), true)
    }

    fn update_facts(&mut self, now: SystemTime) -> bool {
        let (facts, usage) = (&mut self.facts, self.seen.usage);
        let input = [usage.input(), usage.cached(), usage.cache_writes()];
        let is_first_token = self.seen.has_content && facts.first_token.is_none();
        if is_first_token {
            facts.first_token = Some(micros(now).saturating_sub(facts.started_at));
        }
        std::mem::replace(&mut facts.reported_input, input) != input || is_first_token
    }
}

impl Seen {
    /// The reply reported a failure or could not be read, which the host does not notice.
    fn is_broken(&self) -> bool {
        self.has_failed && !self.is_finished
    }

    /// Takes in one event, or a whole reply, and says whether it had usage.
    fn read(
        &mut self,
        read: impl FnOnce(&mut dyn FnMut(ReplyEvent) -> Result<()>) -> Result<()>,
    ) -> bool {
        let mut has_usage = false;
        let read = read(&mut |event| {
            has_usage |= matches!(event, ReplyEvent::Usage(_));
            self.add(&event);
            Ok(())
        });
        self.has_failed |= read.is_err();
        self.is_final |= has_usage && self.is_finished;
        has_usage
    }

    fn correct(&mut self, facts: &Facts, json: &[u8]) {
        self.usage =
            metering::as_upstream_counted(self.usage, &facts.upstream(), &facts.format(), json);
    }

    fn add(&mut self, event: &ReplyEvent) {
        match *event {
            ReplyEvent::Text(text)
            | ReplyEvent::Reasoning(text)
            | ReplyEvent::Refusal(text)
            | ReplyEvent::ToolCall { name: text, .. }
            | ReplyEvent::Arguments { json: text, .. } => {
                self.has_content = true;
                self.estimated_output += text_tokens(text);
            }
            ReplyEvent::Image { .. } => self.has_content = true,
            ReplyEvent::Usage(usage) => {
                // A reader that began in mid-stream has not seen the input.
                let input = if usage.input() == 0 { self.usage } else { usage };
                self.usage = with_counts(input.input(), usage.output(), input, usage);
            }
            ReplyEvent::Finish(_) => self.is_finished = true,
            _ => {}
        }
    }
}

fn reader(facts: &Facts) -> Option<ReplyReader> {
    ReplyReader::new(&facts.format()).map(ReplyReader::merging_choices).ok()
}

/// These totals, broken down as `of_input` and `of_output` are.
fn with_counts(input: u64, output: u64, of_input: Usage, of_output: Usage) -> Usage {
    Usage::new(input, output)
        .with_cached(of_input.cached())
        .with_cache_writes(of_input.cache_writes())
        .with_reasoning(of_output.reasoning())
}
