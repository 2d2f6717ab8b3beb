use serde_json::Value;

use super::*;
use crate::protocol::Framer;
use Format::*;

const FORMATS: [Format; 5] = [ChatCompletions, Responses, Codex, Anthropic, Gemini];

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
    let mut framer = Framer::new(format.clone(), None);
    events.iter().for_each(|event| framer.event(event, &mut |_| Ok(())).unwrap());
    framer.finish(&mut |_| Ok(())).is_ok()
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
    assert_eq!(parts[2], json!({"functionCall": {"id": "c1", "name": "f", "args": {"a": 1}}}));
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
