//! An edit must agree with the same steps on a `Value`. The property tests and the fuzzer share it.

use cliproxy_sdk::{Body, Edit};
use serde_json::{Value, json};

/// Sets the value at a path, or with `None` removes it.
pub type Step = (Vec<String>, Option<Value>);

pub fn check(text: &str, steps: &[Step]) {
    let body = Body::from(text.to_owned());
    let edit = steps.iter().fold(Edit::new(), |edit, (path, value)| match value {
        Some(value) => edit.set(spell(path), value),
        None => edit.remove(spell(path)),
    });
    let edited = edit.apply(&body);
    let Ok(original) = serde_json::from_str::<Value>(text) else {
        // Skipping is laxer than parsing, on numbers, surrogates and depth.
        let is_json = serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
        assert!(is_json || steps.is_empty() || edited.is_err(), "edited what is not JSON");
        return;
    };
    if steps.iter().any(|(path, _)| path.len() > 50) {
        return;
    }

    // A `Value` keeps one of two equal keys, so it has fewer members than the text.
    let repeats_a_key = members(text) > members(&original.to_string());
    let is_ambiguous =
        |error: &cliproxy_sdk::Error| repeats_a_key && error.to_string().ends_with("twice");
    for (path, _) in steps {
        let expected = find(&mut original.clone(), path).cloned().filter(|value| !value.is_null());
        match body.get::<Value>(&spell(path)) {
            Err(error) if is_ambiguous(&error) => {}
            found => assert_eq!(found.unwrap(), expected, "get {path:?}"),
        }
    }
    if edited.as_ref().is_err_and(is_ambiguous) {
        return;
    }
    let mut expected = original.clone();
    let applies = steps.iter().all(|(path, value)| match value {
        Some(value) => set(&mut expected, path, value).is_some(),
        None => {
            remove(&mut expected, path);
            true
        }
    });
    assert_eq!(edited.is_ok(), applies, "{edited:?}");
    let Ok(edited) = edited else { return };
    // Both go through text, which can round a float and has a limit on depth.
    if let Ok(reread) = serde_json::from_str::<Value>(&expected.to_string()) {
        assert!(
            same(&serde_json::from_slice(&edited).unwrap(), &reread),
            "{edited:?} != {expected}"
        );
    }
    if expected == original && steps.iter().all(|(_, value)| value.is_none()) {
        assert_eq!(edited, text, "removing nothing changed some bytes");
    }
}

fn members(json: &str) -> usize {
    let unescaped = json.replace(r"\\", "").replace(r#"\""#, "");
    unescaped.split('"').step_by(2).map(|outside| outside.matches(':').count()).sum()
}

fn same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) if left.is_f64() && right.is_f64() => {
            let (left, right) = (left.as_f64().unwrap(), right.as_f64().unwrap());
            (left - right).abs() <= left.abs() * 1e-14 + f64::MIN_POSITIVE
        }
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(a, b)| same(a, b))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len()
                && left.iter().all(|(key, a)| right.get(key).is_some_and(|b| same(a, b)))
        }
        _ => left == right,
    }
}

fn spell(path: &[String]) -> String {
    let escaped = path.iter().map(|step| step.replace('\\', r"\\").replace('.', r"\."));
    escaped.collect::<Vec<_>>().join(".")
}

fn find<'a>(value: &'a mut Value, path: &[String]) -> Option<&'a mut Value> {
    path.iter().try_fold(value, |value, step| match value {
        Value::Array(items) => items.get_mut(step.parse::<usize>().ok()?),
        other => other.get_mut(step),
    })
}

fn set(mut place: &mut Value, path: &[String], value: &Value) -> Option<()> {
    for step in path {
        if place.is_null() {
            *place = if step == "-1" { json!([]) } else { json!({}) };
        }
        place = match place {
            Value::Object(members) => members.entry(step).or_insert(Value::Null),
            Value::Array(items) => {
                let index = if step == "-1" { items.len() } else { step.parse().ok()? };
                if index == items.len() {
                    items.push(Value::Null);
                }
                items.get_mut(index)?
            }
            _ => return None,
        };
    }
    *place = value.clone();
    Some(())
}

fn remove(value: &mut Value, path: &[String]) {
    let (last, parents) = path.split_last().unwrap();
    match (find(value, parents), last.parse::<usize>()) {
        (Some(Value::Object(members)), _) => drop(members.remove(last)),
        (Some(Value::Array(items)), Ok(index)) if index < items.len() => drop(items.remove(index)),
        _ => {}
    }
}
