//! A credential that a plugin creates or updates.

use std::fmt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{AccountFile, Content, expiry};
use crate::error::{Error, Result};
use crate::host::proxy_setting;
use crate::types::Credential;
use crate::wire::{base64, time};

/// Without this key the host never calls `auth.refresh`. The file's value beats the attribute's.
const REFRESH_INTERVAL: &str = "refresh_interval_seconds";
const DEFAULT_REFRESH_SECONDS: &str = "3600";
/// What a second login keeps of the file.
const OPERATORS_FIELDS: [&str; 6] =
    ["proxy_url", "proxy-url", "headers", "prefix", "priority", "note"];

/// A new credential, or the changes to one.
///
/// What it does not mention stays as it is, so fields that the user added to the file survive.
#[derive(Clone, Default)]
#[must_use]
pub struct Account {
    /// Keys of the credential's file.
    fields: Map<String, Value>,
    attributes: Map<String, Value>,
    /// Keys of the host's record.
    record: Map<String, Value>,
    expires: Option<SystemTime>,
    mistake: Option<Error>,
}

impl Account {
    /// No change.
    pub fn new() -> Self {
        Self::default()
    }

    /// Writes this struct's fields to the credential's file. `prefix`, `proxy_url`, `headers`,
    /// `priority` and `note` work as for the host's own providers.
    pub fn storage(mut self, storage: &impl Serialize) -> Self {
        match serde_json::to_value(storage) {
            Ok(Value::Object(fields)) => self.fields.extend(fields),
            Ok(_) => {
                self.mistake =
                    Some(Error::internal("a credential's storage must be a struct or a map"))
            }
            Err(error) => self.mistake = Some(error.into()),
        }
        self
    }

    /// Names the file of a new credential, after the provider and this text, such as the account's
    /// address. Logging in again with the same name replaces it, except for the operator's fields,
    /// such as `prefix` and `proxy_url`.
    pub fn name(self, name: &str) -> Self {
        // The text may come from an upstream, and must not choose the folder.
        let safe = |character: char| character.is_alphanumeric() || "@.+-".contains(character);
        let escape = |character: char| {
            if safe(character) { character.to_string() } else { format!("_{:x}", character as u32) }
        };
        self.record("FileName", name.chars().map(escape).collect::<String>())
    }

    /// Tells apart several accounts of one file.
    pub fn id(self, id: &str) -> Self {
        self.record("ID", id)
    }

    /// Sets the provider, if it is not the one that was asked.
    pub fn provider(self, provider: &str) -> Self {
        self.record("Provider", provider)
    }

    /// Sets the name shown to people.
    pub fn label(self, label: &str) -> Self {
        self.storage(&json!({ "label": label }))
    }

    /// Sets the address that the panel shows on the account's card.
    pub fn email(self, email: &str) -> Self {
        self.storage(&json!({ "email": email }))
    }

    /// Switches it off or on.
    pub fn disabled(self, disabled: bool) -> Self {
        self.storage(&json!({ "disabled": disabled }))
    }

    /// Notes something for schedulers and executors. It is not written to the file.
    pub fn attribute(mut self, key: &str, value: &str) -> Self {
        self.attributes.insert(key.into(), value.into());
        self
    }

    /// Says that the token was just issued with this lifetime. It is refreshed when half has passed.
    ///
    /// A refresh also moves an expiry that the file has, such as `expired` or `expires_at`.
    pub fn expires_in(mut self, lifetime: Duration) -> Self {
        self.expires = SystemTime::now().checked_add(lifetime);
        let now = time::format(SystemTime::now()).ok();
        self.storage(
            &json!({ REFRESH_INTERVAL: (lifetime.as_secs() / 2).max(1), "last_refresh": now }),
        )
    }

    fn record(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.record.insert(key.into(), value.into());
        self
    }

    /// As the refresh of a file with this `content`.
    pub(super) fn renewing(mut self, content: &Content) -> Self {
        for (field, value) in self.expires.into_iter().flat_map(|to| expiry::moved(content, to)) {
            self.fields.entry(field).or_insert(value);
        }
        self
    }

    /// What it writes to the file.
    pub(super) fn fields(&self) -> Result<&Content> {
        self.mistake.clone().map_or(Ok(&self.fields), Err)
    }

