//! Each value is tried at the top, in a nested struct, in a list and in a map.

use std::{
    collections::{BTreeMap, HashMap},
    fmt::Debug,
    num::NonZero,
    path::PathBuf,
    time::Duration,
};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::json;

use super::{Anything, error, load};
use crate::{
    Config, Secret,
    config::{UnknownKeys, parse},
};

#[derive(Deserialize)]
struct Holder<T> {
    value: Option<T>,
    list: Option<Vec<T>>,
    map: Option<HashMap<String, T>>,
    nested: Option<Box<Holder<T>>>,
}

impl<T> Holder<T> {
    fn take(self) -> T {
        let listed = self.list.and_then(|mut list| list.pop());
        let mapped = self.map.and_then(|mut map| map.remove("name"));
        self.value.or(listed).or(mapped).unwrap_or_else(|| self.nested.unwrap().take())
    }
}

fn everywhere<T: DeserializeOwned>(typed: &str) -> [(&'static str, Result<T, String>); 4] {
    [
        ("value", format!("value: {typed} # a comment")),
        ("nested.value", format!("nested:\n  value: {typed}")),
        ("list[0]", format!("list:\n  - {typed}")),
        ("nested.map.name", format!("nested: {{map: {{name: {typed} }}}}")),
    ]
    .map(|(key, yaml)| {
        let holder = parse::<Holder<T>>(yaml.as_bytes(), None, UnknownKeys::Refuse)
            .map_err(|error| error.to_string());
        (key, holder.map(|holder| holder.unwrap().0.take()))
    })
}

#[track_caller]
fn reads<T: DeserializeOwned + PartialEq + Debug>(typed: &str, expected: T) {
    for (key, value) in everywhere::<T>(typed) {
        assert_eq!(value.as_ref(), Ok(&expected), "{typed} at {key}");
    }
}

#[track_caller]
fn refuses<T: DeserializeOwned + Debug>(typed: &str, cause: &str) {
    for (key, value) in everywhere::<T>(typed) {
        assert_eq!(value.expect_err(typed), format!("invalid settings: `{key}`: {cause}"));
    }
}

#[test]
fn booleans_have_many_spellings() {
    ["yes", "on", "\"true\"", "True", "Y"].iter().for_each(|typed| reads(typed, true));
    ["Off", "no", "'false'", "FALSE"].iter().for_each(|typed| reads(typed, false));
    for typed in ["ture", "1", "' '", "[]"] {
        refuses::<bool>(typed, "expected true or false");
    }
}

#[test]
fn text_stays_as_typed() {
    for typed in ["123", "1.10", "007", "true", "off", "2027-01-02", "09:30", "1e3", "0x1F", "中文"]
    {
        reads(typed, typed.to_owned());
        reads(typed, PathBuf::from(typed));
        for (_, secret) in everywhere::<Secret>(typed) {
            assert_eq!(secret.unwrap().expose(), typed);
        }
    }
    reads("'null'", "null".to_owned());
    reads("!!str ~", "~".to_owned());
    refuses::<String>("[a]", "expected text");
    refuses::<String>("!abc", "starts with `!`, a YAML tag; put it in quotes");
}

#[test]
fn enum_names_stay_as_typed() {
    #[derive(Deserialize, Debug, PartialEq)]
    #[serde(rename_all = "lowercase")]
    enum Mode {
        Off,
        True,
        #[serde(rename = "1.10")]
        Version,
        #[serde(rename = "007")]
        Agent,
    }
    reads("off", Mode::Off);
    reads("true", Mode::True);
    reads("1.10", Mode::Version);
    reads("007", Mode::Agent);
    refuses::<Mode>("1.1", "expected one of `off`, `true`, `1.10`, `007`");
}

#[derive(Deserialize, Config, Debug, Default, PartialEq)]
#[serde(rename_all = "kebab-case")]
enum Strategy {
    #[default]
    RoundRobin,
    FillFirst,
}

#[test]
fn a_variants_case_and_separators_are_free() {
    for typed in ["Fill-First", "FILL_FIRST", "FillFirst", "' fill first '"] {
        reads(typed, Strategy::FillFirst);
    }

    #[derive(Deserialize, Debug, PartialEq)]
    enum Unit {
        Mb,
        #[serde(rename = "MB")]
        Megabyte,
    }
    reads("Mb", Unit::Mb);
    reads("MB", Unit::Megabyte);
    refuses::<Unit>("mb", "expected one of `Mb`, `MB`");
}

#[test]
fn an_empty_text_is_unset_for_an_enum_or_a_duration_only() {
    #[derive(Deserialize, Config, Debug, Default, PartialEq)]
    #[serde(default)]
    struct Settings {
        optional: Option<Strategy>,
        defaulted: Strategy,
        text: Option<String>,
        by_model: BTreeMap<String, Option<Strategy>>,
        children: Vec<Settings>,
        number: u8,
        wait: Duration,
        limit: Option<Duration>,
    }
    assert_eq!(load("{wait: '', limit: ' '}"), Ok(Settings::default()));
    let yaml =
        "{optional: '', defaulted: ' ', text: '', by_model: {a: ''}, children: [{optional: ''}]}";
    let (text, by_model) = (Some(String::new()), [("a".into(), None)].into());
    let children = vec![Settings::default()];
    assert_eq!(load(yaml), Ok(Settings { text, by_model, children, ..Settings::default() }));
    assert_eq!(
        error::<Settings>("{defaulted: '', number: ''}"),
        "`number`: expected a whole number"
    );

    #[derive(Deserialize, Config)]
    struct Required {
        #[serde(rename = "strategy")]
        _strategy: Strategy,
    }
    assert_eq!(error::<Required>("strategy: ''"), "`strategy`: is required");
}

#[test]
fn a_blank_list_item_is_skipped() {
    reads("[429, '', ~, 503]", vec![429u16, 503]);
    reads("['', fill-first]", vec![Strategy::FillFirst]);
    reads("['', ' ', a]", vec![" ".to_owned(), "a".to_owned()]);
    reads("['', ~]", (String::new(), None::<u8>));
    let [_, _, (_, refused), _] = everywhere::<Vec<u16>>("[~, x]");
    assert!(refused.unwrap_err().contains("`list[0][1]`"));
}

#[test]
fn a_variant_with_data_is_a_map_of_one() {
    #[derive(Deserialize, Debug, PartialEq)]
    #[serde(rename_all = "lowercase")]
    enum Action {
        Wait(Duration),
        Refuse { status: u16 },
    }
    reads("{wait: 2s}", Action::Wait(Duration::from_secs(2)));
    reads("{Refuse: {Status: '429'}}", Action::Refuse { status: 429 });
    let [(_, typo), ..] = everywhere::<Action>("{refuse: {statsu: 1}}");
    assert!(
        typo.unwrap_err().ends_with("`value.refuse.statsu`: no such key; did you mean `status`?")
    );
}

#[test]
fn integers_are_whole_and_in_range() {
    let same = [("5.0", 5), ("1_000", 1000), ("\"5\"", 5), ("1e3", 1000), ("-0x1E", -30)];
    for (typed, number) in same.into_iter().chain([("0640", 0o640), ("08", 8), ("0", 0)]) {
        reads::<i64>(typed, number);
    }
    reads("18446744073709551615.0", u64::MAX);
    for typed in ["5.7", "5x", "5.0000000000000000001", "--5", "0x-5", ".", "' '", ".inf", "true"] {
        refuses::<i64>(typed, "expected a whole number");
    }
    refuses::<u8>("256", "expected a whole number from 0 to 255");
    refuses::<u8>("-1", "expected a whole number from 0 to 255");
    refuses::<NonZero<u8>>("0", "expected a nonzero u8");
}

#[test]
fn numbers_are_never_nan() {
    reads("'0.5'", 0.5);
    reads("1_000", 1000.0f32);
    reads(".inf", f64::INFINITY);
    for typed in [".nan", "nan", "-nan", "1e999", "0.5x"] {
        refuses::<f64>(typed, "expected a number");
    }
}

#[test]
fn list_items_and_map_keys_go_by_their_type() {
    reads(r#"["429", "503"]"#, vec![429u16, 503]);
    reads("{429: 1m}", BTreeMap::from([(429u16, Duration::from_secs(60))]));
    reads("{007: a, null: b}", BTreeMap::from([("007".to_owned(), 'a'), ("null".to_owned(), 'b')]));
    refuses::<Vec<u16>>("429", "expected a list, written in square brackets");
    refuses::<(u8, u8)>("[1, 2, 3]", "expected a list of 2");
}

#[test]
fn durations_need_a_unit() {
    for (seconds, spellings) in [
        (0, &["0", "0s", "0.0"][..]),
        (90, &["90s", "90 seconds", "1min 30sec", "30s1m", "1.5m", "90000ms", "90\u{a0}s"]),
        (5400, &["1h30m", "1.5h", "1 hour 30 minutes", "1h30m0s", ".5h60m"]),
        (129_600, &["1.5d", "1d12h", "1 day 12 hrs"]),
        (604_800, &["7d", "1w", "1 week"]),
        (2_630_016, &["1month"]),
        (31_557_600, &["1y", "365.25 days"]),
    ] {
        spellings.iter().for_each(|typed| reads(typed, Duration::from_secs(seconds)));
    }
    reads("250ms", Duration::from_millis(250));
    reads("1µs 1us 1ns", Duration::from_nanos(2001));
    refuses::<Duration>("999999d", "is longer than 1000 years");
    refuses::<Duration>("30", "needs a unit: ms, s, m, h or d");
    let too_long = "18446744073709551615s 1000ms";
    let unclear = ["5M", "1h30", "1 30m", "'1,500ms'", "1:30", "1.2.3s", ".s", "5s ago"];
    for typed in ["soon", "h", "-5s", "[1, 2]", too_long].into_iter().chain(unclear) {
        refuses::<Duration>(typed, "expected a duration: numbers with the units ms, s, m, h or d");
    }
}

#[test]
fn no_value_means_the_default() {
    #[derive(Deserialize, Config, Debug, PartialEq)]
    #[serde(default)]
    struct Settings {
        retries: u8,
        name: String,
        wait: Option<Duration>,
        children: Vec<Settings>,
    }
    impl Default for Settings {
        fn default() -> Self {
            Self { retries: 3, name: "main".into(), wait: Some(Duration::MAX), children: vec![] }
        }
    }
    assert_eq!(load(""), Ok(Settings::default()));
    for typed in ["", "~", "null"] {
        let yaml = format!("retries: {typed}\nname: {typed}\nwait: {typed}\nchildren: {typed}");
        assert_eq!(load(&yaml), Ok(Settings::default()));
        let nested: Settings = load(&format!("children:\n- retries: {typed}")).unwrap();
        assert_eq!(nested.children, [Settings::default()]);
    }
}

#[test]
fn untyped_data_goes_by_yaml() {
    let settings: Anything = load("data: [1, -1, '1', 1.0, true, off, ~, {a: b}]").unwrap();
    assert_eq!(settings.data, Some(json!([1, -1, "1", 1.0, true, "off", null, {"a": "b"}])));
}

#[test]
fn anchors_inside_the_block_are_merged() {
    let yaml = "data:\n- &a {x: 1, y: 1}\n- &b {y: 2, z: 2}\n- {x: 3, !!merge <<: [*a, *b]}\n- *b";
    let data = load::<Anything>(yaml).unwrap().data.unwrap();
    assert_eq!((&data[2], &data[3]), (&json!({"x": 3, "y": 1, "z": 2}), &data[1]));
    assert_eq!(error::<Anything>("data: {<<: 5}"), "`data.<<`: expected a map or a list of maps");
}

#[test]
fn an_anchor_outside_the_block_is_explained() {
    let cause = "an alias to an anchor outside this plugin's block, which the host cannot pass on; \
                 write the value here";
    refuses::<String>("*shared", cause);
    assert_eq!(error::<Anything>("<<: *shared"), format!("`<<`: {cause}"));
    assert!(load::<Anything>("priority: *shared\nstore: {a: *shared}").is_ok());
}
