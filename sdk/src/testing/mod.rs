//! An embedded host for tests. It runs the real dispatch and the real JSON, in process or through
//! a library's C ABI, and never touches the network.
//!
//! Start a [`Harness`], script the host's side with [`TestReply`] and [`TestCredential`], send a
//! [`TestRequest`] to a capability, and read the [`Outcome`]. [`proxy`] runs the real proxy instead.

// Everything here is written from the host's behaviour in plain JSON. It shares no request or
// reply type with the SDK, so that a mistake in one cannot hide a mistake in the other.
mod adapter;
mod callbacks;
mod clock;
mod command;
mod credential;
mod edits;
mod execute;
mod go;
mod harness;
mod intercept;
mod management;
mod outcome;
mod provider;
pub mod proxy;
mod request;
mod script;
mod select;
mod serve;
mod setup;
mod shadow;
mod since;
mod state;
#[cfg(test)]
mod tests;
mod upstream;

pub use command::Exit;
pub use credential::TestCredential;
pub use execute::OpenStream;
#[doc(hidden)]
pub use go::decode_bodies;
pub use harness::Harness;
pub use outcome::{Failure, Outcome};
pub use request::{TestBody, TestRequest};
pub use script::{Sent, TestReply};
pub use select::{Picked, Routed, Verdict};
pub use serde_json::{Value, json};
pub use serve::Served;
pub use setup::Setup;
