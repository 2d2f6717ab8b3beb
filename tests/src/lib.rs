//! What the tests share: the real proxy, a mock upstream, built plugins and recorded requests.
//! Everything here panics on failure, with what a reader needs to see why.

#![warn(missing_docs)]

mod client;
mod host;
mod library;
mod official;
mod python;
mod setup;
mod upstream;
mod wait;

pub use client::{Call, Event, Reply, Streaming, chat_request};
pub use host::{Host, Output, host_schema};
pub use library::{Library, example, fixture};
pub use official::{Client, Question};
pub use python::python;
pub use setup::{CLIENT_KEY, MANAGEMENT_KEY, MOCK_MODEL, Setup, UPSTREAM_KEYS};
pub use upstream::{Answer, Received, Sender, Upstream, chat_chunk};
pub use wait::{PATIENCE, wait_for, wait_until};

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

#[cfg(doctest)]
mod manual {
    include!(concat!(env!("OUT_DIR"), "/manual.rs"));
}
