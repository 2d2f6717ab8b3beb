//! Seeded property tests. `.ci/fuzz` checks the same properties with coverage to guide it.

#[path = "../../fuzz/src/dispatch.rs"]
mod dispatch;
#[path = "../../fuzz/src/edits.rs"]
mod edits;
mod replies;

use cliproxy_abi::method;
use cliproxy_sdk::testing::{Harness, TestReply};
use cliproxy_sdk::{Extension, Extensions, extension, prelude::*};
use cliproxy_tests::{recordings, rounds};
use proptest::collection::vec;
use proptest::prelude::{Just, Strategy, any, prop_oneof};
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner};

use dispatch::{FORMATS, Plugins};

#[track_caller]
pub fn for_any<S: Strategy>(strategy: S, check: impl Fn(S::Value)) {
    let config = proptest::test_runner::Config {
        cases: rounds(1000, 20_000) as u32,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    };
    let outcome = TestRunner::new(config).run(&strategy, |value| {
        check(value);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

/// Few enough that paths often meet what is there, and that keys come twice.
fn key() -> impl Strategy<Value = String> {
    select(&["a", "b", "0", "1", "-1", "a.b", "\\", "é\"", ""][..]).prop_map(String::from)
}

/// JSON as people and programs write it: any spacing, escapes, and repeated keys.
fn json_text() -> impl Strategy<Value = String> {
    let space = || select(&["", "", " ", "\n\t"][..]);
    let scalars = ["null", "true", "0", "-1.50", "1e2", r#""""#, r#""x,}]\"""#, r#""\u00e9é""#];
    select(scalars.to_vec()).prop_map(String::from).prop_recursive(4, 24, 4, move |inner| {
        let padded = (space(), inner, space()).prop_map(|(a, text, b)| format!("{a}{text}{b}"));
        let member = (space(), key(), any::<bool>(), padded.clone()).prop_map(
            |(space, key, escape, value)| {
                let key = json!(key).to_string();
                format!(
                    "{space}{}{space}:{value}",
                    if escape { key.replace('a', r"\u0061") } else { key }
                )
            },
        );
        prop_oneof![
            (vec(padded, 0..4), space())
                .prop_map(|(items, end)| format!("[{}{end}]", items.join(","))),
            (vec(member, 0..5), space())
                .prop_map(|(all, end)| format!("{{{}{end}}}", all.join(","))),
        ]
    })
}

fn json_value() -> impl Strategy<Value = Value> {
    json_text().prop_map(|text| serde_json::from_str(&text).unwrap())
}

#[test]
fn an_edit_agrees_with_the_same_steps_on_a_value() {
    let step = (vec(key(), 1..4), proptest::option::of(json_value()));
    for_any((json_text(), vec(step, 0..5)), |(text, steps)| edits::check(&text, &steps));
}

#[test]
fn an_edit_leaves_every_other_byte_alone() {
    for_any((json_text(), json_text(), json_text()), |(before, old, after)| {
        let body = |value: &str| format!(r#" {{"x" : {before},"y":[ {value} ] ,"z":{after}}}"#);
        let edited = Edit::new().set("y.0", "new").apply(&Body::from(body(&old)));
        assert_eq!(edited.unwrap(), body(r#""new""#));
    });
}

#[test]
fn any_bytes_to_any_method_get_a_well_formed_reply() {
    let plugins = Plugins::start();
    let bytes = prop_oneof![vec(any::<u8>(), 0..64), json_text().prop_map(String::into_bytes)];
    for_any((select(method::ALL), select(&FORMATS[..]), bytes), |(method, format, bytes)| {
        plugins.check_raw(method, &bytes);
        plugins.check_body(method, format, &bytes);
    });
    plugins.assert_no_panic();
}

#[test]
fn any_damage_to_a_recording_gets_a_well_formed_reply() {
    let plugins = Plugins::start();
    let damage = (any::<Index>(), any::<u8>(), json_value());
    for_any((select(recordings()), damage), |(recording, (place, byte, value))| {
        let mut bytes = recording.bytes.clone();
        *place.get_mut(&mut bytes) = byte;
        plugins.check_raw(recording.method, &bytes);

        let mut request: Value = serde_json::from_slice(&recording.bytes).unwrap();
        let mut fields: Vec<_> = request.as_object_mut().unwrap().values_mut().collect();
        if !fields.is_empty() {
            **place.get_mut(&mut fields) = value;
        }
        plugins.check_raw(recording.method, request.to_string().as_bytes());
    });
    plugins.assert_no_panic();
}

#[extension]
struct Listener;

impl Extension for Listener {
    fn extend(extensions: &mut Extensions<Self>) {
        extensions.flag("usage_plugin", true);
        extensions.method("listen", |_, cx, _: Value| {
            let events = cx.http().get("http://127.0.0.1/events").stream()?.events();
            let pairs = events.map(|event| event.map(|event| json!([event.name(), event.data()])));
            Ok(json!({"events": pairs.collect::<Result<Vec<_>>>()?}))
        });
    }
}

#[test]
fn any_split_of_a_stream_gives_the_same_events() {
    let name = proptest::option::of(select(&["delta", "é"][..]));
    let lines = vec(select(&["{}", "日本語", "a: b", " indented", "[DONE]"][..]), 1..3);
    let noise = prop_oneof![Just(""), Just(": comment"), Just("id: 7"), Just("retry: 5")];
    let event = (name, lines, noise, select(&["\n", "\r\n", "\r"][..]));
    for_any((vec(event, 0..5), vec(any::<Index>(), 0..40)), |(events, cuts)| {
        let mut stream = String::new();
        for (name, lines, noise, end) in &events {
            let fields = name.iter().map(|name| format!("event:{name}"));
            let fields = fields.chain(lines.iter().map(|line| format!("data: {line}")));
            let noise = (!noise.is_empty()).then(|| noise.to_string());
            stream.extend(fields.chain(noise).chain([String::new()]).map(|line| line + end));
        }
        let mut cuts: Vec<_> = cuts.iter().map(|cut| cut.index(stream.len() + 1)).collect();
        cuts.extend([0, stream.len()]);
        cuts.sort();
        let chunks = cuts.windows(2).map(|cut| stream.as_bytes()[cut[0]..cut[1]].to_vec());

        let host = Harness::new::<Listener>("");
        host.on_http("/events", TestReply::chunks(chunks));
        let expected = events.iter().map(|(name, lines, ..)| json!([name, lines.join("\n")]));
        assert_eq!(host.call("listen", json!({})).unwrap()["events"], expected.collect::<Value>());
    });
}
