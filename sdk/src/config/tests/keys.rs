use serde::Deserialize;

use super::{error, load, load_with};
use crate::{
    Config,
    config::{UnknownKeys, decode::decode, tree},
};

#[derive(Deserialize, Config, Default, Debug, PartialEq)]
#[serde(default)]
struct Settings {
    auth_id: String,
    deny: bool,
    reject_keyword: String,
    #[serde(rename = "屏蔽 词", alias = "blocked words")]
    blocked: Vec<String>,
    rules: Vec<Rule>,
}

#[derive(Deserialize, Config, Debug, PartialEq)]
struct Rule {
    auth_id: String,
    enabled: Option<bool>,
}

fn warnings(yaml: &str) -> Vec<String> {
    let tree = tree::parse(yaml.as_bytes()).unwrap();
    let (settings, warnings) = decode::<Settings>(&tree, UnknownKeys::Warn);
    settings.unwrap();
    warnings
}

#[test]
fn case_and_separators_do_not_matter() {
    for key in ["Auth_ID", "auth-id", "authId", "auth id"] {
        let settings: Settings = load(&format!("{key}: a\nrules: [{{{key}: b}}]")).unwrap();
        assert_eq!((&*settings.auth_id, &*settings.rules[0].auth_id), ("a", "b"));
    }
}

#[test]
fn renamed_keys_and_aliases_work() {
    for key in ["屏蔽 词", "blocked words", "Blocked-Words"] {
        assert_eq!(load::<Settings>(&format!("{key}: [a]")).unwrap().blocked, ["a"]);
    }
}

#[test]
fn a_key_given_twice_is_named() {
    for (yaml, key) in [
        ("deny: true\ndeny: false", "deny"),
        ("auth_id:\nAuth-ID: b", "auth_id"),
        ("屏蔽 词: [a]\nblocked words: [b]", "屏蔽 词"),
        ("rules: [{auth_id: a, 'auth_id': b}]", "rules[0].auth_id"),
    ] {
        assert_eq!(error::<Settings>(yaml), format!("`{key}`: is given twice"));
    }
}

#[test]
fn a_merged_key_yields_however_it_is_spelled() {
    let settings: Settings = load("rules: [&a {auth-id: a}, {<<: *a, auth_id: b}]").unwrap();
    assert_eq!(settings.rules[1].auth_id, "b");
}

#[test]
fn a_typo_is_an_error_with_a_suggestion() {
    for (yaml, key, field) in [
        ("denny: true", "denny", "deny"),
        ("dney:", "dney", "deny"),
        ("reject_keywrod: x", "reject_keywrod", "reject_keyword"),
        ("{deny:true}", "deny…", "deny"),
        ("rules: [{auth_id: a, enable: no}]", "rules[0].enable", "enabled"),
    ] {
        let expected = format!("`{key}`: no such key; did you mean `{field}`?");
        assert_eq!(error::<Settings>(yaml), expected);
    }
}

#[test]
fn a_key_like_no_field_is_a_warning() {
    let yaml = "colour: red\ndeny: true\nrules: [{auth_id: a, note: b}]";
    assert!(load::<Settings>(yaml).unwrap().deny);
    let expected =
        ["colour", "rules[0].note"].map(|key| format!("`{key}` is not a setting and is ignored"));
    assert_eq!(warnings(yaml), expected);

    let many = warnings(&(0..100).map(|n| format!("extra{n}: 1\n")).collect::<String>());
    assert_eq!((many.len(), &*many[20]), (21, "80 more keys are ignored"));
}

#[test]
fn in_a_guard_a_key_like_no_field_is_an_error() {
    let error = |yaml| load_with::<Settings>(yaml, UnknownKeys::Refuse).unwrap_err();
    let named = error("keyword: plum");
    assert!(named.contains("`keyword`: no such key") && named.contains("`reject_keyword`"));
    assert!(error("rules: [{auth_id: a, note: b}]").contains("`rules[0].note`: no such key"));
    assert!(error("config: {deny: true}").ends_with("move the settings under it up one level"));
}

#[test]
fn a_key_of_the_users_own_is_ignored_in_silence() {
    let yaml = "x-deny: true\n_deny: true\nx-base: &a {auth_id: a, _why: b}\nrules: [*a]";
    let settings: Settings = load_with(yaml, UnknownKeys::Refuse).unwrap();
    assert_eq!((settings.deny, &*settings.rules[0].auth_id), (false, "a"));
    assert_eq!(warnings(yaml), [""; 0]);
}

#[test]
fn a_field_that_starts_with_x_keeps_its_spellings() {
    #[derive(Deserialize, Config)]
    struct Header {
        x_api_key: String,
    }
    assert_eq!(load::<Header>("X-Api-Key: a").unwrap().x_api_key, "a");
}

#[test]
fn the_hosts_keys_are_its_own_at_the_top_only() {
    let yaml = "enabled: true\npriority: 1\nstore: {id: a}\nrules: [{auth_id: a, enabled: off}]";
    assert_eq!(load::<Settings>(yaml).unwrap().rules[0].enabled, Some(false));
    assert_eq!(warnings(yaml), [""; 0]);
}

#[test]
fn a_required_key_is_named() {
    for yaml in ["rules: [{}]", "rules: [{auth_id: ~}]"] {
        assert_eq!(error::<Settings>(yaml), "`rules[0].auth_id`: is required");
    }
}

#[test]
fn deny_unknown_fields_turns_the_warning_into_an_error() {
    #[derive(Deserialize, Config)]
    #[serde(deny_unknown_fields)]
    struct Strict {
        url: String,
    }
    assert_eq!(load::<Strict>("enabled: true\nurl: a").unwrap().url, "a");
    assert_eq!(
        error::<Strict>("url: a\ncolour: b"),
        "`colour`: no such key; expected one of `url`"
    );
}
