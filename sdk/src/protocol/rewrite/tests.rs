use serde_json::{Value, json};

use super::steps::Step;
use super::*;
use crate::protocol::{Audience, Framer, Writer};
use crate::types::Body;
use Format::*;

const CLIENTS: [Format; 4] = [ChatCompletions, Responses, Anthropic, Gemini];

fn censor(passage: &mut Passage) -> Result<()> {
    let text = passage.text();
    for (start, word) in text.match_indices("sécret") {
        passage.replace(start..start + word.len(), "\"X\"");
    }
    let mut starts = text.char_indices().map(|(start, _)| start);
    if let Some(start) = starts.find(|&at| "sécre".starts_with(&text[at..])) {
        passage.hold_from(start);
    }
    Ok(())
}

/// Reasoning, an answer and a call's arguments that each say `text`, `size` characters at a time.
fn write(out: &mut Writer, text: &str, size: usize) -> Result<()> {
    let pieces = |text: &str| -> Vec<String> {
        text.chars().collect::<Vec<_>>().chunks(size).map(String::from_iter).collect()
    };
    pieces(text).iter().try_for_each(|piece| out.reasoning(piece))?;
    pieces(text).iter().try_for_each(|piece| out.text(piece))?;
    out.tool_call("c", "f")?;
    pieces(&json!({"a.b": [text]}).to_string()).iter().try_for_each(|piece| out.arguments(piece))
}

fn stream(format: &Format, text: &str, size: usize) -> Vec<Vec<u8>> {
    written(format, |out| write(out, text, size))
}

fn written(format: &Format, write: impl FnOnce(&mut Writer) -> Result<()>) -> Vec<Vec<u8>> {
    let (mut chunks, mut framer) = (Vec::new(), Framer::new(format.clone(), None));
    let mut emit = |chunk: &[u8]| {
        chunks.push(chunk.to_vec());
        Ok(())
    };
    let audience = Audience::plain(format, "m");
    audience.write(Some(&mut framer.to(&mut emit)), write).unwrap();
    chunks
}

fn rewrite(rewriter: Result<Rewriter>, chunks: &[Vec<u8>]) -> Vec<Vec<u8>> {
    let mut rewriter = rewriter.unwrap();
    let hooks =
        &mut Hooks { event: &mut |_| Ok(EventChange::Keep), text: &mut censor, arguments: true };
    let sent = chunks.iter().map(|chunk| rewriter.chunk(chunk, hooks).unwrap());
    let sent = sent.filter(|chunk| !chunk.is_empty()).collect();
    assert!(rewriter.held() == 0);
    sent
}

/// The reasoning, the answer and the arguments as a client adds them up, and each whole text.
fn read(format: &Format, chunks: &[Vec<u8>]) -> ([String; 3], Vec<String>) {
    let (mut sums, mut wholes) = (<[String; 3]>::default(), Vec::new());
    let Rewriter { mut splitter, lanes, .. } = Rewriter::new(format.clone(), false).unwrap();
    for event in chunks.iter().flat_map(|chunk| splitter.events(chunk).unwrap()) {
        let (steps, walk) = lanes.read(&event).unwrap();
        let whole = walk.found.iter().filter(|found| !steps.has_piece(found.literal));
        wholes.extend(whole.map(|found| found.text.to_string()));
        for step in steps.0 {
            if let Step::Piece(lane, text, _) = step {
                sums[lane.kind as usize].push_str(&text);
            }
        }
    }
    (sums, wholes)
}

#[test]
fn a_word_is_replaced_however_it_is_split() {
    for format in &CLIENTS {
        for (size, is_parsed) in (1..12).flat_map(|size| [(size, false), (size, true)]) {
            let chunks = stream(format, "a sécsécret, sécret séc", size);
            let sent = rewrite(Rewriter::new(format.clone(), is_parsed), &chunks);
            let expected = stream(format, "a séc\"X\", \"X\" séc", size);
            assert_eq!(read(format, &sent), read(format, &expected), "{format} {size}");
            assert!(!String::from_utf8(sent.concat()).unwrap().contains("sécret"));
            if is_parsed && matches!(format, ChatCompletions | Gemini) {
                assert!(sent.iter().all(|chunk| serde_json::from_slice::<Value>(chunk).is_ok()));
            }
        }
    }
}

