mod form;
mod keys;
mod limits;
mod reload;
mod secrets;
mod values;

use serde::Deserialize;

use super::UnknownKeys;
use crate::Config;

fn load<S: Config>(yaml: &str) -> Result<S, String> {
    load_with(yaml, UnknownKeys::Warn)
}

fn load_with<S: Config>(yaml: &str, unknown: UnknownKeys) -> Result<S, String> {
    let loaded = super::load(yaml.as_bytes(), None, unknown).map_err(|error| error.to_string())?;
    Ok(loaded.expect("a first load is a change").0)
}

#[track_caller]
fn error<S: Config>(yaml: &str) -> String {
    let message = load::<S>(yaml).err().unwrap_or_else(|| panic!("accepted {yaml:?}"));
    message.strip_prefix("invalid settings: ").expect("says what failed").to_owned()
}

/// Settings that hold any YAML.
#[derive(Deserialize, Config)]
struct Anything {
    data: Option<serde_json::Value>,
}
