//! One module for each thing that a plugin can do: its trait, request, reply and `declare`.

pub mod auth_provider;
#[cfg(feature = "protocols")]
pub mod body_patcher;
#[cfg(feature = "protocols")]
pub mod chunk_interceptor;
pub mod command_line;
#[cfg(feature = "protocols")]
pub mod executor;
pub mod extension;
pub mod frontend_auth;
pub mod lifecycle;
pub mod management;
#[cfg(feature = "protocols")]
pub mod meter;
pub mod model_provider;
pub mod model_registrar;
pub mod model_router;
#[doc(hidden)]
pub mod probe;
pub mod quota_provider;
pub mod request_completion;
#[cfg(feature = "protocols")]
pub mod request_interceptor;
pub mod request_normalizer;
pub mod request_translator;
#[cfg(feature = "protocols")]
pub mod response_interceptor;
pub mod response_normalizer;
pub mod response_translator;
pub mod scheduler;
#[cfg(feature = "protocols")]
pub mod stream_rewriter;
pub mod thinking_applier;
pub mod usage_observer;
pub mod websocket_observer;

mod call;
mod change;
#[doc(hidden)]
mod field;
#[doc(hidden)]
mod options;
mod ordering;
#[doc(hidden)]
mod registry;

pub(crate) use call::{Call, Reply, reply, unchanged};
pub use field::{Field, Initialized, Unmanaged};
pub use options::{OnError, Options, Phase, Scope};
pub use registry::{About, Registry};
pub(crate) use registry::{Moment, Need};
