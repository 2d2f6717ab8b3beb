//! The answer to an executor's call that failed.

use cliproxy_abi::feature;

use crate::error::Error;
use crate::host::Link;
use crate::wire::{self, Text, cooling, envelope, message};

message! {
    struct Execution<'a> {
        "AuthID" credential_id: Text<'a>,
    }
}

pub(super) fn spell(link: &Link, frame: &[u8], error: &Error) -> Vec<u8> {
    match wire::parse::<Execution>("request", frame) {
        Ok(call) if call.credential_id.is_empty() => envelope::failure(error),
        _ => cooling::failure(error, link.has(feature::ERROR_CODES)),
    }
}
