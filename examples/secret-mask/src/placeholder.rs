//! What the provider sees in place of a secret.
//!
//! A secret keeps its placeholder from turn to turn, so prompt caches stay warm and earlier reasoning
//! still means the same. The salt keeps the provider from trying out guesses.

use cliproxy_sdk::{Saved, State, prelude::*};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub const PATTERN: &str = "SECRET_[0-9a-f]{16}";

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Salt(Option<[u8; 32]>);

impl State for Salt {}

impl Salt {
    /// The saved salt, which the first call makes.
    pub fn of(saved: &Saved<Self>) -> Result<Self> {
        if let salt @ Self(Some(_)) = saved.read(|salt| *salt)? {
            return Ok(salt);
        }
        let mut fresh = [0; 32];
        getrandom::fill(&mut fresh).map_err(Error::internal)?;
        saved.update(|salt| Self(Some(*salt.0.get_or_insert(fresh))))
    }

    pub fn placeholder(&self, secret: &str) -> String {
        let hash = Sha256::new().chain_update(self.0.unwrap_or_default()).chain_update(secret);
        let digits: String =
            hash.finalize()[..8].iter().map(|byte| format!("{byte:02x}")).collect();
        format!("SECRET_{digits}")
    }
}
