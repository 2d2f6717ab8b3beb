//! Tests against the real proxy, which `CLIPROXY_HOST` names:
//! `cargo test -p cliproxy-tests --test real_host`

mod cli;
mod rig;
mod cooldown_scheduler;
mod oauth_provider;
mod page;
mod executors;
mod word_filter;
mod settings;
mod safety;
mod scheduler;
mod ports;
