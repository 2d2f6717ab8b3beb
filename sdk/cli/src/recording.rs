//! Recordings: the calls that a plugin got and what its host answered, in one JSON object for each.
//! `dev --record` writes them, authors write or edit them, and `compare` plays them.
//!
//! Where the wire has base64, a recording has text, or an object for JSON.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::files;

pub const EXTENSION: &str = "jsonl";

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Entry {
    /// The plugin's block of YAML, from here on.
    Settings(String),
    /// A file that the host has from here on.
    Credential { name: String, file: Map<String, Value> },
    /// The host's call to the plugin. The callback and stream ids are made anew.
    Call {
        method: String,
        #[serde(default)]
        request: Map<String, Value>,
    },
    /// What an HTTP request gets, whole or streamed.
    Http(Upstream),
    /// What a call to one of the proxy's models gets, whole or streamed.
    Model(Upstream),
    /// What any other callback gets.
    Answer {
        method: String,
        #[serde(default, skip_serializing_if = "Value::is_null")]
        result: Value,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<String>,
    },
}

/// Answers that match are used in order, and the last one repeats.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Upstream {
    /// A part of the URL, or of the model's name. Empty matches all.
    pub to: String,
    /// 200 if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    /// Text, an object, or a list of the pieces in which it arrives.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub body: Value,
    /// The call fails with this message. After a body, the connection is cut.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// An entry may span lines, as one written by hand often does.
pub fn read(path: &Path) -> Result<Vec<Entry>> {
    let text = files::read_text(path)?;
    let entries = serde_json::Deserializer::from_str(&text).into_iter().collect::<Result<_, _>>();
    entries.with_context(|| format!("{} is not a recording", path.display()))
}
