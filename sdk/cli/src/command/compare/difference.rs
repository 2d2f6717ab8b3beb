//! Where two runs differ.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::Value;

use super::{manifest, player::Observation};
use crate::manifest::list;

const ID: &str = "<id>";
/// A shorter word that changes from run to run is a choice, such as a credential, and not an id.
const SHORTEST_ID: usize = 8;

#[derive(Serialize)]
pub struct Difference {
    /// The settings or the recording.
    pub with: String,
    pub call: String,
    /// A path into the call's meaning, such as `body.messages.0`.
    pub at: String,
    pub old: Value,
    pub new: Value,
}

#[derive(Default)]
pub struct Comparison {
    pub calls: usize,
    /// Whether either plugin registered.
    pub served: bool,
    pub differences: Vec<Difference>,
    /// Calls whose results say little: each with `OLD` or `NEW`.
    pub used_network: Vec<(&'static str, String)>,
}

pub fn compare([mut old, mut new]: [Vec<Observation>; 2]) -> Comparison {
    // A plugin's thread may make its call to the host a moment after the plugin has answered.
    if host_calls(&old).eq(host_calls(&new)) {
        let meanings = old.iter_mut().chain(&mut new).filter_map(|it| it.meaning.as_object_mut());
        meanings.for_each(|meaning| _ = meaning.remove("host"));
    }
    let mut comparison = Comparison::default();
    let (mut only_one_serves, mut has_shown_effect) = (false, false);
    for (old, mut new) in old.into_iter().zip(new) {
        let serves = [&old, &new].map(|it| it.meaning["serves"].as_bool());
        let is_registration = serves.iter().any(Option::is_some);
        if is_registration {
            comparison.served |= serves.contains(&Some(true));
            (only_one_serves, has_shown_effect) = (serves[0] != serves[1], false);
            manifest::forgive_additions(&old.meaning, &mut new.meaning);
        } else if has_shown_effect {
            // Nearly every call would differ. The first shows what a request then meets.
            continue;
        }
        comparison.calls += 1;
        let sides = [("OLD", &old), ("NEW", &new)].into_iter().filter(|(_, it)| it.used_network);
        comparison.used_network.extend(sides.map(|(side, it)| (side, it.call.clone())));

        let mut found = |at: &str, was: &Value, is: &Value| {
            has_shown_effect = only_one_serves && !is_registration;
            let (with, call, at) = (String::new(), old.call.clone(), at.to_owned());
            comparison.differences.push(Difference {
                with,
                call,
                at,
                old: was.clone(),
                new: is.clone(),
            });
        };
        // These explain whatever else differs. Two crashes count too, since the rest was not compared.
        let cause = ["fatal", "serves", "declared"]
            .into_iter()
            .find(|&key| old.meaning[key] != new.meaning[key] || old.meaning[key].is_string());
        match cause {
            Some(key) => found(key, &old.meaning[key], &new.meaning[key]),
            None => walk("", &old.meaning, &new.meaning, &mut found),
        }
    }
    comparison
}

fn host_calls(run: &[Observation]) -> impl Iterator<Item = &Value> {
    run.iter().flat_map(|it| list(&it.meaning["host"]))
}

fn walk(at: &str, old: &Value, new: &Value, found: &mut impl FnMut(&str, &Value, &Value)) {
    let below = |key: &str| if at.is_empty() { key.to_owned() } else { format!("{at}.{key}") };
    match (old, new) {
        _ if old == new => {}
        (Value::Array(was), Value::Array(is)) if was.len() != is.len() => {
            // After an item that one lacks, all the others are shifted.
            let first = was.iter().zip(is).take_while(|(was, is)| was == is).count();
            found(&below(&first.to_string()), &old[first], &new[first]);
        }
        (Value::Array(was), Value::Array(is)) => {
            for (index, (was, is)) in was.iter().zip(is).enumerate() {
                walk(&below(&index.to_string()), was, is, found);
            }
        }
        _ if at.is_empty() || old.is_object() && new.is_object() => {
            let keys = [old, new].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys());
            for key in keys.collect::<BTreeSet<_>>() {
                walk(&below(key), &old[key], &new[key], found);
            }
        }
        // One makes its ids at random, and the other counts or has a constant.
        (Value::String(was), Value::String(is))
            if is_id_key(at) && (was.contains(ID) || is.contains(ID)) => {}
        _ => found(at, old, new),
    }
}

fn is_id_key(at: &str) -> bool {
    let key = at.rsplit(['.', '_', '-']).next().unwrap_or_default();
    ["id", "state", "nonce"].contains(&key) || key.ends_with("Id") || key.ends_with("ID")
}

/// Blanks each word that a second run of the same library gave otherwise.
pub fn blank_ids(first: &mut [Observation], second: &[Observation]) {
    first.iter_mut().zip(second).for_each(|(it, again)| blank(&mut it.meaning, &again.meaning));
}

fn blank(first: &mut Value, second: &Value) {
    match (first, second) {
        (Value::Object(fields), _) => {
            fields.iter_mut().for_each(|(key, it)| blank(it, &second[key]))
        }
        (Value::Array(items), _) => {
            items.iter_mut().zip(list(second)).for_each(|(it, again)| blank(it, again));
        }
        (Value::String(text), Value::String(again)) if text != again => {
            let is_gap = |it: char| !it.is_alphanumeric() && !"-_".contains(it);
            let [words, others] =
                [&*text, again].map(|it| it.split_inclusive(is_gap).collect::<Vec<_>>());
            let spell = |(piece, other): (&&str, &&str)| {
                let word = piece.trim_end_matches(is_gap);
                let is_id = piece != other && word.len() >= SHORTEST_ID;
                if is_id { piece.replacen(word, ID, 1) } else { (*piece).to_owned() }
            };
            let is_base64 = |it: char| it.is_ascii_alphanumeric() || "+/=".contains(it);
            if text.len() >= SHORTEST_ID && text.len() == again.len() && text.chars().all(is_base64)
            {
                *text = ID.to_owned();
            } else if words.len() == others.len() {
                *text = words.iter().zip(&others).map(spell).collect();
            }
        }
        _ => {}
    }
}
