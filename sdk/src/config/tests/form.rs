#![allow(dead_code, reason = "only the fields' descriptions are read")]

use std::{collections::HashMap, path::PathBuf, time::Duration};

use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use crate::{Config, Secret, config::manifest_fields};

fn form<S: Config>() -> Vec<Value> {
    serde_json::from_value(json!(manifest_fields::<S>())).unwrap()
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
    let expected = "boolean integer number string string string string array object object enum \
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
    let stated = ["40d1h30m", "[429, 503]", "true", "{port: 80}"].map(|d| format!("Default: {d}."));
    assert_eq!(
        column::<Settings>("Description"),
        [&stated[..], &[""; 3].map(String::from)].concat()
    );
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
