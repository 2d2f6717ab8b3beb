//! The ported examples through the C ABI: the recordings, and what the stock proxy never calls.

use cliproxy_sdk::testing::*;
use cliproxy_tests::{example, frame, root};

/// The methods of `simple`'s capabilities.
const METHODS: &str = "plugin. model.register model.static model.for_auth auth. frontend_auth. \
    executor. request.translate request.normalize response.translate response.normalize thinking. \
    usage. command_line. management.";

fn load(name: &str) -> Setup {
    Harness::library(example(name).path).id(name).schema(3)
}

fn replay(host: &Harness, file: &str) -> Result<Value, Failure> {
    let methods = cliproxy_abi::method::ALL.iter();
    let method = methods.copied().find(|method| file.starts_with(&format!("{method}."))).unwrap();
    host.replay(method, &frame(file))
}

#[test]
fn simple_answers_every_recording_of_its_capabilities() {
    let host =
        load("simple").on_http("/v1/raw", TestReply::new("raw").status(201)).start().unwrap();
    let files = std::fs::read_dir(root().join("tests/frames")).unwrap();
    let files = files.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let files: Vec<_> = files.filter(|it| METHODS.split(' ').any(|m| it.starts_with(m))).collect();
    assert!(files.len() >= 40, "{files:?}");
    for file in &files {
        match (&**file, replay(&host, file)) {
            // It is from a Messages client, for whom the host would turn a count into nothing.
            ("executor.count_tokens.json", reply) => {
                assert_eq!(reply.unwrap_err().status, Some(501))
            }
            (_, reply) => assert!(reply.is_ok(), "{file}: {reply:?}"),
        }
    }
    let answer = |file| replay(&host, file).unwrap();
    assert_eq!(answer("model.register.json")["Models"][0]["ID"], "plugin-example-model");
    assert!(answer("executor.execute_stream.json")["chunks"].as_array().unwrap().len() > 1);
    let forwarded = answer("executor.http_request.driver.json");
    assert_eq!((&forwarded["StatusCode"], &forwarded["Body"]), (&json!(201), &json!("raw")));
    assert_eq!(host.http_requests()[0].json(), json!({"a": 1}));
    assert_eq!(
        answer("thinking.apply.driver-budget.json")["Body"],
        r#"{"model":"spy-think","plugin_example_thinking":{"budget":2048,"level":"","mode":"budget"}}"#
    );
}

#[test]
fn thinking_applies_the_recorded_budget() {
    let host = load("thinking").start().unwrap();
    assert_eq!(host.identifier("thinking").unwrap(), "example-thinking");
    let reply = replay(&host, "thinking.apply.driver-budget.json").unwrap();
    assert_eq!(reply["Body"], r#"{"model":"spy-think","reasoning":{"max_tokens":2048}}"#);
}

#[test]
fn a_file_that_is_no_plugin_is_refused_with_the_cause() {
    let failure = |path: &str| Harness::library(root().join(path)).start().unwrap_err().message;
    assert!(failure("missing.so").starts_with("cannot read"));
    assert!(failure("Cargo.toml").starts_with("cannot load the library"));
}
