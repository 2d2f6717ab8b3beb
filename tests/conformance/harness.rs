//! The harness against the recordings: playing v7.2.140, it sends the fields that v7.2.140 sent.

mod serve;

use std::{collections::BTreeSet, sync::Mutex};

use cliproxy_abi::method;
use cliproxy_sdk::{Extension, Extensions, extension, prelude::*, testing::*};
use cliproxy_tests::frame;

const FLAGS: &str = "model_provider auth_provider frontend_auth_provider scheduler model_router \
    executor request_translator request_normalizer request_interceptor request_lifecycle_plugin \
    response_translator response_before_translator response_after_translator response_interceptor \
    response_stream_interceptor usage_plugin command_line_plugin management_api";

static SEEN: Mutex<Vec<(&str, Value)>> = Mutex::new(Vec::new());

#[plugin(export = false)]
#[extension]
struct Spy;

impl Extension for Spy {
    fn extend(extensions: &mut Extensions<Self>) {
        FLAGS.split(' ').for_each(|flag| extensions.flag(flag, true));
        extensions.flag("executor_input_formats", ["openai"]);
        extensions.flag("executor_output_formats", ["openai"]);
        for name in method::ALL.iter().filter(|name| !name.starts_with("plugin.")) {
            extensions.method(name, |_, _, request: Value| {
                SEEN.lock().unwrap().push((name, request));
                Ok(json!({
                    "identifier": "test", "routes": [{"Path": "a"}], "Flags": [{"Name": "run"}],
                    "chunks": [{"Payload": "eA=="}],
                }))
            });
        }
    }
}

/// The path of every field, but for the keys of maps.
fn fields(prefix: &str, value: &Value) -> BTreeSet<String> {
    let structs = ["Options", "Candidates", "Host", "Detail", "Failure"];
    let object = value.get(0).unwrap_or(value).as_object().unwrap();
    let paths = object.iter().flat_map(|(key, value)| match structs.contains(&&**key) {
        true => fields(&format!("{prefix}{key}."), value),
        false => [format!("{prefix}{key}")].into(),
    });
    paths.collect()
}

#[test]
fn each_request_has_the_fields_of_its_recording() {
    let host = Harness::plugin::<Spy>().schema(3).start().unwrap();
    let (request, file) = (TestRequest::chat("hi").candidates(["a"]), "a.json".into());
    let outcomes = [
        host.execute(&request),
        host.execute(&request.clone().stream()),
        host.count_tokens(&request),
        host.intercept_before(&request),
        host.intercept_after(&request),
        host.intercept_response(&request, "{}"),
        host.intercept_chunks(&request, ["{}"]),
        host.translate_request(&request),
        host.normalize_request(&request),
        host.translate_response(&request, "{}"),
        host.normalize_before(&request, "{}"),
        host.normalize_after(&request, "{}"),
        host.manage(&TestRequest::get("/a")),
    ];
    assert!(outcomes.iter().all(|outcome| outcome.error().is_none()), "{outcomes:?}");
    host.route(&request);
    host.authenticate(&request);
    host.pick(&request).unwrap();
    host.complete(&request, "succeeded").unwrap();
    host.usage(&request).unwrap();
    host.models().unwrap();
    host.models_for(&file).unwrap();
    host.parse_credential(&file).unwrap();
    host.poll_login(&host.start_login().unwrap()).unwrap();
    host.refresh(&file).unwrap();
    host.command(["-run"]).unwrap();

    let seen = SEEN.lock().unwrap();
    assert!(seen.len() >= 28, "{seen:?}");
    for (method, sent) in seen.iter() {
        let recorded = serde_json::from_slice(&frame(&format!("{method}.json"))).unwrap();
        assert_eq!(fields("", sent), fields("", &recorded), "{method}");
    }
}