#[test]
fn held_text_crosses_reasoning_into_the_next_messages_block() {
    let interrupted = |before: &str, after: &str| {
        written(&Anthropic, |out| {
            out.text(before)?;
            out.reasoning("Hm.")?;
            out.text(after)
        })
    };
    // The blocks' boundaries, which a client needs in pairs and in order.
    let outline = |chunks: &[Vec<u8>]| {
        let events = Splitter::default().events(&chunks.concat()).unwrap();
        let events = events.map(|event| event.json::<Value>().unwrap());
        let bounds = events.filter(|event| event["type"] != "content_block_delta");
        Vec::from_iter(bounds.map(|event| (event["type"].clone(), event["index"].clone())))
    };
    for (after, expected) in [("ret!", "\"X\"!"), ("ond", "sécond"), ("", "séc")] {
        let sent = rewrite(Rewriter::new(Anthropic, false), &interrupted("a séc", after));
        let expected = interrupted("a ", expected);
        assert_eq!(read(&Anthropic, &sent).0, read(&Anthropic, &expected).0);
        assert_eq!(outline(&sent), outline(&expected));
    }
}

#[test]
fn near_misses_leave_the_text_as_it_was() {
    for format in &CLIENTS {
        for size in 1..12 {
            let chunks = stream(format, "séc s sécre séc", size);
            let sent = rewrite(Rewriter::new(format.clone(), false), &chunks);
            assert_ne!(sent, chunks, "something was held back");
            assert_eq!(read(format, &sent), read(format, &chunks));
        }
    }
}

#[test]
fn chunks_may_hold_any_part_of_an_event() {
    for format in [Responses, Anthropic] {
        let bytes = stream(&format, "a sécret", 3).concat();
        for size in [1, 7, 300, bytes.len()] {
            let chunks: Vec<_> = bytes.chunks(size).map(Vec::from).collect();
            let sent = rewrite(Rewriter::new(format.clone(), false), &chunks);
            assert_eq!(
                read(&format, &[sent.concat()]),
                read(&format, &stream(&format, "a \"X\"", 3))
            );
        }
    }
}

#[test]
fn a_websockets_bare_responses_events_are_rewritten() {
    let bare = |text| {
        let events = Splitter::default().events(&stream(&Responses, text, 3).concat()).unwrap();
        events.map(|event| event.data().into()).collect::<Vec<Vec<u8>>>()
    };
    let sent = rewrite(Rewriter::new(Responses, false), &bare("a sécret séc"));
    // The host reads each line by itself, with or without `data:`.
    let lines = sent.iter().flat_map(|chunk| chunk.split(|&byte| byte == b'\n'));
    let lines: Vec<_> =
        lines.map(|line| line.strip_prefix(b"data: ").unwrap_or(line).into()).collect();
    assert_eq!(read(&Responses, &lines), read(&Responses, &bare("a \"X\" séc")));
}

#[test]
fn choices_are_rewritten_apart() {
    let chunk = |index: u8, text: &str, reason: Option<&str>| {
        let choice = json!({"index": index, "delta": {"content": text}, "finish_reason": reason});
        json!({"choices": [choice]}).to_string().into_bytes()
    };
    let chunks =
        [chunk(0, "séc", None), chunk(1, "ret", Some("stop")), chunk(0, "ret", Some("stop"))];
    let sent = rewrite(Rewriter::new(ChatCompletions, false), &chunks);
    assert_eq!(sent, [chunk(0, "", None), chunks[1].clone(), chunk(0, "\"X\"", Some("stop"))]);
}

