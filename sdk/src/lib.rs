//! Write [CLIProxyAPI](https://github.com/router-for-me/CLIProxyAPI) plugins in Rust.
//!
//! A plugin is a `cdylib` crate with one struct, an attribute for each capability, and the trait of
//! the same name:
//!
//! ```
//! use cliproxy_sdk::prelude::*;
//!
//! #[scheduler]
//! struct HighestPriority;
//!
//! impl Scheduler for HighestPriority {
//!     fn pick(&self, _: &Context, request: &PickRequest) -> Result<Pick> {
//!         Ok(request.candidates().max_by_key(|c| c.priority()).map_or(Pick::Pass, Pick::from))
//!     }
//! }
//! ```
//!
//! Handlers are synchronous and run on many threads at once. They reach the host through
//! [`Context`], and its log through the [`log`] crate's macros.
//!
//! The [guide] goes from nothing to a published plugin.
//!
//! # By task
//!
//! | To | Implement | With |
//! |---|---|---|
//! | Serve a model, or relay to an upstream | [`Executor`] | [`Writer`], [`Conversation`], [`protocol`] |
//! | List models | [`ModelRegistrar`], [`ModelProvider`] | [`Model`] |
//! | Log in to accounts, and report their quota | [`AuthProvider`], [`QuotaProvider`] | [`Account`], `oauth`, [`cache`] |
//! | Choose a request's credential or provider | [`Scheduler`], [`ModelRouter`] | [`Pick`], [`Route`], [`sessions`], [`proxy_config`] |
//! | Let clients in | [`FrontendAuth`] | [`Secret`] |
//! | Change or refuse a request | [`RequestInterceptor`], [`BodyPatcher`] | [`Edit`], [`Texts`] |
//! | Change a reply | [`ResponseInterceptor`], [`StreamRewriter`], [`ChunkInterceptor`] | [`Texts`], [`Passage`] |
//! | Adjust the host's translation | [`RequestTranslator`], [`RequestNormalizer`], [`ResponseTranslator`], [`ResponseNormalizer`], [`ThinkingApplier`] | [`Format`] |
//! | Count and limit use | [`Meter`] | [`limits`], `database` |
//! | Watch requests | [`RequestCompletion`], [`UsageObserver`], [`WebSocketObserver`] | [`PerRequest`] |
//! | Add pages, routes or flags | [`Management`], [`CommandLine`] | [`Routes`] |
//! | Work in the background | [`Lifecycle`] | [`Timers`], [`timers`], [`Saved`] |
//! | Use what a newer host has added | [`Extension`] | [`Context::call`] |
//!
//! # Cargo features
//!
//! Only `protocols` is on by default. A plugin that needs none of it builds sooner with
//! `default-features = false`, as the scheduler template does.
//!
//! | Feature | Adds |
//! |---|---|
//! | `protocols` | Executors, interceptors, the body patcher, the stream rewriter and the meter; the modules [`protocol`] and [`limits`]; [`Context::models`] and [`HttpStream::events`] |
//! | `http-client` | The SDK's own HTTP client, which a credential with its own proxy needs |
//! | `oauth` | The module `oauth`, a login kit, and `http-client` |
//! | `matcher` | `protocol::Matcher`, the search for words and patterns in a stream |
//! | `random` | `Secret::random`, for keys and login states. `oauth` turns it on |
//! | `redis` | [`Limits`](limits::Limits) that replicas share |
//! | `sqlite` | The module `database` |
//! | `testing` | The module `testing`, for `[dev-dependencies]` |
//!
//! # Fields
//!
//! The struct is built once, at registration, and kept across reloads.
//!
//! | Field | First value |
//! |---|---|
//! | `#[config] settings: Live<S>` | the [settings](trait@Config), swapped at each reload |
//! | [`Saved<T>`] | what the last run left |
//! | [`PerRequest<T>`] | empty |
//! | [`Limits`](limits::Limits) | the counts that the last run left |
//! | `#[init(expression)] field: T` | the expression, which can use `?`, `cx` and the fields above it |
//! | any other | its `Default` |

#![warn(missing_docs)]
// Much of the core is there for what `protocols` adds.
#![cfg_attr(not(feature = "protocols"), allow(dead_code, unused_imports))]

// The macros name this crate by its path, also in its own tests.
#[cfg(test)]
extern crate self as cliproxy_sdk;

pub mod cache;
mod capability;
mod config;
pub mod credential;
#[cfg(feature = "sqlite")]
pub mod database;
pub mod error;
mod ffi;
mod host;
#[cfg(feature = "protocols")]
pub mod limits;
#[cfg(feature = "protocols")]
pub mod meter;
#[cfg(feature = "oauth")]
pub mod oauth;
#[cfg(feature = "protocols")]
pub mod protocol;
pub mod proxy_config;
mod runtime;
pub mod sessions;
mod state;
#[cfg(feature = "protocols")]
mod stream;
pub mod sync;
#[cfg(feature = "testing")]
pub mod testing;
mod types;
mod wire;

pub use bytes::Bytes;
pub use cliproxy_sdk_macros::{
    Config, auth_provider, command_line, extension, frontend_auth, lifecycle, management,
    model_provider, model_registrar, model_router, plugin, quota_provider, request_completion,
    request_normalizer, request_translator, response_normalizer, response_translator, scheduler,
    thinking_applier, usage_observer, websocket_observer,
};
pub use http::{Method, StatusCode};
pub use {log, serde_json};

