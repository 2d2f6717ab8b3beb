//! The real proxy as a child process on loopback, a mock upstream, and a client.
//!
//! The proxy is the program that `CLIPROXY_HOST` names, or the one on the `PATH`. Mark these tests
//! `#[ignore]`, so that plain `cargo test` needs neither. A failure is a panic that says why.
//!
//! ```no_run
//! use cliproxy_sdk::testing::proxy::{Host, Library, MOCK_MODEL, Upstream};
//!
//! let upstream = Upstream::saying("hello");
//! let host = Host::builder().upstream(&upstream).plugin(Library::current(), "limit: 5").start();
//! assert_eq!(host.chat(MOCK_MODEL, "hi").send().chat_text(), "hello");
//! assert_eq!(host.chat(MOCK_MODEL, "far too long").send().status, 400);
//! ```

mod answer;
mod client;
mod host;
mod library;
mod model;
mod process;
mod reply;
mod setup;
mod upstream;
mod wait;

pub use answer::{Answer, Sender, chat_chunk};
pub use client::{Call, chat_request};
pub use host::{Host, Output};
pub use library::Library;
pub(super) use model::echo;
pub use process::{find_program, free_port};
pub use reply::{Event, Reply, Streaming};
pub use setup::{CLIENT_KEY, MANAGEMENT_KEY, MOCK_MODEL, Setup, UPSTREAM_KEYS};
pub use upstream::{Received, Upstream};
pub use wait::{PATIENCE, wait_for, wait_until};
