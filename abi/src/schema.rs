//! Versions of the JSON contract. A plugin answers registration with the lower of the host's
//! version and [`NEWEST`]; a host drops a plugin that answers with more than it offered.

/// Interceptors can refuse, requests have ids, and `request.complete` arrives.
pub const REQUEST_LIFECYCLE: u32 = 2;
/// Upstream WebSocket events can be observed.
pub const WEBSOCKET_OBSERVER: u32 = 4;
/// Strings in management replies are not HTML-escaped. Quota providers came soon after.
pub const RAW_MANAGEMENT_JSON: u32 = 6;
/// Request interceptors and frontend auth can do without the body.
pub const OMIT_BODY: u32 = 7;
/// Request bodies can be patched by byte range.
pub const BODY_PATCH: u32 = 8;
/// One reply can list the models of several providers.
pub const MULTI_PROVIDER_MODELS: u32 = 9;
/// One plugin can have several auth identifiers.
pub const MULTI_AUTH_PROVIDERS: u32 = 10;
/// A pick can be canceled. Also the first number that guarantees the fields added under 10.
pub const PICK_CANCEL: u32 = 11;
/// The newest version that this crate knows.
pub const NEWEST: u32 = PICK_CANCEL;

/// The first host release that speaks `schema`, or `None` for a version that is not known here.
pub fn first_host(schema: u32) -> Option<&'static str> {
    const RELEASES: [&str; NEWEST as usize] = [
        "v7.1.48", "v7.2.103", "v7.2.129", "v7.2.144", "v7.2.150", "v7.2.155", "v8.0.44",
        "v8.0.47", "v8.0.48", "v8.0.49", "v8.1.8",
    ];
    RELEASES.get(schema.checked_sub(1)? as usize).copied()
}