#[test]
fn dropping_the_closing_event_loses_no_text() {
    let text = br#"{"choices":[{"delta":{"content":"s"}}]}"#;
    let mut event = |event: &Event| {
        Ok(if event.data().contains("stop") { EventChange::Drop } else { EventChange::Keep })
    };
    let hooks = &mut Hooks { event: &mut event, text: &mut censor, arguments: false };
    let mut rewriter = Rewriter::new(ChatCompletions, false).unwrap();
    assert_eq!(rewriter.chunk(text, hooks).unwrap(), br#"{"choices":[{"delta":{"content":""}}]}"#);
    assert_eq!(rewriter.chunk(br#"{"choices":[{"finish_reason":"stop"}]}"#, hooks).unwrap(), text);
}

#[test]
fn what_cannot_be_read_is_an_error() {
    let hooks =
        &mut Hooks { event: &mut |_| Ok(EventChange::Keep), text: &mut censor, arguments: false };
    for (format, chunk) in [
        (ChatCompletions, "sécret"),
        (ChatCompletions, r#"{"choices":[{"delta":"sécret"}]}"#),
        (Anthropic, "data: sécret\n\n"),
        (Format::from("other"), "data: {}\n\n"),
    ] {
        let error = Rewriter::new(format, false)
            .and_then(|mut it| it.chunk(chunk.as_bytes(), hooks))
            .unwrap_err();
        assert!(error.client_status() == 502 && !error.to_string().contains("sécret"), "{error}");
    }
}

#[test]
fn whole_replies_are_rewritten() {
    for format in &CLIENTS {
        let whole =
            |text| Body::from(Writer::whole(format, "m", |out| write(out, text, 99)).unwrap());
        let changes = |body: &Body| Texts::of_reply(format, body)?.rewrite(censor)?.changed(body);
        let new = String::from_utf8(changes(&whole("a sécret")).unwrap().unwrap().into()).unwrap();
        assert_eq!((new.matches(r#""X\"#).count(), new.contains("sécret")), (3, false), "{new}");
        assert_eq!(changes(&whole("séc")).unwrap(), None);
    }
}

#[test]
fn a_request_changes_in_its_texts_and_nowhere_else() {
    // `@` is text, `#` is not.
    for (format, request) in [
        (
            ChatCompletions,
            r##"{"model":"#", "messages":[{"content":"@"},{"content":[{"text":"@"},{"image_url":{"url":"data:#;base64,#"}}]},
            {"tool_calls":[{"id":"#","function":{"name":"#","arguments":"{\"#\": \"@\"}"}}]}],
            "tools":[{"function":{"name":"#","description":"@"}}], "n":1.0}"##,
        ),
        (Responses, r#"{"instructions":"@","input":[{"output":"@"},{"content":[{"text":"@"}]}]}"#),
        (Responses, r#"{"input":"@"}"#),
        (
            Anthropic,
            r##"{"system":[{"text":"@"}],"messages":[{"content":[{"input":{"#":["@"]}},
            {"tool_use_id":"#","content":[{"text":"@"}]},{"source":{"type":"base64","data":"#"}}]}]}"##,
        ),
        (
            Gemini,
            r##"{"systemInstruction":{"parts":[{"text":"@"}]},"contents":[{"parts":[{"text":"@"},
            {"functionResponse":{"name":"#","response":{"a":"@"}}}]}]}"##,
        ),
    ] {
        let body = Body::from(request.replace(['@', '#'], "old"));
        let edit = Texts::of_request(&format, &body).unwrap().rewrite(|passage| {
            passage.replace(0..3, "new");
            Ok(())
        });
        assert_eq!(
            edit.unwrap().apply(&body).unwrap(),
            request.replace('@', "new").replace('#', "old")
        );
    }
}

#[test]
fn a_bad_range_is_an_error_that_names_it() {
    let body = Body::from(r#"{"input":"éab"}"#);
    for ranges in [[0..1, 3..4], [0..3, 2..4], [0..2, 3..9]] {
        let outcome = Texts::of_request(&Responses, &body).unwrap().rewrite(|passage| {
            ranges.iter().for_each(|range| passage.replace(range.clone(), ""));
            Ok(())
        });
        assert!(outcome.unwrap_err().to_string().contains("`Passage::replace` got"));
    }
}

#[test]
fn a_repeated_key_hides_nothing_and_endless_nesting_is_refused() {
    let body = Body::from(r#"{"input":"sécret","input":"sécret"}"#);
    let edit = Texts::of_request(&Responses, &body).unwrap().rewrite(censor).unwrap();
    assert_eq!(edit.apply(&body).unwrap(), r#"{"input":"\"X\"","input":"\"X\""}"#);

    let deep = Body::from(format!(r#"{{"input":{}{}}}"#, "[".repeat(9999), "]".repeat(9999)));
    let error = Texts::of_request(&Responses, &deep).unwrap_err();
    assert!(error.client_status() == 400 && error.to_string().contains("less nesting"), "{error}");
}
