//! Write CLIProxyAPI plugins in Rust.

#![warn(missing_docs)]

mod error;
mod types;
mod wire;

pub use bytes::Bytes;
pub use error::{Error, ErrorCode, ErrorKind, Result};
pub use http::{Method, StatusCode};
pub use types::{Body, Edit, Event, Fields, Format, Headers, Query, Response, Secret};
