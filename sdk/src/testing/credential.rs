//! The credentials that the embedded host holds.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::go::{self, Struct};

const NEVER: &str = "0001-01-01T00:00:00Z";

/// A credential file. `"name".into()` makes one for a scheduler, which never sees the contents.
#[derive(Clone, Debug)]
pub struct TestCredential {
    pub(super) name: String,
    pub(super) file: Value,
    pub(super) priority: i64,
    pub(super) attributes: Value,
}

impl TestCredential {
    /// A file with this name, which is also its id. The JSON's `type` is the provider.
    pub fn new(name: impl Into<String>, json: Value) -> Self {
        Self { name: name.into(), file: json, priority: 0, attributes: Value::Null }
    }

    /// Sets the file's `type`.
    #[must_use]
    pub fn provider(mut self, provider: &str) -> Self {
        self.file["type"] = provider.into();
        self
    }

    /// Sets the priority.
    #[must_use]
    pub fn priority(self, priority: i64) -> Self {
        Self { priority, ..self }
    }

    /// Sets an attribute.
    #[must_use]
    pub fn attribute(mut self, key: &str, value: &str) -> Self {
        self.attributes[key] = value.into();
        self
    }

    /// The file name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The file's contents.
    pub fn json(&self) -> &Value {
        &self.file
    }

    /// The `auth_index` by which callbacks name it.
    pub fn index(&self) -> String {
        let mut hasher = DefaultHasher::new();
        self.name.hash(&mut hasher);
        format!("{:016x}", hasher.finish())
    }

    pub(super) fn kind(&self) -> &str {
        self.file.text("type")
    }

    pub(super) fn path(&self) -> String {
        format!("auths/{}", self.name)
    }

    pub(super) fn storage(&self) -> Value {
        go::bytes(self.file.to_string())
    }

    /// The fields that carry it in most requests.
    pub(super) fn fields(&self) -> Value {
        json!({
            "AuthID": self.name, "AuthProvider": self.kind(), "StorageJSON": self.storage(),
            "Metadata": self.file, "Attributes": self.attributes,
        })
    }

    /// Its entry in `host.auth.list`.
    pub(super) fn entry(&self) -> Value {
        let disabled = self.file.flag("disabled");
        let mut entry = json!({
            "id": self.name, "auth_index": self.index(), "name": self.name, "type": self.kind(),
            "provider": self.kind(), "status": if disabled { "disabled" } else { "active" },
            "disabled": disabled, "source": "file", "path": self.path(), "priority": self.priority,
            "size": self.file.to_string().len(), "email": self.file.text("email"),
            "modtime": go::now(), "updated_at": go::now(), "created_at": go::now(),
            "last_refresh": NEVER, "next_retry_after": NEVER,
        });
        if let Some(fields) = entry.as_object_mut() {
            fields.retain(|_, value| ![json!(""), json!(false), json!(0)].contains(value));
        }
        entry
    }
}

impl From<&str> for TestCredential {
    fn from(name: &str) -> Self {
        Self::new(name, json!({"type": "test"}))
    }
}
