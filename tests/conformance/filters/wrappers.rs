//! Text that the SDK carries inside a signature, for a client of another format.

use base64::prelude::*;
use cliproxy_sdk::protocol::Signature;
use cliproxy_sdk::{Format::*, Writer};

use super::*;

const WRAPPED: &str = "Y2xpcHJveHkx";

/// What is in each wrapper of some JSON.
fn unwrapped(json: &str) -> Vec<Value> {
    let wrappers = json.split('"').filter_map(|string| string.strip_prefix(WRAPPED));
    wrappers.map(|encoded| parse(BASE64_STANDARD.decode(encoded).unwrap())).collect()
}

/// What the client's wrapper holds after the filter, which is the same whole and streamed.
fn carried(format: &Format, reasoning: &str, signature: Option<Signature>) -> Value {
    let write = |out: &mut Writer| {
        out.reasoning(reasoning)?;
        signature.iter().try_for_each(|signature| out.signature(signature.clone()))?;
        out.tool_call("c", "f")?;
        out.arguments("{}")
    };
    let whole = Body::from(Writer::whole(format, "m", write).unwrap());
    let edit = Texts::of_reply(format, &whole).unwrap().rewrite(censor).unwrap();
    let mut found = unwrapped(str::from_utf8(edit.apply(&whole).unwrap().as_ref()).unwrap());

    let mut events = Vec::new();
    let keep = |event: cliproxy_sdk::Event| {
        events.extend(event.json::<Value>());
        Ok(())
    };
    Writer::stream(format, "m", keep, write).unwrap();
    let sent = streamed(&Harness::new::<Censor>(""), format, &events);
    found.extend(unwrapped(&json!(sent).to_string()));
    assert!(found.len() >= 2 && found.iter().all(|it| *it == found[0]), "{found:?}");
    found.remove(0)
}

#[test]
fn signed_reasoning_that_changes_is_left_out() {
    for format in [ChatCompletions, Responses, Gemini] {
        let signed = |text| carried(&format, text, Some(Signature::anthropic("c2ln")));
        assert_eq!(signed("Hm."), json!([["anthropic", "c2ln", "", "Hm."]]));
        assert_eq!(signed("a hunter2"), json!([]));
    }
}

#[test]
fn unsigned_reasoning_and_summaries_are_rewritten() {
    assert_eq!(carried(&Gemini, "a hunter2", None), json!([["chat", "", "", "a \"X\""]]));

    let sealed = WRAPPED.to_owned() + &BASE64_STANDARD.encode(r#""a hunter2""#);
    let request = json!({"input": [{"type": "compaction", "encrypted_content": sealed}]});
    assert_eq!(unwrapped(&in_request(&Responses, &request).to_string()), ["a \"X\""]);
}
