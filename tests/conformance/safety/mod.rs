//! What `docs/safety.md` promises, as far as it can be shown without the proxy.

mod guards;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[cfg(unix)]
mod home;
mod import;
mod lifecycle;
mod limits;
pub mod properties;
mod saved;
mod secrets;

use cliproxy_sdk::testing::{Harness, Setup};

fn everything(settings: &str) -> Setup {
    Harness::library(cliproxy_tests::fixture("everything").path).config(settings)
}
#[path = "../requests/mod.rs"]
mod requests;
