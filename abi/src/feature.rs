//! What hosts gained, and when. The SDK's gates read this table, and a test holds the one in
//! `docs/host-versions.md` to it.

/// Something that not every host has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Feature {
    /// What it is, worded to go before "needs CLIProxyAPI v…".
    pub name: &'static str,
    /// The lowest schema at which the SDK counts on it. A host tells a plugin only this number.
    pub schema: u32,
    /// The oldest host on which a plugin can use it.
    pub release: &'static str,
}

macro_rules! features {
    ($($constant:ident $schema:literal $release:literal $name:literal)*) => {
        $(
            #[doc = concat!("From ", $release, ": ", $name, ".")]
            pub const $constant: Feature =
                Feature { name: $name, schema: $schema, release: $release };
        )*

        /// Every feature, oldest first.
        pub const ALL: &[Feature] = &[$($constant),*];
    };
}

features! {
    THINKING_APPLIER       1 "v7.1.48"  "`#[thinking_applier]`"
    FORWARDED_HTTP         1 "v7.1.48"  "`Executor::http_request`"
    INTERCEPTORS           1 "v7.1.55"  "intercepting"
    SCHEDULER              1 "v7.1.57"  "`#[scheduler]`"
    EXCLUSIVE_AUTH         1 "v7.1.57"  "exclusive frontend auth"
    PAGES                  1 "v7.1.59"  "serving pages and resources"
    INTERCEPT_AFTER        1 "v7.1.62"  "intercepting after the credential is picked"
    MODEL_CALLS            1 "v7.1.67"  "`cx.models()`"
    CREDENTIAL_CALLS       1 "v7.2.1"   "`cx.credentials()`"
    ROUTER                 1 "v7.2.8"   "routing, and so an executor with no credential"
    SEVERAL_ACCOUNTS       1 "v7.2.23"  "making several accounts from one file or login"
    ERROR_STATUS           1 "v7.2.24"  "a status on errors"
    REFUSAL                2 "v7.2.103" "refusing a request in an interceptor"
    REQUEST_COMPLETION     2 "v7.2.103" "request completion"
    PER_REQUEST_STATE      2 "v7.2.103" "per-request state"
    STREAM_REWRITER        2 "v7.2.103" "rewriting streams"
    QUIESCE                4 "v7.2.142" "quiescing before an update"
    WEBSOCKET_OBSERVER     4 "v7.2.144" "observing WebSocket events"
    QUOTA                  6 "v7.2.159" "reporting quota"
    HTTP_CANCEL            7 "v8.0.10"  "a timeout or cancellation of the host's HTTP"
    AFFINITY               7 "v8.0.10"  "`credentials().affinity`"
    RESET_COOLDOWN         7 "v8.0.35"  "`credentials().reset_cooldown`"
    OMIT_BODY              7 "v8.0.44"  "`no_body`"
    WIRE_PROFILE           7 "v8.0.44"  "a wire profile"
    REQUEST_PATH           7 "v8.0.44"  "changing a request's path"
    MODEL_CALL_ROUTING     7 "v8.0.44"  "choosing a model request's provider, credential, proxy or path"
    CREDENTIAL_MODELS      8 "v8.0.47"  "`credentials().models`"
    BODY_PATCH             8 "v8.0.47"  "patching raw bodies"
    ALL_PRIORITIES         8 "v8.0.47"  "picking from all priorities"
    RETRY_AFTER            8 "v8.0.47"  "retry-after on an executor's errors"
    MULTI_PROVIDER_MODELS  9 "v8.0.48"  "listing the models of several providers"
    MULTI_AUTH_PROVIDERS  10 "v8.0.49"  "an auth provider with several identifiers or `file_types`"
    ERROR_CODES           11 "v8.0.62"  "a code on errors"
    CONTINUITY            10 "v8.0.77"  "scheduler continuity"
    USAGE_ATTRIBUTION     11 "v8.0.80"  "usage attribution, and the newer fields of usage records"
    STATIC_SCOPE_ONLY     11 "v8.0.80"  "treating the scope `both` of an auth provider as `oauth`"
    SCHEDULER_CHAIN       11 "v8.1.1"   "asking more than one scheduler"
    WHOLE_MESSAGE_JSON    11 "v8.1.8"   "the host's usage figures for a translated, whole `anthropic` reply"
    COUNT_TRANSLATION     11 "v8.1.8"   "translating a token count"
    BODY_EDITS            11 "v8.1.8"   "sending edits as byte ranges"
    EXCLUDE_CANDIDATES    11 "v8.1.8"   "leaving `Pick::excluding` to the host"
    SKIP_CREDENTIAL       11 "v8.1.8"   "`RequestChange::skip_credential`"
    FRONTEND_DENY         11 "v8.1.8"   "a status on a frontend auth's refusal"
    PICK_CANCEL           11 "v8.1.8"   "canceling a pick"
    WAIT_FOR_CANCEL       11 "v8.1.8"   "`cx.wait_for_cancel`"
    CALLER_SCOPE          11 "v8.1.8"   "a model request's `caller_scope`"
    HOME_PROVIDERS        11 "v8.1.8"   "`home_providers`"
}
