use std::cell::Cell;

use serde::Deserialize;

use super::{Anything, error};
use crate::{
    Config, Live,
    config::{UnknownKeys::Warn, load},
};

thread_local! {
    static CHECKS: Cell<usize> = const { Cell::new(0) };
}

#[derive(Deserialize, Config)]
struct Bounds {
    min: u8,
    max: u8,
}

#[derive(Deserialize, Config)]
#[serde(try_from = "Bounds")]
struct Span(u8);

impl TryFrom<Bounds> for Span {
    type Error = &'static str;

    fn try_from(bounds: Bounds) -> Result<Self, Self::Error> {
        CHECKS.set(CHECKS.get() + 1);
        bounds.max.checked_sub(bounds.min).map(Self).ok_or("`min` is above `max`")
    }
}

#[test]
fn try_from_checks_the_whole() {
    assert_eq!(super::load::<Span>("{min: 2, max: 5}").unwrap().0, 3);
    assert_eq!(error::<Span>("{min: 5, max: 2}"), "`min` is above `max`");
    assert_eq!(Span::__fields().len(), 2);
}

#[test]
fn the_same_settings_run_no_author_code() {
    let (_, current) = load::<Span>(b"min: 1\nmax: 2\n", None, Warn).unwrap().unwrap();
    for yaml in [
        "# why\nmin:   1 # note\n\nmax: 2",
        "{'max': 2, min: 1}",
        "enabled: true\npriority: 9\nmin: 1\nmax: 2\nstore: {version: 2.0.0}",
    ] {
        assert!(load::<Span>(yaml.as_bytes(), Some(&current), Warn).unwrap().is_none(), "{yaml}");
    }
    assert_eq!(CHECKS.get(), 1);
}

#[test]
fn every_real_change_is_seen() {
    let values =
        ["1", "'1'", "[1]", "[[1]]", "[a, b]", "[b, a]", "[ab]", "{a: b}", "~", "''", "[]"];
    let prints = values.map(|value| {
        load::<Anything>(format!("data: {value}").as_bytes(), None, Warn).unwrap().unwrap().1
    });
    for (index, print) in prints.iter().enumerate() {
        assert!(!prints[..index].contains(print), "{}", values[index]);
    }
}

#[test]
fn a_plugin_without_settings_ignores_the_yaml() {
    let ((), current) = load::<()>(b"[not yaml", None, Warn).unwrap().unwrap();
    assert!(load::<()>(b"a: 1", Some(&current), Warn).unwrap().is_none());
}

#[test]
fn clones_follow_a_reload_and_snapshots_do_not() {
    let live = Live::new(1);
    let (clone, snapshot) = (live.clone(), live.get());
    live.replace(2);
    assert_eq!((*clone.get(), *snapshot), (2, 1));
}
