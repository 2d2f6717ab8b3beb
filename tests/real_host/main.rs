//! Tests against the real proxy, which `CLIPROXY_HOST` names:
//! `cargo test -p cliproxy-tests --test real_host`

mod cli;
mod cooldown_scheduler;
mod executors;
mod headers;
mod http;
mod interceptor_reply;
mod oauth_provider;
mod page;
mod pool;
mod ports;
mod protocols;
mod rig;
mod safety;
mod scheduler;
mod secret_mask;
mod settings;
mod usage;
mod word_filter;
