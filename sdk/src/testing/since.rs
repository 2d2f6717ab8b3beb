//! The first schema at which the host does each thing. Where hosts with the same number differ,
//! the harness plays the oldest of them.

pub const TERMINATE: u32 = 2;
pub const LEAN_CHUNKS: u32 = 3;
pub const QUIESCE: u32 = 4;
pub const WEBSOCKET: u32 = 4;
pub const NO_CHUNK_HISTORY: u32 = 5;
pub const RAW_MANAGEMENT_JSON: u32 = 6;
/// v8.0.44: quotas, `Reject`, `path`, omitted bodies, HTTP operations, statuses on callback errors.
pub const V8: u32 = 7;
/// Known from v8.0.80, and perhaps as old as v7.2.155.
pub const MODEL_LIST_HOOKS: u32 = 7;
/// Also `host.auth.models`.
pub const BODY_PATCH: u32 = 8;
pub const MULTI_PROVIDER_MODELS: u32 = 9;
pub const MULTI_AUTH_PROVIDERS: u32 = 10;
pub const ERROR_DETAIL: u32 = 10;
/// v8.1.8: `Deny*`, `ExcludeCandidates`, `body_edits`, `TerminateScope`, `Kind`, continuity,
/// `host.context.*`, and a refused reconfigure leaves the plugin active.
pub const V8_1: u32 = 11;
