//! What becomes of a call that failed: a line in the log, and the host's answer.

use cliproxy_abi::method::*;

use crate::error::Error;
use crate::host::Link;
use crate::wire::envelope;

pub(super) fn answer(link: &Link, method: &str, frame: &[u8], error: &Error) -> Vec<u8> {
    let is_execution =
        matches!(method, EXECUTOR_EXECUTE | EXECUTOR_EXECUTE_STREAM | EXECUTOR_COUNT_TOKENS);
    // The host shows these to a client, or logs them itself. It drops those of most other methods.
    match is_execution || matches!(method, SCHEDULER_PICK | PLUGIN_REGISTER | PLUGIN_RECONFIGURE) {
        true => error.report(method),
        false => error.log(method),
    }
    match link.execution_failure.get().filter(|_| is_execution) {
        Some(spell) => spell(link, frame, error),
        None => envelope::failure(error),
    }
}