pub use capability::auth_provider::{
    Account, AuthProvider, CredentialRequest, Login, LoginLabel, LoginPoll, LoginStart,
    ParseRequest,
};
pub use capability::command_line::{Command, CommandLine, Flag, Output};
pub use capability::extension::{Extension, Extensions};
pub use capability::frontend_auth::{FrontendAuth, FrontendRequest, Principal};
pub use capability::lifecycle::{Lifecycle, Timers};
pub use capability::management::{Management, ManagementRequest, Routes};
pub use capability::model_provider::{ModelList, ModelProvider};
pub use capability::model_registrar::ModelRegistrar;
pub use capability::model_router::{ModelRouter, Route, RouteRequest};
pub use capability::quota_provider::{Quota, QuotaBucket, QuotaProvider, QuotaRequest};
pub use capability::request_completion::{CompletedRequest, RequestCompletion, RequestOutcome};
pub use capability::request_normalizer::RequestNormalizer;
pub use capability::request_translator::{RequestPayload, RequestTranslator};
pub use capability::response_normalizer::ResponseNormalizer;
pub use capability::response_translator::{ResponsePayload, ResponseTranslator};
pub use capability::scheduler::{
    CanceledPick, Candidate, Continuity, ContinuityCandidate, ContinuityRequest, Offered, Pick,
    PickRequest, Scheduler,
};
pub use capability::thinking_applier::{Thinking, ThinkingApplier, ThinkingRequest};
pub use capability::usage_observer::{TokenCounts, UsageObserver, UsageRecord};
pub use capability::websocket_observer::{WebSocketEvent, WebSocketObserver};
#[doc(hidden)]
pub use config::derive as __config;
pub use config::{Config, Live};
pub use error::{Error, ErrorCode, ErrorKind, Result};
pub use host::{
    Affinity, AffinityStatus, Canceller, Context, CredentialFile, CredentialInfo, CredentialModels,
    Credentials, Http, HttpRequest, HttpStream, RecentRequests, WireProfile,
};
pub use runtime::Plugin;
pub use state::{PerRequest, Saved, State};
pub use types::{
    Body, Credential, Edit, Event, Fields, Format, Headers, HostSettings, Model, Query,
    RequestMetadata, Response, Secret, ThinkingSupport,
};

#[cfg(feature = "protocols")]
pub use {
    capability::body_patcher::BodyPatcher,
    capability::chunk_interceptor::{Chunk, ChunkChange, ChunkInterceptor},
    capability::executor::{Attribution, ExecuteRequest, Executor, ForwardedRequest},
    capability::meter::Meter,
    capability::request_interceptor::{InterceptRequest, RequestChange, RequestInterceptor},
    capability::response_interceptor::{InterceptResponse, ResponseChange, ResponseInterceptor},
    capability::stream_rewriter::StreamRewriter,
    cliproxy_sdk_macros::{body_patcher, chunk_interceptor, executor, meter},
    cliproxy_sdk_macros::{request_interceptor, response_interceptor, stream_rewriter},
    host::{ModelRequest, ModelStream, Models},
    protocol::{Attachment, Conversation, EventChange, FinishReason, Message, Part, Passage, Role},
    protocol::{TextKind, Texts, Tool, ToolCall, ToolResult, Usage, Writer},
    stream::Stream,
};

#[cfg(not(feature = "protocols"))]
pub use cliproxy_sdk_macros::{
    needs_protocols as body_patcher, needs_protocols as chunk_interceptor,
    needs_protocols as executor, needs_protocols as meter, needs_protocols as request_interceptor,
    needs_protocols as response_interceptor, needs_protocols as stream_rewriter,
};

#[cfg(all(doc, not(doctest)))]
#[doc = include_str!("../guide.md")]
///
/// The rest of the manual is in the repository's `docs` folder. Links to it are plain text here.
///
/// <style>.docblock a[href*=".md"] { color: inherit; pointer-events: none }</style>
pub mod guide {}

/// Running a [`Lifecycle`]'s timer on demand.
pub mod timers {
    pub use crate::capability::lifecycle::Trigger;
}

/// What a [`Management`] page needs beside its [`Routes`].
pub mod page {
    pub use cliproxy_sdk_macros::include_folder;
}

/// The types that every plugin uses, and the commonest capabilities. Import the others by name.
pub mod prelude {
    pub use serde_json::{Value, json};

    pub use crate::error::ErrorContext;
    pub use crate::{
        Body, Config, Context, Edit, Error, Format, Live, Model, Response, Result, Secret,
        StatusCode, executor, log, plugin, request_interceptor,
    };
    #[cfg(feature = "protocols")]
    pub use crate::{ExecuteRequest, Executor, FinishReason, Stream, Usage, Writer};
    #[cfg(feature = "protocols")]
    pub use crate::{InterceptRequest, RequestChange, RequestInterceptor};
    pub use crate::{Management, Routes, management};
    pub use crate::{Pick, PickRequest, Scheduler, scheduler};
}

/// What the macros' output calls. It can change in any release.
#[doc(hidden)]
pub mod __private {
    pub use cliproxy_abi::{HostApi, PluginApi};
    pub use cliproxy_sdk_macros::expand_plugin;

    pub use crate::capability::*;
    pub use crate::ffi::init;
    #[cfg(feature = "testing")]
    pub use crate::ffi::loader::Library;

    /// The events in a stream's chunks, however the host framed them. For the tool.
    #[cfg(feature = "testing")]
    pub fn events(chunks: &[String]) -> Vec<crate::Event> {
        let mut splitter = crate::protocol::Splitter::default();
        chunks.iter().filter_map(|it| splitter.events(it.as_bytes()).ok()).flatten().collect()
    }

    pub fn models(models: impl IntoIterator<Item: Into<crate::Model>>) -> Vec<crate::Model> {
        models.into_iter().map(Into::into).collect()
    }
}
