//! Ids that do not repeat. They are no secrets.

use std::hash::{BuildHasher, RandomState};
use std::time::SystemTime;

/// 32 hexadecimal digits. Ids outlast the process, so a counter would not do.
pub(crate) fn random_id() -> String {
    let random = || RandomState::new().hash_one(SystemTime::now());
    format!("{:016x}{:016x}", random(), random())
}
