//! Carries over the fields that a newer version of the plugin stored and this one does not know,
//! so that a rollback erases nothing.

use std::collections::{BTreeMap, HashMap, VecDeque};

use serde_json::{Value, value::RawValue};

use super::{State, format};
use crate::error::Result;

#[derive(Default)]
pub(super) enum Unknown {
    #[default]
    None,
    /// The file as it was read. The writer examines it, so that no caller waits for that.
    Unexamined(String),
    /// The file, and the part of it that this version knows.
    Some { stored: String, known: String },
}

impl Unknown {
    /// The file to write for the encoded value `new`.
    pub fn carry_over<T: State>(&mut self, new: String) -> Result<String> {
        if let Self::Unexamined(stored) = self {
            *self = Self::examine::<T>(std::mem::take(stored))?;
        }
        let Self::Some { stored, known } = self else { return Ok(new) };
        let merged = merge(stored, known, &new);
        (*stored, *known) = (merged.clone(), new);
        Ok(merged)
    }

    fn examine<T: State>(stored: String) -> Result<Self> {
        let read_back = |json: &str| format::encode(&format::decode::<T>(json)?.0);
        let known = read_back(&stored)?;
        let merged = merge(&stored, &known, &known);
        // A field that is read but not written, such as an alias, is not unknown: it has an effect.
        let are_unknown = merged != known
            && read_back(&merged).is_ok_and(|again| unordered(&again) == unordered(&known));
        Ok(if are_unknown { Self::Some { stored, known } } else { Self::None })
    }
}

/// Hash sets come out in another order each time.
fn unordered(json: &str) -> Option<Value> {
    fn sort(value: &mut Value) {
        match value {
            Value::Object(members) => members.values_mut().for_each(sort),
            Value::Array(items) => {
                items.iter_mut().for_each(sort);
                items.sort_by_cached_key(Value::to_string);
            }
            _ => {}
        }
    }
    let mut value = serde_json::from_str(json).ok()?;
    sort(&mut value);
    Some(value)
}

/// Adds to `new` the members that `stored` has and `known` lacks, where their parent still exists.
fn merge(stored: &str, known: &str, new: &str) -> String {
    let mut additions = BTreeMap::new();
    find(stored.trim(), known, new, &mut additions);
    let (mut merged, mut done) = (String::with_capacity(stored.len()), 0);
    for (address, members) in additions {
        let at = address - new.as_ptr().addr();
        merged.extend([&new[done..at], &members]);
        done = at;
    }
    merged + &new[done..]
}

/// Each addition is filed under the address of the closing brace in `new` that it goes before.
fn find(stored: &str, known: &str, new: &str, additions: &mut BTreeMap<usize, String>) {
    if stored == known {
        return;
    }
    if let (Some(stored), Some(known), Some(now)) = (members(stored), members(known), members(new))
    {
        let mut is_first = now.is_empty();
        for (key, value) in stored {
            match (known.get(&key), now.get(&key)) {
                (Some(known), Some(now)) => find(value.get(), known.get(), now.get(), additions),
                (None, None) => {
                    let comma = if std::mem::take(&mut is_first) { "" } else { "," };
                    *additions.entry(new.as_ptr().addr() + new.len() - 1).or_default() +=
                        &format!("{comma}{}:{value}", Value::from(key));
                }
                _ => {}
            }
        }
    } else if let (Some(stored), Some(known), Some(now)) = (items(stored), items(known), items(new))
        && stored.len() == known.len()
    {
        for (item, origin) in now.iter().zip(origins(&known, &now)) {
            if let Some(origin) = origin {
                find(stored[origin], known[origin], item, additions);
            }
        }
    }
}

/// Where each item of a list was before. One that is unchanged is found wherever it has moved. One
/// that has changed is taken for the item that stood in its place, unless any item has moved.
fn origins(before: &[&str], now: &[&str]) -> Vec<Option<usize>> {
    let stayed = |at: usize| before.get(at) == now.get(at);
    let mut left = HashMap::<_, VecDeque<_>>::new();
    for (at, item) in before.iter().enumerate().filter(|(at, _)| !stayed(*at)) {
        left.entry(item).or_default().push_back(at);
    }
    let origin = |(at, item)| if stayed(at) { Some(at) } else { left.get_mut(item)?.pop_front() };
    let found: Vec<_> = now.iter().enumerate().map(origin).collect();
    let moved = found.iter().enumerate().any(|(at, origin)| origin.is_some_and(|from| from != at));
    if moved || now.len() < before.len() {
        return found;
    }
    (0..now.len()).map(|at| (at < before.len()).then_some(at)).collect()
}

fn members(json: &str) -> Option<BTreeMap<String, &RawValue>> {
    serde_json::from_str(json).ok()
}

fn items(json: &str) -> Option<Vec<&str>> {
    Some(
        serde_json::from_str::<Vec<&RawValue>>(json).ok()?.into_iter().map(RawValue::get).collect(),
    )
}

#[cfg(test)]
mod tests {
    use super::merge;

    #[test]
    fn unknown_members_stay_with_their_parent() {
        let stored = r#"{"a":{"n":1,"x":[1e400]}, "b":{"n":2,"x":2}, "c":{"x":3}, "y\"":4}"#;
        let known = r#"{"a":{"n":1},"b":{"n":2},"c":{}}"#;
        assert_eq!(
            merge(stored, known, r#"{"d":{"n":0},"c":{},"a":{"n":5}}"#),
            r#"{"d":{"n":0},"c":{"x":3},"a":{"n":5,"x":[1e400]},"y\"":4}"#
        );
    }

    #[test]
    fn in_a_list_they_follow_their_item() {
        let (stored, known) = (r#"[{"n":1,"x":1},{"n":2,"x":2}]"#, r#"[{"n":1},{"n":2}]"#);
        for (new, merged) in [
            (r#"[{"n":2},{"n":3}]"#, r#"[{"n":2,"x":2},{"n":3}]"#),
            (r#"[{"n":7},{"n":2},{"n":3}]"#, r#"[{"n":7,"x":1},{"n":2,"x":2},{"n":3}]"#),
            (r#"[{"n":7}]"#, r#"[{"n":7}]"#),
        ] {
            assert_eq!(merge(stored, known, new), merged);
        }
    }
}
