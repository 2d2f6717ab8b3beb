//! The manual's table of host features is the one that the gates read.

use cliproxy_abi::{feature, schema};

#[test]
fn the_manual_lists_each_feature_as_the_code_has_it() {
    let page = include_str!("../../docs/host-versions.md");
    let table = page.lines().skip_while(|line| !line.starts_with("| Feature |")).skip(2);
    let listed: Vec<String> = table
        .take_while(|line| line.starts_with('|'))
        .map(|row| row.split_inclusive('|').take(4).collect())
        .collect();
    let known: Vec<String> = feature::ALL
        .iter()
        .map(|it| format!("| {} | {} | {} |", it.name, it.release, it.schema))
        .collect();
    assert_eq!(listed, known);
}

#[test]
fn no_gate_waits_for_a_schema_that_the_sdk_does_not_speak() {
    for feature in feature::ALL {
        assert!(schema::first_host(feature.schema).is_some(), "{feature:?}");
    }
}
