//! Hearing what each upstream call used.

use std::time::{Duration, SystemTime};

use cliproxy_abi::method;
use http::StatusCode;

use super::{Options, Registry, unchanged};
use crate::credential::CredentialIndex;
use crate::error::{Error, Result};
use crate::host::Context;
use crate::types::{Headers, Hidden, Secret};
use crate::wire::time::{Nanos, Time};
use crate::wire::{Text, View, message};

/// Gets a record for each upstream call.
///
/// Host v7.2.140 loses most records of fast requests that are not streamed, and sends none for
/// plugin executors that are reached through a credential. To count requests or tokens, use
/// a [`Meter`](crate::Meter).
///
/// ```
/// use cliproxy_sdk::{UsageObserver, UsageRecord, prelude::*, testing::*, usage_observer};
///
/// #[usage_observer]
/// struct Tokens;
///
/// impl UsageObserver for Tokens {
///     fn observe_usage(&self, _: &Context, record: &UsageRecord) -> Result<()> {
///         log::info!("{} tokens", record.tokens().total());
///         Ok(())
///     }
/// }
///
/// let host = Harness::new::<Tokens>("");
/// host.usage(&TestRequest::chat("hi").tokens(9, 2)).unwrap();
/// assert!(host.logged("11 tokens"));
/// ```
///
/// Goes with [`#[usage_observer]`](macro@crate::usage_observer).
#[diagnostic::on_unimplemented(
    message = "`#[usage_observer]` needs `impl UsageObserver for {Self}`",
    note = "write `impl UsageObserver for {Self} {{ fn observe_usage(&self, cx: &Context, record: &UsageRecord) -> Result<()> {{ … }} }}`"
)]
pub trait UsageObserver: Send + Sync + 'static {
    /// Takes a record. An error is logged, and the record does not come again.
    fn observe_usage(&self, cx: &Context, record: &UsageRecord) -> Result<()>;
}

