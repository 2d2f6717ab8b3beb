use super::*;

fn stream(format: &Format, write: fn(&mut Writer) -> Result<()>) -> (Vec<Event>, Result<()>) {
    let mut events = Vec::new();
    let mut send = |event| {
        events.push(event);
        Ok(())
    };
    let outcome = Writer::stream(format, "m", &mut send, write);
    (events, outcome)
}

fn whole(format: &Format, write: fn(&mut Writer) -> Result<()>) -> Result<Value> {
    Ok(serde_json::from_slice(&Writer::whole(format, "m", write)?)?)
}

fn is_closed(format: &Format, events: &[Event]) -> bool {
    let mut reader = ReplyReader::new(format).unwrap();
    events.iter().for_each(|event| reader.event(event, |_| Ok(())).unwrap());
    reader.finish(|_| Ok(())).is_ok()
}

fn everything(out: &mut Writer) -> Result<()> {
    out.reasoning("Hm.")?;
    out.text("Hi ")?;
    out.text("")?;
    out.text("there")?;
    out.tool_call("c1", "f")?;
    out.arguments("{\"a\":")?;
    out.arguments("1}")?;
    out.tool_call("c2", "g")?;
    out.usage(Usage::new(10, 5).with_cached(4).with_reasoning(2));
    Ok(())
}

#[test]
fn only_a_handler_that_succeeds_closes_the_stream() {
    for format in &FORMATS {
        assert!(is_closed(format, &stream(format, everything).0));
        assert!(is_closed(format, &stream(format, |_| Ok(())).0));
        let (events, outcome) = stream(format, |out| out.text("a").and(Err(Error::internal("x"))));
        assert!(outcome.is_err() && !events.is_empty() && !is_closed(format, &events));
    }
}

#[test]
fn nothing_is_sent_before_the_first_content() {
    for format in &FORMATS {
        let (events, _) = stream(format, |out| {
            out.usage(Usage::new(1, 0));
            out.text("").and(Err(Error::internal("x")))
        });
        assert_eq!(events, []);
    }
}

#[test]
fn a_whole_reply_has_everything() {
    let chat = whole(&ChatCompletions, everything).unwrap();
    let message = &chat["choices"][0]["message"];
    assert_eq!(
        (&message["content"], &message["reasoning_content"]),
        (&json!("Hi there"), &json!("Hm."))
    );
    assert_eq!(message["tool_calls"][1]["function"], json!({"name": "g", "arguments": "{}"}));
    assert_eq!(chat["choices"][0]["finish_reason"], "tool_calls");

    let anthropic = whole(&Anthropic, everything).unwrap();
    assert_eq!(anthropic["content"][2]["input"], json!({"a": 1}));
    assert_eq!(anthropic["usage"]["input_tokens"], 6);

    let gemini = whole(&Gemini, everything).unwrap();
    let parts = &gemini["candidates"][0]["content"]["parts"];
    assert_eq!(parts[0], json!({"text": "Hm.", "thought": true}));
    assert_eq!(parts[2]["functionCall"], json!({"id": "c1", "name": "f", "args": {"a": 1}}));
    let carried = Signature::gemini(parts[2]["thoughtSignature"].as_str().unwrap()).unpack();
    assert_eq!(carried[0].signed_text.as_deref(), Some("Hm."));
    assert_eq!(gemini["usageMetadata"]["candidatesTokenCount"], 3);

    let response = whole(&Responses, everything).unwrap();
    assert_eq!(response["output"][1]["content"][0]["text"], "Hi there");
    assert_eq!(response["usage"]["total_tokens"], 15);
}

#[test]
fn responses_events_are_numbered_in_order() {
    let events = stream(&Responses, everything).0;
    assert_eq!(events.len(), 25);
    for (number, event) in events.iter().enumerate() {
        assert_eq!(event.json::<Value>().unwrap()["sequence_number"], number);
    }
}

#[test]
fn broken_arguments_fail_unless_the_limit_cut_them() {
    fn cut(out: &mut Writer) -> Result<()> {
        out.tool_call("c", "f")?;
        out.arguments("{\"a\":")
    }
    for format in [Anthropic, Gemini] {
        assert_eq!(whole(&format, cut).unwrap_err().client_status(), 502);
        let limited =
            whole(&format, |out| cut(out).map(|()| out.finish_reason(FinishReason::Length)));
        let limited = limited.unwrap().to_string().to_lowercase();
        assert!(limited.contains("max_tokens") && !limited.contains("\"f\""), "{limited}");
    }
}

#[test]
fn mistakes_are_named() {
    let error = whole(&Gemini, |out| out.arguments("{}")).unwrap_err();
    assert!(error.to_string().contains("must directly follow `tool_call`"));
    let error = whole(&Format::from("audio"), everything).unwrap_err();
    assert!(error.to_string().contains("cannot write the format `audio`"));
}

#[test]
fn calls_that_take_turns_go_out_one_after_the_other() {
    let (events, outcome) = stream(&Anthropic, |out| {
        out.tool_call("a", "f")?;
        out.tool_call("b", "g")?;
        out.arguments_for("b", r#"{"y":"#)?;
        out.arguments_for("a", r#"{"x":"}\""#)?;
        out.text("Done.")?;
        out.arguments_for("a", r#""}"#)?;
        out.arguments_for("b", "2}")
    });
    outcome.unwrap();
    let indexes =
        events.iter().filter_map(|event| event.json::<Value>().unwrap()["index"].as_u64());
    assert_eq!(indexes.collect::<Vec<_>>(), [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2]);
    let read = heard_from(&Anthropic, &events).unwrap();
    assert_eq!(read.calls(), [("f", r#"{"x":"}\""}"#), ("g", r#"{"y":2}"#)]);
}

#[test]
fn a_keep_alive_begins_the_stream_and_adds_nothing() {
    for format in &FORMATS {
        assert_eq!(
            stream(format, |out| out.event(ReplyEvent::KeepAlive).and(Err(Error::internal("x")))).0,
            []
        );
        assert_ne!(stream(format, |out| out.keep_alive().and(Err(Error::internal("x")))).0, []);
        let events = stream(format, |out| out.text("a").and(out.keep_alive()).and(out.text("b"))).0;
        assert_eq!(heard_from(format, &events).unwrap().text, "ab");
    }
}

#[test]
fn a_refusal_and_an_image_reach_every_client() {
    for format in &FORMATS {
        let read = heard_from(format, &stream(format, |out| out.refusal("No.")).0).unwrap();
        match format {
            Anthropic | Gemini => {
                assert_eq!((&*read.text, read.reason), ("No.", Some(ContentFilter)))
            }
            _ => assert_eq!(read.refusal, "No."),
        }
        let read =
            heard_from(format, &stream(format, |out| out.image("image/png", "AAAA")).0).unwrap();
        match format {
            Anthropic => assert_eq!(read.text, "![image](data:image/png;base64,AAAA)"),
            _ => assert_eq!(read.images, ["image/png AAAA"]),
        }
    }
}

#[test]
fn a_late_signature_does_not_split_the_answer() {
    let signed = whole(&Anthropic, |out| {
        out.text("a")?;
        out.signature(Signature::gemini("c2ln"))?;
        out.text("b")
    });
    assert_eq!(signed.unwrap()["content"], json!([{"type": "text", "text": "ab"}]));
}
