//! The stored format: `{"version": N, "value": …}`.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::State;
use crate::error::{Error, Result};
use crate::wire;

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    version: u32,
    value: T,
}

pub(super) fn encode<T: State>(value: &T) -> Result<String> {
    let json = serde_json::to_string(&Stored { version: T::VERSION, value })?;
    // A NaN or an infinity is written as `null`, and an `Option` would read that back as `None`.
    if json.contains("null") {
        super::finite::check(value).map_err(Error::internal)?;
    }
    Ok(json)
}

/// Also says whether the value had to be migrated.
pub(super) fn decode<T: State>(json: &str) -> Result<(T, bool)> {
    let Stored { version, value } = wire::parse::<Stored<&RawValue>>("state", json.as_bytes())?;
    let value = value.get().as_bytes();
    match version.cmp(&T::VERSION) {
        Ordering::Equal => Ok((wire::parse_text("state", value)?, false)),
        Ordering::Less => Ok((T::migrate(version, wire::parse("state", value)?)?, true)),
        Ordering::Greater => Err(Error::internal(format_args!(
            "it has version {version}, and this plugin knows only {}",
            T::VERSION
        ))),
    }
}
