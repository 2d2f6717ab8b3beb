#![allow(dead_code, reason = "only the fields' descriptions are read")]

use std::{collections::HashMap, path::PathBuf, time::Duration};

use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::{error, load};
use crate::{
    Config, Secret,
    config::form::{Complaint, to_json},
};

fn form<S: Config>() -> Vec<Value> {
    serde_json::from_value(to_json(&S::__fields(), None)).unwrap()
}

fn column<S: Config>(name: &str) -> Vec<Value> {
    form::<S>().iter().map(|field| field[name].clone()).collect()
}

#[derive(Deserialize, Config, Default)]
#[serde(rename_all = "kebab-case")]
enum Strategy {
    #[default]
    #[serde(alias = "any")]
    RoundRobin,
    #[serde(rename = "first")]
    FillFirst,
    #[serde(skip)]
    Internal,
}

#[derive(Deserialize, Config)]
enum Action {
    Pass,
    Wait(Duration),
}

#[derive(Deserialize, Config)]
#[serde(try_from = "Vec<String>")]
struct Matcher(std::sync::Mutex<Vec<String>>);

impl From<Vec<String>> for Matcher {
    fn from(words: Vec<String>) -> Self {
        Self(words.into())
    }
}

fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    u64::deserialize(deserializer).map(Duration::from_secs)
}

#[test]
fn a_field_has_a_name_type_choices_and_description() {
    #[derive(Deserialize, Config)]
    struct Settings {
        /// How to pick,
        /// when several fit
        #[serde(default, rename(serialize = "no", deserialize = "选择 方式"), alias = "how")]
        strategy: Strategy,
        #[serde(skip)]
        cache: std::sync::Mutex<()>,
    }
    let expected = json!({
        "Name": "选择 方式",
        "Type": "enum",
        "EnumValues": ["round-robin", "first"],
        "Description": "How to pick, when several fit. Default: round-robin.",
    });
    assert_eq!(form::<Settings>(), [expected]);
}

#[test]
fn types_come_from_deserialize() {
    #[derive(Deserialize, Config)]
    struct Kinds {
        a: Option<bool>,
        b: u16,
        c: f32,
        d: Secret,
        e: Duration,
        f: PathBuf,
        g: std::net::IpAddr,
        h: Matcher,
        i: HashMap<String, u8>,
        j: Action,
        k: Option<Strategy>,
        #[serde(deserialize_with = "seconds")]
        l: Duration,
    }
    let expected = "boolean integer number string string string string array object string enum \
                    integer";
    assert_eq!(column::<Kinds>("Type"), expected.split(' ').collect::<Vec<_>>());
    assert_eq!(column::<Kinds>("Description")[..2], ["", "Required."]);
    assert_eq!(column::<Kinds>("EnumValues")[10], json!(["round-robin", "first"]));
}

#[test]
fn defaults_are_stated_but_never_a_secrets() {
    #[derive(Deserialize, Config)]
    struct Upstream {
        port: u16,
        key: Secret,
    }
    #[derive(Deserialize, Config)]
    #[serde(default)]
    struct Settings {
        wait: Duration,
        statuses: Vec<u16>,
        #[serde(default = "yes")]
        strict: bool,
        upstream: Upstream,
        name: String,
        key: Secret,
        keys: Vec<Option<Secret>>,
    }
    fn yes() -> bool {
        true
    }
    impl Default for Settings {
        fn default() -> Self {
            Self {
                wait: Duration::from_secs(40 * 86_400 + 5400),
                statuses: vec![429, 503],
                strict: false,
                upstream: Upstream { port: 80, key: "canary".into() },
                name: String::new(),
                key: "canary".into(),
                keys: vec![Some("canary".into())],
            }
        }
    }
    let list = "Enter a JSON list, with text in double quotes.";
    let object = "Enter a JSON object, with keys and text in double quotes.";
    assert_eq!(
        column::<Settings>("Description"),
        [
            "Default: 40d1h30m.",
            &format!("{list} Default: [429, 503]."),
            "Default: true.",
            &format!("{object} Default: {{port: 80}}."),
            "",
            "",
            list
        ]
    );
}

