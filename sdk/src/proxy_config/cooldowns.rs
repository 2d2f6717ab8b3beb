//! The `.cds` files in which the host saves its cooldowns.

use std::path::Path;
use std::time::SystemTime;
use std::{fmt, fs, io};

use http::StatusCode;
use serde::Deserialize;

use crate::error::{ErrorContext, Result};
use crate::wire::{self, List, time};

/// A time for which the host has taken a credential out of service.
#[derive(Clone)]
pub struct Cooldown {
    until: SystemTime,
    record: Record,
}

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    records: List<Record>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Record {
    auth_id: String,
    model: Option<String>,
    #[serde(with = "time::optional")]
    next_retry_after: Option<SystemTime>,
    #[serde(with = "time::optional")]
    updated_at: Option<SystemTime>,
    reason: String,
    quota: Quota,
    last_error: Option<Failure>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Quota {
    exceeded: bool,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Failure {
    message: String,
    http_status: u16,
}

impl Cooldown {
    /// The credential's id.
    pub fn credential_id(&self) -> &str {
        &self.record.auth_id
    }

    /// The model, or `None` for the host's record of the credential as a whole.
    pub fn model(&self) -> Option<&str> {
        self.record.model.as_deref()
    }

    /// When it ends.
    pub fn until(&self) -> SystemTime {
        self.until
    }

    /// When the host last changed it.
    pub fn updated_at(&self) -> Option<SystemTime> {
        self.record.updated_at
    }

    /// Whether the host takes the credential's quota to be used up.
    pub fn is_over_quota(&self) -> bool {
        self.record.quota.exceeded
    }

    /// A word of the host's, such as `quota`, or the upstream's error, which can quote a key.
    pub fn reason(&self) -> &str {
        &self.record.reason
    }

    /// The upstream's status.
    pub fn failure_status(&self) -> Option<StatusCode> {
        StatusCode::from_u16(self.record.last_error.as_ref()?.http_status).ok()
    }

    /// The upstream's error, which can quote a key.
    pub fn failure_body(&self) -> Option<&str> {
        Some(&self.record.last_error.as_ref()?.message)
    }
}

impl fmt::Debug for Cooldown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cooldown")
            .field("credential_id", &self.credential_id())
            .field("model", &self.model())
            .field("until", &self.until)
            .finish_non_exhaustive()
    }
}

pub(super) fn under(folder: &Path, now: SystemTime) -> Result<Vec<Cooldown>> {
    let mut cooldowns = Vec::new();
    // The host cannot have written to a folder that is missing or closed, such as `lost+found`.
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            cooldowns.extend(under(&path, now)?);
        } else if path.extension().is_some_and(|extension| extension == "cds") {
            let records = read(&path).with_context(|| format!("reading {}", path.display()))?;
            cooldowns.extend(records.into_iter().filter_map(|record| {
                let until = record.next_retry_after.filter(|until| *until > now)?;
                Some(Cooldown { until, record })
            }));
        }
    }
    Ok(cooldowns)
}

fn read(file: &Path) -> Result<Vec<Record>> {
    match fs::read(file) {
        // Its last cooldown has just ended.
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        json => Ok(wire::parse::<File>("cooldowns", &json?)?.records.0),
    }
}
