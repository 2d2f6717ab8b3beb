//! Seeded properties of the readers and writers of replies.

#[path = "../../../fuzz/src/replies.rs"]
mod oracle;

use cliproxy_sdk::prelude::*;
use cliproxy_sdk::protocol::{Issuer, Signature};
use cliproxy_tests::Recorded;
use proptest::collection::vec;
use proptest::prelude::{Strategy, any, prop_oneof};
use proptest::sample::{Index, select};

use super::for_any;
use oracle::{FORMATS, collect, written};

#[derive(Clone, Debug)]
enum Step {
    Text(String),
    Reasoning(String),
    /// Calls whose arguments take turns, after a vendor's signature.
    Calls(Option<Signature>, Vec<String>),
}

fn step() -> impl Strategy<Value = Step> {
    let text = || "(\\PC|[\"\\\\{}\n\r]|data: ){0,6}";
    let signatures =
        [Signature::chat, Signature::anthropic, Signature::redacted, Signature::gemini];
    let mut signatures = signatures.map(|issue| Some(issue("c2ln"))).to_vec();
    signatures.extend([None, Some(Signature::responses("rs_1", "c2ln"))]);
    let arguments = text().prop_map(|text| json!({"a": [text]}).to_string());
    prop_oneof![
        text().prop_map(Step::Text),
        text().prop_map(Step::Reasoning),
        (select(signatures), vec(arguments, 1..4)).prop_map(|(it, calls)| Step::Calls(it, calls)),
    ]
}

fn write(steps: &[Step], expected: &mut oracle::Collected, out: &mut Writer) -> Result<()> {
    for step in steps {
        match step {
            Step::Text(text) => out.text(text).map(|()| expected.text += text)?,
            Step::Reasoning(text) => out.reasoning(text).map(|()| expected.reasoning += text)?,
            Step::Calls(signature, calls) => {
                signature.clone().map(|signature| out.signature(signature)).transpose()?;
                expected.signatures.extend(signature.clone());
                let ids: Vec<_> =
                    (expected.calls.len()..).take(calls.len()).map(|n| format!("c{n}")).collect();
                for (id, json) in ids.iter().zip(calls) {
                    out.tool_call(id, id)?;
                    out.arguments(&json[..7])?;
                    expected.calls.push((id.clone(), json.clone()));
                }
                for (id, json) in ids.iter().zip(calls).rev() {
                    out.arguments_for(id, &json[7..])?;
                }
            }
        }
    }
    Ok(())
}

/// Leaves out the reasoning that a signature carries through another format's client.
fn vendors_own(signatures: &[Signature]) -> Vec<(Issuer, &str, &str)> {
    signatures.iter().map(|it| (it.issuer(), it.value(), it.id())).collect()
}

#[test]
fn writing_then_reading_loses_nothing_wherever_the_body_is_cut() {
    let reasons = select(&[FinishReason::Stop, FinishReason::Length, FinishReason::ContentFilter]);
    let strategy = (vec(step(), 0..6), [1..99u64, 0..99, 0..99, 0..99, 0..99], reasons);
    for_any((strategy, select(&FORMATS), any::<bool>(), vec(1..40usize, 0..4)), |case| {
        let ((steps, [input, output, cached, writes, reasoning], reason), format, is_stream, sizes) =
            case;
        // Gemini has no count of cache writes.
        let writes = if format == Format::Gemini { 0 } else { writes };
        let usage = Usage::new(input, output)
            .with_cached(cached)
            .with_cache_writes(writes)
            .with_reasoning(reasoning);
        let mut expected = oracle::Collected { usage: Some(usage), reason, ..Default::default() };
        let body = written(&format, is_stream, |out| {
            out.usage(usage);
            out.finish_reason(reason);
            write(&steps, &mut expected, out)
        });
        let mut read = collect(&format, &body.unwrap(), &sizes).unwrap();
        assert_eq!(vendors_own(&read.signatures), vendors_own(&expected.signatures));
        read.signatures.clone_from(&expected.signatures);
        assert_eq!(read, expected);
    });
}

#[test]
fn a_recorded_reply_reads_the_same_when_cut_damaged_or_converted() {
    let bodies: Vec<Vec<u8>> =
        Recorded::replies().into_iter().map(|reply| reply.body.into()).collect();
    for body in &bodies {
        let readable = FORMATS.iter().filter(|format| collect(format, body, &[]).is_ok());
        assert_eq!(readable.count(), 1, "{}", String::from_utf8_lossy(body));
        oracle::check(body, &[1]);
    }
    for_any((select(bodies), any::<Index>(), 0..40usize, vec(1..300usize, 1..4)), |case| {
        let (mut body, place, lost, sizes) = case;
        let start = place.index(body.len());
        body.drain(start..body.len().min(start + lost));
        oracle::check(&body, &sizes);
    });
}