#[derive(Deserialize, Debug, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Underived {
    Pass,
    Priority(u8),
    Retry { times: u8, after: Duration },
}

#[derive(Deserialize, Config, Debug)]
struct Panel {
    /// Whether to check the proxy's "key" & <name>
    #[serde(default = "on")]
    check: bool,
    action: Option<Underived>,
    routes: Option<HashMap<String, Vec<u8>>>,
}

fn on() -> bool {
    true
}

#[test]
fn a_switch_that_is_on_by_default_is_a_choice_and_its_text_needs_no_escapes() {
    let expected = json!({
        "Name": "check",
        "Type": "enum",
        "EnumValues": ["true", "false"],
        "Description": "Whether to check the proxy’s “key” ＆ ‹name› Default: true.",
    });
    assert_eq!(form::<Panel>()[0], expected);
    assert!(!load::<Panel>("check: 'false'").unwrap().check);
}

#[test]
fn an_enum_with_data_is_entered_as_text() {
    let field = &form::<Panel>()[1];
    assert_eq!(field["Type"], "string");
    assert_eq!(field["Description"], "One of `pass`, `priority: …`, `retry: …`.");
    let retry = || Underived::Retry { times: 2, after: Duration::from_secs(3) };
    for (typed, expected) in [
        ("pass", Underived::Pass),
        ("priority: 3", Underived::Priority(3)),
        ("Retry: {times: 2, after: 3s}", retry()),
        (r#"{"retry":{"times":2,"after":"3s"}}"#, retry()),
    ] {
        assert_eq!(load::<Panel>(&format!("action: '{typed}'")).unwrap().action, Some(expected));
    }
    assert_eq!(
        error::<Panel>("action: 'priority: canary'"),
        "`action.priority`: expected a whole number"
    );
    assert_eq!(
        error::<Panel>("action: 'a: b: c'"),
        "`action`: expected one of `pass`, `priority`, `retry`"
    );
}

#[test]
fn a_complaint_goes_to_the_field_that_it_names_or_else_to_the_first() {
    let warned = |cause: &str| {
        let complaint = Complaint { cause, consequence: "nothing is served" };
        let form = to_json(&Panel::__fields(), Some(&complaint));
        let descriptions = form.as_array().unwrap().iter().map(|it| it["Description"].as_str());
        let mut warned = descriptions.flatten().enumerate().filter(|(_, it)| it.starts_with('⚠'));
        let (at, text) = warned.next().unwrap();
        assert_eq!(warned.next(), None);
        (at, text.split_inclusive("served.").next().unwrap().to_owned())
    };
    let rejected = |yaml| warned(&format!("invalid settings: {}", error::<Panel>(yaml)));
    let text = "⚠ Not applied: `routes.a[0]`: expected a whole number. For now, nothing is served.";
    assert_eq!(rejected("routes: {a: [canary]}"), (2, text.into()));
    assert_eq!(rejected("actions: pass").0, 0);
    let (at, text) = warned("cannot reach redis://canary@db");
    assert!(at == 0 && !text.contains("canary") && text.contains("log has the cause"), "{text}");
}

#[test]
fn rename_all_agrees_with_serde() {
    macro_rules! agree {
        ($($rule:literal)*) => {$({
            #[derive(Deserialize, Config)]
            #[serde(rename_all = $rule)]
            enum Choice {
                HTTPProxyV2,
            }
            #[derive(Deserialize, Config)]
            #[serde(rename_all = $rule)]
            struct Settings {
                max_retry_2: Choice,
                r#type: Choice,
            }
            let typed = form::<Settings>().into_iter().map(|field| {
                (field["Name"].as_str().unwrap().to_owned(), field["EnumValues"][0].clone())
            });
            serde_json::from_value::<Settings>(Value::Object(typed.collect())).expect($rule);
        })*};
    }
    agree! {
        "lowercase" "UPPERCASE" "PascalCase" "camelCase" "snake_case" "SCREAMING_SNAKE_CASE"
        "kebab-case" "SCREAMING-KEBAB-CASE"
    }
}
