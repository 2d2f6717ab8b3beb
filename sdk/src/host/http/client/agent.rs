//! How ureq is set up: trust, pooling and name lookups.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use http::Uri;
use ureq::config::Config;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};
use ureq::{Agent, Error};

use crate::sync::lock;

/// Each open stream has up to four buffers.
const BUFFER: usize = 32 << 10;
/// As in the host's client.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const ADDRESS_LIFETIME: Duration = Duration::from_secs(30);

pub(super) fn new() -> Agent {
    static TLS: LazyLock<TlsConfig> = LazyLock::new(|| {
        // rustls prefers aws-lc for its post-quantum key exchange; ring is far less C to build.
        #[allow(deprecated)]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        TlsConfig::builder()
            .unversioned_rustls_crypto_provider(provider)
            .root_certs(roots())
            .build()
    });
    let config = Config::builder()
        // The default comes from the environment, `NO_PROXY` included.
        .proxy(None)
        .tls_config(TLS.clone())
        .user_agent(concat!("cliproxy-sdk/", env!("CARGO_PKG_VERSION")))
        .accept("")
        .accept_encoding("")
        .http_status_as_error(false)
        .allow_non_standard_methods(true)
        .max_redirects(0)
        .timeout_resolve(Some(CONNECT_TIMEOUT))
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .input_buffer_size(BUFFER)
        .output_buffer_size(BUFFER)
        .max_response_header_size(BUFFER - 1)
        .max_idle_connections(256)
        .max_idle_connections_per_host(128)
        .max_idle_age(Duration::from_secs(50));
    Agent::with_parts(config.build(), DefaultConnector::new(), RecentAddresses::default())
}

/// What the host trusts: the system's certificates, or those of `SSL_CERT_FILE`.
#[cfg(not(target_os = "macos"))]
fn roots() -> RootCerts {
    let found = rustls_native_certs::load_native_certs().certs;
    found.iter().map(|der| ureq::tls::Certificate::from_der(der).to_owned()).into()
}

/// Mozilla's list. The keychain needs Apple's frameworks, which a build on Linux cannot link.
#[cfg(target_os = "macos")]
fn roots() -> RootCerts {
    RootCerts::WebPki
}

/// ureq looks a name up, on a new thread, for every request: even one that has a pooled connection.
#[derive(Debug, Default)]
struct RecentAddresses(Mutex<HashMap<String, (Instant, ResolvedSocketAddrs)>>);

impl Resolver for RecentAddresses {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, Error> {
        let name = uri.scheme().zip(uri.authority());
        let name = name.and_then(|(scheme, host)| DefaultResolver::host_and_port(scheme, host));
        let name = name.ok_or(Error::HostNotFound)?;
        let is_fresh = |found: &Instant| found.elapsed() < ADDRESS_LIFETIME;
        if let Some((_, addresses)) = lock(&self.0).get(&name).filter(|(at, _)| is_fresh(at)) {
            return Ok(addresses.clone());
        }
        let addresses = DefaultResolver::default().resolve(uri, config, timeout)?;
        let mut recent = lock(&self.0);
        recent.retain(|_, (at, _)| is_fresh(at));
        recent.insert(name, (Instant::now(), addresses.clone()));
        Ok(addresses)
    }
}
