//! The expiry that another program has written to a credential's file.
//!
//! The host refreshes every 30 s for as long as one is near or past, so a refresh must move it.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::Value;

use super::Content;
use crate::wire::time;

/// Those that the host reads.
const FIELDS: [&str; 6] = ["expired", "expire", "expires_at", "expiresAt", "expiry", "expires"];
/// The host takes a larger Unix time for milliseconds.
const MOST_SECONDS: f64 = 1e12;

/// Each expiry of `content` as the time `to`, in the form that it had.
pub(super) fn moved(content: &Content, to: SystemTime) -> impl Iterator<Item = (String, Value)> {
    let seconds = to.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let unix = move |old: f64| {
        (old > 0.0).then(|| seconds.saturating_mul(if old > MOST_SECONDS { 1000 } else { 1 }))
    };
    FIELDS.into_iter().filter_map(move |field| {
        let new = match content.get(field)? {
            Value::String(old) if old.trim().is_empty() => return None,
            Value::String(old) => match old.trim().parse::<i64>() {
                Ok(old) => unix(old as f64)?.to_string().into(),
                Err(_) => time::format(to).ok()?.into(),
            },
            old => unix(old.as_f64()?)?.into(),
        };
        Some((field.into(), new))
    })
}

#[test]
fn an_expiry_keeps_its_form_and_one_that_is_unset_stays() {
    use serde_json::json;

    let to = UNIX_EPOCH + std::time::Duration::from_secs(2_000_000_000);
    for (old, new) in [
        (json!(1_600_000_000), Some(json!(2_000_000_000))),
        (json!(1_600_000_000_000_u64), Some(json!(2_000_000_000_000_u64))),
        (json!("1600000000"), Some(json!("2000000000"))),
        (json!("2020-09-13T20:26:40+08:00"), Some(json!("2033-05-18T03:33:20Z"))),
        (json!(0), None),
        (json!(""), None),
        (json!(false), None),
    ] {
        let content = [("expired".into(), old), ("other".into(), json!(5))].into_iter().collect();
        let expected = new.map(|new| ("expired".to_owned(), new));
        assert_eq!(Vec::from_iter(moved(&content, to)), Vec::from_iter(expected));
    }
}
