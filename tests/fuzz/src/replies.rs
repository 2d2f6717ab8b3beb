//! A reply must read the same however it is cut, and again after any format has written it. The
//! property tests and the fuzzer share this.

use cliproxy_sdk::protocol::{ReplyEvent, ReplyReader, Signature};
use cliproxy_sdk::{FinishReason, Format, Result, Usage, Writer};

pub const FORMATS: [Format; 4] =
    [Format::ChatCompletions, Format::Responses, Format::Anthropic, Format::Gemini];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Collected {
    pub text: String,
    pub reasoning: String,
    /// Names and arguments. Ids are left out, since readers make them up.
    pub calls: Vec<(String, String)>,
    pub signatures: Vec<Signature>,
    pub usage: Option<Usage>,
    pub reason: FinishReason,
    /// Whether there is a refusal or an image, which some formats write as text.
    pub has_more: bool,
}

/// Reads `body` in pieces of the given sizes, over and over.
pub fn collect(format: &Format, mut body: &[u8], sizes: &[usize]) -> Result<Collected> {
    let (mut all, mut ids) = (Collected::default(), Vec::<String>::new());
    let mut on = |event: ReplyEvent| {
        match event {
            ReplyEvent::Text(text) => all.text += text,
            ReplyEvent::Reasoning(text) => all.reasoning += text,
            ReplyEvent::Signature(signature) => all.signatures.push(signature),
            ReplyEvent::ToolCall { id, name } => {
                assert!(!id.is_empty() && !ids.iter().any(|earlier| earlier == id));
                ids.push(id.into());
                all.calls.push((name.into(), String::new()));
            }
            ReplyEvent::Arguments { id, json } => {
                all.calls[ids.iter().position(|known| known == id).unwrap()].1 += json;
            }
            ReplyEvent::Usage(usage) => all.usage = Some(usage),
            ReplyEvent::Finish(reason) => all.reason = reason,
            ReplyEvent::KeepAlive => {}
            _ => all.has_more = true,
        }
        Ok(())
    };
    let (mut reader, mut sizes) = (ReplyReader::new(format)?, sizes.iter().cycle());
    while !body.is_empty() {
        let size = sizes.next().map_or(body.len(), |&size| size.clamp(1, body.len()));
        reader.bytes(body.split_off(..size).unwrap(), &mut on)?;
    }
    reader.finish(on).map(|()| all)
}

/// The body that an upstream would send.
pub fn written(
    format: &Format,
    is_stream: bool,
    write: impl FnOnce(&mut Writer) -> Result<()>,
) -> Result<Vec<u8>> {
    if !is_stream {
        return Writer::whole(format, "m", write).map(Vec::from);
    }
    let mut body = String::new();
    let send = |event: cliproxy_sdk::Event| {
        body.extend(event.data().split(['\r', '\n']).flat_map(|line| ["data: ", line, "\n"]));
        body.push('\n');
        Ok(())
    };
    Writer::stream(format, "m", send, write).map(|()| body.into())
}

pub fn check(body: &[u8], sizes: &[usize]) {
    for from in &FORMATS {
        let read = collect(from, body, &[]).ok();
        assert_eq!(collect(from, body, sizes).ok(), read, "{from}");
        let Some(read) = read.filter(|read| !read.has_more) else { continue };
        for (to, is_stream) in FORMATS.iter().flat_map(|to| [(to, false), (to, true)]) {
            let play = |out: &mut Writer| ReplyReader::read(from, body, |event| out.event(event));
            // A writer refuses arguments that are not an object, and chat a call with no name.
            let has_odd_call = read.calls.iter().any(|(name, json)| {
                name.is_empty() || serde_json::from_str::<serde_json::Map<_, _>>(json).is_err()
            });
            let again = match written(to, is_stream, play).and_then(|it| collect(to, &it, sizes)) {
                Err(_) if has_odd_call => continue,
                again => again.unwrap_or_else(|error| panic!("{from} to {to}: {error}")),
            };
            assert_eq!(
                (&again.text, &again.reasoning),
                (&read.text, &read.reasoning),
                "{from} to {to}"
            );
            assert!(has_odd_call || again.calls.len() == read.calls.len(), "{from} to {to}");
            let total = |all: &Collected| all.usage.unwrap_or_default().total().min(1 << 53);
            assert_eq!(total(&again), total(&read), "{from} to {to}");
        }
    }
}
