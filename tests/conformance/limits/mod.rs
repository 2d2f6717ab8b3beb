//! Embedded limits.

mod either_store;

use std::{fs, path::PathBuf, time::Duration};

use cliproxy_sdk::testing::Harness;
use either_store::*;

fn journal(host: &Harness) -> PathBuf {
    host.folder().join("data/limits/journal")
}

fn replace_journal(host: &Harness, content: &[u8]) {
    fs::create_dir_all(journal(host).parent().unwrap()).unwrap();
    fs::write(journal(host), content).unwrap();
}

const STORED: &[u8] = include_bytes!("../../stored/limits-1.journal");

#[test]
fn counters() {
    counters_keep_to_their_key_and_window("");
}

#[test]
fn crowds() {
    many_at_once_get_exactly_the_limit("");
}

#[test]
fn slots() {
    a_slot_lasts_as_long_as_its_request("");
}

#[test]
fn a_slot_ends_with_its_proxy_or_after_half_an_hour() {
    let host = start("");
    assert!(admits(&host, &order("hold", "day", "a", 1)));
    let host = host.restart().unwrap();
    assert!(admits(&host, &order("hold", "day", "a", 1)));
    host.advance(Duration::from_secs(29 * 60));
    assert_eq!(figures(&host, "day", "a"), "0 1");
    host.advance(Duration::from_secs(2 * 60));
    assert_eq!(figures(&host, "day", "a"), "0 0");
}

#[test]
fn keys_that_have_gone_take_no_room() {
    let host = start("");
    host.advance(Duration::from_secs(3600));
    admits(&host, &order("add", "day", "stays", 5));
    for number in 0..3000 {
        admits(&host, &order("add", "minute", &format!("{number:02000}"), 1));
        host.advance(Duration::from_secs(1));
        assert!(fs::metadata(journal(&host)).unwrap().len() < 1_300_000);
    }
    assert_eq!(figures(&host.restart().unwrap(), "day", "stays"), "5 0");
}

#[test]
fn restarts_do_not_put_off_the_rewrite() {
    let mut host = start("");
    for number in 0..30 {
        admits(&host, &order("add", "minute", &format!("{number:060000}"), 1));
        host.advance(Duration::from_secs(60));
        host = host.restart().unwrap();
    }
    assert!(fs::metadata(journal(&host)).unwrap().len() < 1_300_000);
}

#[test]
fn the_first_format_opens_also_when_copied_in_and_cut_off() {
    let host = start("");
    admits(&host, &order("add", "day", "a", 1));
    replace_journal(&host, &[STORED, br#"{"count":{"name":"2030-01-31/a","to"#].concat());
    admits(&host, &order("add", "day", "a", 2));
    assert!(host.logged("cut off or damaged"));

    let host = host.restart().unwrap();
    assert_eq!([figures(&host, "day", "a"), figures(&host, "month", "a")], ["27 0", "40 0"]);
}

#[test]
fn a_newer_format_is_left_alone() {
    let (host, newer) = (start(""), b"{\"version\":2,\"id\":\"0\"}\nanything\n");
    replace_journal(&host, newer);
    assert!(host.intercept_before(&order("add", "day", "a", 1)).error().is_some());
    assert!(host.logged("limits/journal: it has version 2"), "{:?}", host.logs());
    assert_eq!(fs::read(journal(&host)).unwrap(), newer);
}

#[test]
fn an_old_host_is_named_only_when_a_slot_is_wanted() {
    let host = Harness::plugin::<Obedient>().schema(1).start().unwrap();
    assert!(admits(&host, &order("take", "day", "a", 1)));
    assert!(!host.logged("hold"), "{:?}", host.logs());
    host.intercept_before(&order("hold", "day", "a", 1));
    assert!(host.logged("`Limits::hold` needs CLIProxyAPI v7.2.103"), "{:?}", host.logs());
}
