//! The workspace's own plugins.

use std::{fs, sync::LazyLock};

use serde_json::Value;

use crate::{Host, Library, root};

/// Builds `examples/<name>`.
pub fn example(name: &str) -> Library {
    Library::build(name, root().join("examples").join(name))
}

/// Builds `tests/fixtures/<name>`.
pub fn fixture(name: &str) -> Library {
    Library::build(name, root().join("tests/fixtures").join(name))
}

/// The newest schema that the host under test speaks, as it tells a plugin that uses no SDK.
pub fn host_schema() -> u32 {
    static SCHEMA: LazyLock<u32> = LazyLock::new(|| {
        let run = Host::builder().plugin(fixture("schema-probe"), "").run(&["-h"]);
        let request = fs::read(run.dir.path().join("register.json")).unwrap_or_else(|_| {
            panic!("the host loads no plugins. Was it built with cgo? {run:?}")
        });
        let request: Value = serde_json::from_slice(&request).unwrap();
        request["schema_version"].as_u64().unwrap_or(1) as u32
    });
    *SCHEMA
}
