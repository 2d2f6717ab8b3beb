use std::collections::HashMap;

use serde::Deserialize;

use super::{Anything, error};
use crate::{
    Config, Secret,
    config::{UnknownKeys, decode::decode, tree},
};

const CANARY: &str = "sk-canary0123456789";

/// Refuses everything, and quotes it in each way that an author might.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Careless;

impl TryFrom<String> for Careless {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let last = text.rsplit('/').next().unwrap_or_default().to_uppercase();
        Err(format!("a bad pattern: {text}, {text:?}, {last}"))
    }
}

#[derive(Deserialize)]
enum Mode {
    Fast,
}

#[derive(Deserialize, Config)]
struct Settings {
    api_key: Option<Secret>,
    count: Option<u8>,
    letter: Option<char>,
    mode: Option<Mode>,
    wait: Option<std::time::Duration>,
    pattern: Option<Careless>,
    quotas: Option<HashMap<String, u8>>,
}

#[test]
fn no_error_or_warning_quotes_a_value() {
    for yaml in [
        "count: $",
        "letter: $",
        "mode: $",
        "mode: {$: 1}",
        "wait: $",
        "wait: 5$",
        "api_key: [$]",
        "api_key: *$",
        "api_key: !$",
        "api_key: \"$",
        "api_key: $\n  count: [",
        "api_key: $\napi_key: $",
        "{api_key:$}",
        "{other=$: 1, count: x}",
        "$: 1\ncount: x",
        "$",
        "quotas: {$: many}",
        "quotas: {$: 1, $: 2}",
        "pattern: $",
        "pattern: \"\\t$\\n\\\"$\"",
        "pattern: https://example.com/$",
    ] {
        let yaml = yaml.replace('$', CANARY);
        let mut said = error::<Settings>(&yaml);
        if let Ok(tree) = tree::parse(yaml.as_bytes()) {
            for rule in [UnknownKeys::Warn, UnknownKeys::Refuse] {
                let (settings, warnings) = decode::<Settings>(&tree, rule);
                said += &(settings.err().expect("is refused").to_string() + &warnings.concat());
            }
        }
        assert!(!said.to_lowercase().contains("canary"), "{yaml:?} gave {said}");
    }
}

#[test]
fn an_authors_message_survives_without_the_value() {
    let expected = "`pattern`: a bad pattern: [value], \"[value]\", [value]";
    assert_eq!(error::<Settings>("pattern: t"), expected);
    assert_eq!(error::<Settings>("pattern: 密码"), expected);
    let long = format!("pattern: {}", "x".repeat(1000));
    assert_eq!(error::<Settings>(&long), "`pattern`: is refused");
}

#[test]
fn a_syntax_error_gives_the_line() {
    let expected = "not valid YAML at line 2 of the block: unexpected character";
    assert_eq!(error::<Anything>("a: 1\ndata: @secret"), expected);
}
