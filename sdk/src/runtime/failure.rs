//! What becomes of a call that failed: a line in the log, and the host's answer.

use cliproxy_abi::{feature, method::*};

use crate::error::Error;
use crate::host::Link;
use crate::wire::{self, Text, cooling, envelope, message};

pub(super) fn answer(link: &Link, method: &str, frame: &[u8], error: &Error) -> Vec<u8> {
    let is_execution =
        matches!(method, EXECUTOR_EXECUTE | EXECUTOR_EXECUTE_STREAM | EXECUTOR_COUNT_TOKENS);
    // The host shows these to a client, or logs them itself. It drops those of most other methods.
    match is_execution || matches!(method, SCHEDULER_PICK | PLUGIN_REGISTER | PLUGIN_RECONFIGURE) {
        true => error.report(method),
        false => error.log(method),
    }
    match is_execution && may_have_credential(frame) {
        true => cooling::failure(error, link.has(feature::ERROR_CODES)),
        false => envelope::failure(error),
    }
}

message! {
    struct Execution<'a> {
        "AuthID" credential_id: Text<'a>,
    }
}

fn may_have_credential(frame: &[u8]) -> bool {
    !wire::parse_text::<Execution>("request", frame).is_ok_and(|call| call.credential_id.is_empty())
}