message! {
    /// One upstream call.
    pub struct UsageRecord<'a> {
        /// The provider.
        "Provider" provider: Text<'a> => &str,
        /// The host's name for the executor.
        "ExecutorType" executor_type: Text<'a> => &str,
        /// The upstream's name for the model.
        "Model" model: Text<'a> => &str,
        /// The model as the client named it.
        "Alias" requested_model: Text<'a> => &str,
        /// The client's key.
        "APIKey" client_key: Hidden<'a> => Option<Secret>,
        /// The credential's id.
        "AuthID" credential_id: Text<'a> => Option<&str>,
        /// The credential's index.
        "AuthIndex" credential_index: Option<CredentialIndex> => Option<&CredentialIndex>,
        /// Such as `oauth` or `apikey`.
        "AuthType" credential_type: Text<'a> => Option<&str>,
        /// The account's address, or the upstream's key itself.
        "Source" source: Hidden<'a> => Option<Secret>,
        /// The reasoning effort that was asked for.
        "ReasoningEffort" reasoning_effort: Text<'a> => Option<&str>,
        /// The service tier that was asked for.
        "ServiceTier" service_tier: Text<'a> => Option<&str>,
        /// Whether the call generated a reply, rather than warming up.
        "Generate" is_generation: Option<bool> => bool,
        /// When the call began.
        "RequestedAt" requested_at: Time<'a> => Option<SystemTime>,
        /// How long it took.
        "Latency" latency: Nanos => Duration,
        /// How long the first token took.
        "TTFT" time_to_first_token: Nanos => Duration,
        /// Whether it failed.
        "Failed" is_failure: Option<bool> => bool,
        "Failure" failure: Failure<'a>,
        /// The tokens used.
        "Detail" tokens: TokenCounts => &TokenCounts,
        /// The upstream's headers.
        "ResponseHeaders" headers: Headers<'a> => &Headers<'a>,
        /// The request's id, on v8 hosts.
        "RequestID" request_id: Text<'a> => Option<&str>,
        /// The id in the host's log, on v8 hosts.
        "TraceID" trace_id: Text<'a> => Option<&str>,
        /// The scheduler's pick, on v8 hosts.
        "SelectionID" selection_id: Text<'a> => Option<&str>,
        /// The upstream's address, on v8 hosts.
        "BaseURL" base_url: Hidden<'a> => Option<&str>,
        /// The client's session, on v8 hosts.
        "SessionID" session_id: Text<'a> => Option<&str>,
        /// The session that started this one, on v8 hosts.
        "ParentSessionID" parent_session_id: Text<'a> => Option<&str>,
        /// Who let the client in, on v8 hosts.
        "AccessProvider" access_provider: Text<'a> => Option<&str>,
        /// The service tier that was sent, on v8 hosts.
        "EffectiveServiceTier" effective_service_tier: Text<'a> => Option<&str>,
        /// The service tier that the upstream reported, on v8 hosts.
        "ResponseServiceTier" response_service_tier: Text<'a> => Option<&str>,
        /// The model that the upstream reported, on v8 hosts.
        "ResponseModel" response_model: Text<'a> => Option<&str>,
        /// Whether the reply was streamed, on v8 hosts.
        "Stream" is_stream: Option<bool> => Option<bool>,
        /// Whether the client's key is one of the proxy's own, on v8 hosts.
        "IsNativeKey" is_native_key: Option<bool> => Option<bool>,
    }

    pub(crate) struct Failure<'a> {
        "StatusCode" status: Option<i64>,
        "Body" body: Hidden<'a>,
    }

    /// The tokens of one call. Only v8 hosts break them down further than the first seven.
    pub struct TokenCounts {
        /// Input tokens.
        "InputTokens" input: Option<i64> => u64,
        /// Output tokens.
        "OutputTokens" output: Option<i64> => u64,
        /// Reasoning tokens.
        "ReasoningTokens" reasoning: Option<i64> => u64,
        /// Cached tokens.
        "CachedTokens" cached: Option<i64> => u64,
        /// Tokens read from the cache.
        "CacheReadTokens" cache_read: Option<i64> => u64,
        /// Tokens written to the cache.
        "CacheCreationTokens" cache_creation: Option<i64> => u64,
        /// All tokens.
        "TotalTokens" total: Option<i64> => u64,
        /// Tokens cached for five minutes.
        "CacheCreation5mTokens" cache_creation_5m: Option<i64> => Option<u64>,
        /// Tokens cached for an hour.
        "CacheCreation1hTokens" cache_creation_1h: Option<i64> => Option<u64>,
        /// Input tokens of text.
        "TextInputTokens" text_input: Option<i64> => Option<u64>,
        /// Input tokens of images.
        "ImageInputTokens" image_input: Option<i64> => Option<u64>,
        /// Input tokens of audio.
        "AudioInputTokens" audio_input: Option<i64> => Option<u64>,
        /// Input tokens of video.
        "VideoInputTokens" video_input: Option<i64> => Option<u64>,
        /// Input tokens of files.
        "FileInputTokens" file_input: Option<i64> => Option<u64>,
        /// Cached tokens of text.
        "CachedTextTokens" cached_text: Option<i64> => Option<u64>,
        /// Cached tokens of images.
        "CachedImageTokens" cached_image: Option<i64> => Option<u64>,
        /// Cached tokens of audio.
        "CachedAudioTokens" cached_audio: Option<i64> => Option<u64>,
        /// Output tokens of text.
        "TextOutputTokens" text_output: Option<i64> => Option<u64>,
        /// Output tokens of images.
        "ImageOutputTokens" image_output: Option<i64> => Option<u64>,
        /// Output tokens of audio.
        "AudioOutputTokens" audio_output: Option<i64> => Option<u64>,
    }
}

impl UsageRecord<'_> {
    /// The client's [scope](crate::RequestMetadata::caller_scope), as the other hooks see it.
    pub fn caller_scope(&self) -> Option<String> {
        crate::types::caller_scope(&self.client_key.0)
    }

    /// The upstream's status, if the call failed with one.
    pub fn failure_status(&self) -> Option<StatusCode> {
        self.failure.status.view()
    }

    /// The upstream's error, which can quote a key.
    pub fn failure_body(&self) -> Option<&str> {
        self.failure.body.view()
    }
}

#[doc(hidden)]
pub fn declare<P: UsageObserver>(registry: &mut Registry<P>, _: Options<P>) {
    registry.flag("usage_plugin");
    registry.on(method::USAGE_HANDLE, |call| {
        let (plugin, record) = (call.plugin()?, call.parse_text()?);
        // Around an update v8 sends a record that failed again, and it may be counted already.
        Error::catch(|| plugin.observe_usage(&call.context(""), &record))
            .unwrap_or_else(|error| error.log(call.method));
        unchanged()
    });
}
