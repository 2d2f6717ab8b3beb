//! Converting a request, against the time that `serde_json` takes to skip over it.

use std::hint::black_box;

use base64::prelude::*;
use cliproxy_sdk::protocol::{Target, convert};
use cliproxy_sdk::{Body, Format};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::inputs::{self, agent};
use super::measure::{cpu_per_run, heading, median, time};

const FORMATS: [Format; 4] =
    [Format::ChatCompletions, Format::Responses, Format::Anthropic, Format::Gemini];
const MIB: usize = 1 << 20;

pub fn report() {
    heading(&["Request", "From", "Skip", "To chat", "Responses", "Messages", "Gemini"]);
    for (name, chat) in [
        ("An agent's turn, 16 KiB", agent(16 << 10, false)),
        ("An agent's turn, 1 MiB", agent(MIB, false)),
        ("An agent's turn, 16 MiB", agent(16 * MIB, false)),
        ("Calls that write files, 1 MiB", agent(MIB, true)),
        ("Short messages, 1 MiB", inputs::chat("m", MIB)),
        ("An image, 1 MiB", image(MIB)),
    ] {
        let chat = Body::from(chat.to_string());
        for from in FORMATS {
            let written = convert(&Format::ChatCompletions, &chat, &Target::new(from.clone(), "m"));
            let body = Body::from(written.unwrap().body().clone());
            let timed = |work: &dyn Fn()| median((0..3).map(|_| cpu_per_run(work)).collect());
            let skip = timed(&|| _ = black_box(body.json::<IgnoredAny>().unwrap()));
            let ratios = FORMATS.map(|to| {
                let target = Target::new(to, "other").streamed(true);
                let taken = timed(&|| _ = black_box(convert(&from, &body, &target).unwrap()));
                format!("{:.1}", taken / skip)
            });
            println!("| {name} | {from} | {} | {} |", time(skip), ratios.join(" | "));
        }
    }
}

fn image(size: usize) -> Value {
    let bytes: Vec<_> = (0..size * 3 / 4).map(|index| (index * index / 7) as u8).collect();
    let url = format!("data:image/png;base64,{}", BASE64_STANDARD.encode(bytes));
    json!({"messages": [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": url}}]}]})
}
