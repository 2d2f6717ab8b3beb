//! Bounds how deep model requests nest.
//!
//! On v7.2.102 a model request made for a WebSocket client keeps that client's route, so it comes
//! back to the plugin that made it, without end. Two virtual models can also name each other.

use std::collections::BTreeMap;

use http::StatusCode;

use super::Context;
use crate::error::{Error, ErrorCode, Result};
use crate::types::{Query, RequestMetadata};
use crate::wire::{self, message};

/// Low, because a plugin that tries several models multiplies the requests at each level.
const MAX_DEPTH: u32 = 4;
const DEPTH: &str = "cliproxy_sdk_depth";
const TOO_DEEP: &str = "a plugin's model requests are nested too deep: they are routed back to it. \
    Hosts up to v7.2.102 do that for WebSocket clients; otherwise two models name each other";

message! {
    struct Served<'a> {
        "Query" query: Query<'a>,
        "Metadata" metadata: RequestMetadata<'a>,
    }
}

/// Notes the depth in the `query` of a request that is made while serving another plugin's.
pub(super) fn descend(cx: &Context, query: &mut BTreeMap<String, Vec<String>>) -> Result<()> {
    let served = wire::parse::<Served>("request", cx.frame).ok();
    let Some(served) = served.filter(|served| served.metadata.is_nested()) else { return Ok(()) };
    let depth = served.query.get(DEPTH).and_then(|depth| depth.parse().ok()).unwrap_or(1);
    if depth >= MAX_DEPTH {
        return Err(too_deep());
    }
    query.insert(DEPTH.into(), vec![(depth + 1).to_string()]);
    Ok(())
}

/// The host passes on only an error's text, and the client should read this one.
pub(super) fn recognize(error: Error) -> Error {
    if error.to_string().contains(TOO_DEEP) { too_deep() } else { error }
}

fn too_deep() -> Error {
    Error::new(StatusCode::LOOP_DETECTED, TOO_DEEP).with_code(ErrorCode::RequestScoped)
}