    /// The file of `current` with these changes.
    pub(crate) fn applied_to(&self, current: Credential) -> Result<Content> {
        Ok(content_of(current)?.into_iter().chain(self.fields()?.clone()).collect())
    }

    /// These changes, and then those of `later`.
    pub(crate) fn then(mut self, later: Self) -> Self {
        self.fields.extend(later.fields);
        self.attributes.extend(later.attributes);
        self.record.extend(later.record);
        Self { mistake: self.mistake.or(later.mistake), ..self }
    }

    /// The credential of a login, whose file goes in `folder`.
    pub(crate) fn created(mut self, provider: &str, folder: &Path) -> Result<Value> {
        let Some(Value::String(name)) = self.record.remove("FileName") else {
            return Err(Error::internal("a new account needs a name; call `Account::name`"));
        };
        let provider =
            self.record.get("Provider").and_then(Value::as_str).unwrap_or(provider).to_owned();
        let name = format!("{provider}-{name}.json");
        // The host serves from this record, and does not parse the file that it writes for it.
        let mut earlier = AccountFile(folder.join(&name)).read().unwrap_or_default();
        earlier.retain(|field, _| OPERATORS_FIELDS.contains(&&**field));
        self.record("FileName", name).into_wire(&provider, earlier)
    }

    /// A credential that the host already has.
    pub(crate) fn updating(mut self, current: Credential) -> Result<Value> {
        let mut attributes = current.attributes().to_map();
        attributes.append(&mut self.attributes);
        Self { attributes, ..self }.parsed(current.provider(), content_of(current)?)
    }

    /// A credential whose file holds `content`.
    pub(crate) fn parsed(mut self, provider: &str, content: Map<String, Value>) -> Result<Value> {
        self.record.remove("FileName");
        self.into_wire(provider, content)
    }

    fn into_wire(self, provider: &str, mut content: Map<String, Value>) -> Result<Value> {
        let Self { fields, mut attributes, mut record, mistake, .. } = self;
        mistake.map_or(Ok(()), Err)?;
        content.extend(fields);
        attributes.entry(REFRESH_INTERVAL).or_insert(DEFAULT_REFRESH_SECONDS.into());
        record.entry("Provider").or_insert(provider.into());
        // For a plugin's credential the host does not read these from the file itself.
        let text = |field| content.get(field).and_then(Value::as_str).map(str::trim);
        let prefix = text("prefix").map(|prefix| prefix.trim_matches('/'));
        for (key, value) in [
            ("Prefix", prefix.filter(|prefix| !prefix.contains('/'))),
            ("ProxyURL", proxy_setting(&content).and_then(Value::as_str)),
            ("Label", text("label").or(text("email"))),
        ] {
            record.extend(value.map(|value| (key.into(), value.into())));
        }
        let priority = content.get("priority").and_then(priority).map(|rank| rank.to_string());
        for (key, value) in [("priority", priority.as_deref()), ("note", text("note"))] {
            attributes.extend(value.map(|value| (key.into(), value.into())));
        }
        record.insert(
            "Disabled".into(),
            (content.get("disabled") == Some(&Value::Bool(true))).into(),
        );
        record.insert("Attributes".into(), attributes.into());
        record.insert("StorageJSON".into(), base64::encode(serde_json::to_vec(&content)?).into());
        // The host writes the metadata over the storage, so stale metadata would undo a refresh.
        record.insert("Metadata".into(), content.into());
        Ok(record.into())
    }
}

pub(super) fn content_of(credential: Credential) -> Result<Content> {
    let mut content: Content =
        if credential.storage.is_empty() { Map::new() } else { credential.storage()? };
    content.extend(credential.metadata().to_map());
    Ok(content)
}

/// As the host reads it: `5.0`, `5.9` and `"5"` are all 5.
fn priority(value: &Value) -> Option<i64> {
    let number = || value.as_f64().map(|number| number as i64);
    value.as_str().map_or_else(number, |text| text.trim().parse().ok())
}

impl fmt::Debug for Account {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Account")
            .field("fields", &self.fields.keys().collect::<Vec<_>>())
            .finish_non_exhaustive()
    }
}
