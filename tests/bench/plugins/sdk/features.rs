//! Uses the SDK's other features. The model's name says which, and how much of it.

use std::collections::BTreeMap;

use cliproxy_sdk::{
    Chunk, Passage, PerRequest, Saved, State, StreamRewriter, Texts, UsageObserver, UsageRecord,
    prelude::*, stream_rewriter, usage_observer,
};

#[derive(Default, serde::Serialize, serde::Deserialize)]
struct Totals(BTreeMap<u64, u64>);

impl State for Totals {}

#[executor(input = "chat-completions", output = ["chat-completions", "responses", "anthropic", "gemini"])]
#[request_interceptor]
#[stream_rewriter]
#[usage_observer]
struct Features {
    totals: Saved<Totals>,
    calls: PerRequest<u32>,
}

fn shorten(passage: &mut Passage) -> Result<()> {
    for (start, word) in passage.text().match_indices("item") {
        passage.replace(start..start + word.len(), "it");
    }
    Ok(())
}

impl Executor for Features {
    fn reply(&self, cx: &Context, request: &ExecuteRequest, out: &mut Writer) -> Result<()> {
        match request.model() {
            "conversation" => out.text(request.conversation()?.last_user_text()),
            "paths" => {
                let role = |index| request.body().get::<&str>(&format!("messages.{index}.role"));
                (0..).map_while(|index| role(index).transpose()).try_for_each(|it| out.text(it?))
            }
            "events" => {
                let mut events = cx.http().get("http://127.0.0.1/").stream()?.events();
                out.text(events.try_fold(0, |count, event| event.map(|_| count + 1))?.to_string())
            }
            pieces => (0..pieces.parse()?).try_for_each(|_: u32| out.text("word ")),
        }
    }
}

impl RequestInterceptor for Features {
    fn intercept_request(&self, _: &Context, request: &InterceptRequest) -> Result<RequestChange> {
        if request.model() == "texts" {
            return Ok(Texts::of_request(&request.client_format(), request.body())?
                .rewrite(shorten)?
                .into());
        }
        self.calls.with(request.request_id(), |calls| *calls += 1);
        Ok(RequestChange::new())
    }
}

impl StreamRewriter for Features {
    fn rewrite_text(&self, _: &Context, _: &Chunk, passage: &mut Passage) -> Result<()> {
        shorten(passage)
    }
}

impl UsageObserver for Features {
    fn observe_usage(&self, _: &Context, record: &UsageRecord) -> Result<()> {
        let entries = record.tokens().total();
        self.totals.update(|Totals(totals)| {
            if totals.len() as u64 != entries {
                *totals = (0..entries).map(|key| (key, 0)).collect();
            }
            *totals.entry(0).or_default() += 1;
        })
    }
}
