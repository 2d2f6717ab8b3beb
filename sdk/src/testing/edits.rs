//! How v8 hosts patch a request's body.

use serde_json::Value;

use super::Failure;
use super::go::Struct;

/// The limit of Go's `json.Valid`.
const MAX_DEPTH: i64 = 10_000;

/// Applies byte-range edits, or none of them if one is bad or the result is not JSON.
pub(super) fn apply_edits(body: &mut Vec<u8>, edits: &[Value]) -> Result<(), Failure> {
    if edits.is_empty() {
        return Ok(());
    }
    let discarded = |reason| Failure::new(format!("the host discards the edits: {reason}"));
    let mut edits: Vec<_> = edits.iter().collect();
    edits.sort_by_key(|edit| (edit.number("start"), edit.number("end")));
    let (mut edited, mut copied) = (Vec::new(), 0);
    for edit in edits {
        let offset = |key| usize::try_from(edit.number(key)).unwrap_or(usize::MAX);
        let (start, end) = (offset("start"), offset("end"));
        if start < copied || end < start || body.len() < end {
            return Err(discarded("a range overlaps another or is outside the body"));
        }
        edited.extend(&body[copied..start]);
        match edit.bytes("replacement_bytes")? {
            bytes if bytes.is_empty() => edited.extend(edit.text("replacement").as_bytes()),
            bytes => edited.extend(bytes),
        }
        copied = end;
    }
    edited.extend(&body[copied..]);
    serde_json::from_slice::<serde::de::IgnoredAny>(&edited)
        .map_err(|_| discarded("the result is not JSON"))?;
    if depth(&edited) > MAX_DEPTH {
        return Err(discarded("the result is nested too deeply"));
    }
    *body = edited;
    Ok(())
}

/// For valid JSON, where every other piece between plain quotes is outside the strings.
fn depth(json: &[u8]) -> i64 {
    let plain = String::from_utf8_lossy(json).replace(r"\\", "").replace(r#"\""#, "");
    let levels = plain.split('"').step_by(2).flat_map(str::chars).scan(0, |level, character| {
        *level += i64::from("[{".contains(character)) - i64::from("]}".contains(character));
        Some(*level)
    });
    levels.max().unwrap_or(0)
}
