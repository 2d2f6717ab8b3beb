//! Calls from a plugin to the host, reached through [`Context`].

mod cancellation;
mod clock;
mod context;
mod credentials;
mod home;
mod http;
mod in_flight;
mod link;
pub(crate) mod logger;
#[cfg(feature = "protocols")]
mod models;
#[cfg(feature = "protocols")]
mod nesting;
mod reader;
mod threads;
mod watch;

#[cfg(feature = "oauth")]
pub(crate) use self::http::is_loopback;
pub(crate) use self::http::{CredentialRules, proxy_setting};
pub use self::http::{Http, HttpRequest, HttpStream, WireProfile};
pub(crate) use cancellation::Cancellation;
pub(crate) use clock::Clock;
#[cfg(feature = "testing")]
pub(crate) use clock::MovedClock;
pub use context::Context;
pub(crate) use context::CredentialSource;
pub use credentials::{
    Affinity, AffinityStatus, CredentialFile, CredentialInfo, CredentialModels, Credentials,
    RecentRequests,
};
pub(crate) use home::{Home, expand_home};
pub(crate) use in_flight::{InFlight, Slot, Value};
pub(crate) use link::{Lease, Link, Transport};
#[cfg(feature = "protocols")]
pub use models::{ModelRequest, ModelStream, Models};
pub use watch::Canceller;
