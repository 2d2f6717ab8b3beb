//! What the tests share: the SDK's `testing::proxy`, mock vendors, our plugins and recordings.
//! Everything here panics on failure, with what a reader needs to see why.

#![warn(missing_docs)]

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod c_host;
mod library;
mod official;
mod proxies;
mod python;
mod recorded;
mod redis;
mod vendors;

#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub use c_host::{CHost, Transcript, go_bytes, registration};
pub use cliproxy_sdk::testing::proxy::*;
pub use library::{example, fixture, host_schema};
pub use official::{Client, Question};
pub use proxies::{BEHIND_PROXY, Carried, Proxy, TrustingMocks, tls_before};
pub use python::python;
pub use recorded::{Recorded, RecordedAnswer};
pub use redis::Redis;
pub use vendors::{Agent, VENDOR_KEY, VendorProvider, Vendors};

use std::{fs, path::Path};

/// The root of the repository.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A recording from `tests/frames`, such as `scheduler.pick.json` or `host/host.auth.get.json`.
pub fn frame(name: &str) -> Vec<u8> {
    let path = root().join("tests/frames").join(name);
    fs::read(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// A request for a stream whose prompt, when a plugin repeats it, is too long to go back in the call's reply.
pub fn long_stream() -> String {
    use base64::prelude::*;

    let mut request: serde_json::Value =
        serde_json::from_slice(&frame("executor.execute_stream.json")).unwrap();
    let body = chat_request("spy-model", &"word ".repeat(20), true).to_string();
    request["Payload"] = BASE64_STANDARD.encode(body).into();
    request.to_string()
}

/// A recorded request to a plugin.
#[derive(Clone, Debug)]
pub struct Recording {
    /// Its file's name.
    pub name: String,
    /// The method that it was sent to.
    pub method: &'static str,
    /// Its exact bytes.
    pub bytes: Vec<u8>,
}

/// Every recorded request to a plugin but the registrations, with `management.register` first.
pub fn recordings() -> Vec<Recording> {
    let files = fs::read_dir(root().join("tests/frames")).unwrap();
    let mut names: Vec<_> =
        files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
    names.retain(|name| name.ends_with(".json") && !name.starts_with("plugin."));
    names.sort_by_key(|name| (name != "management.register.json", name.clone()));
    let recording = |name: String| {
        let method =
            cliproxy_abi::method::ALL.iter().find(|method| name.starts_with(&format!("{method}.")));
        Recording { method: method.expect(&name), bytes: frame(&name), name }
    };
    names.into_iter().map(recording).collect()
}

/// How many times a safety test repeats: `short`, or `full` when `CLIPROXY_SAFETY=full`.
pub fn rounds(short: usize, full: usize) -> usize {
    if std::env::var("CLIPROXY_SAFETY").is_ok_and(|form| form == "full") { full } else { short }
}

#[cfg(doctest)]
mod manual {
    include!(concat!(env!("OUT_DIR"), "/manual.rs"));
}
