//! Taking over the JSON file of the plugin that this one replaces.

use std::{fs, io, path::Path};

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Saved, State};
use crate::error::{Error, Result};
use crate::host::Context;
use crate::wire;

impl<T: State> Saved<T> {
    /// The value in `<name>.state`. While there is none, it starts from the JSON `file` of the plugin
    /// that this one replaces, if that exists. It is for a field's `#[init]`.
    ///
    /// `file` is never written, and one that cannot be read or converted is an error. A `null`
    /// field or file, which is how Go writes an empty list or map, counts as left out.
    ///
    /// ```
    /// use cliproxy_sdk::{Saved, State, prelude::*};
    ///
    /// #[derive(Default, serde::Serialize, serde::Deserialize)]
    /// #[serde(default)]
    /// struct Blocked {
    ///     ids: Vec<String>,
    /// }
    ///
    /// impl State for Blocked {}
    ///
    /// #[management]
    /// struct Blocklist {
    ///     #[init(Saved::import(cx, "blocked", "blocklist.json", Ok)?)]
    ///     blocked: Saved<Blocked>,
    /// }
    /// # impl Management for Blocklist {
    /// #     fn routes(routes: &mut Routes<Self>) {
    /// #         routes.get("ids", |plugin, _, ()| plugin.blocked.read(|it| it.ids.clone()));
    /// #     }
    /// # }
    /// ```
    pub fn import<Old: DeserializeOwned>(
        cx: &Context,
        name: &str,
        file: impl AsRef<Path>,
        convert: impl FnOnce(Old) -> Result<T>,
    ) -> Result<Self> {
        let (saved, file) = (Self::new(cx, name)?, file.as_ref());
        if saved.0.path.exists() {
            return Ok(saved);
        }
        let imported =
            read(file).and_then(|old| old.map(convert).transpose()).map_err(|cause| {
                Error::internal(format_args!("cannot import {}: {cause}", file.display()))
            })?;
        if let Some(imported) = imported {
            saved.update(|value| {
                // Another proxy may have had its turn meanwhile.
                if !saved.0.path.exists() {
                    *value = imported;
                }
            })?;
            saved.flush()?;
            log::info!("imported {} into {}", file.display(), saved.0.path.display());
        }
        Ok(saved)
    }
}

fn read<Old: DeserializeOwned>(file: &Path) -> Result<Option<Old>> {
    let json = match fs::read(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        read => read?,
    };
    let mut value = wire::parse("state", &json)?;
    drop_nulls(&mut value);
    // From text, since only `wire`'s errors are sure to quote no key.
    wire::parse("state", &serde_json::to_vec(&value)?)
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}
