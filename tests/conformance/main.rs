//! Tests of the C ABI and of real libraries, which need no proxy.

mod attributes;
mod background;
mod cache;
mod compile_errors;
mod completion;
mod database;
mod errors;
mod executor;
mod filters;
mod form;
mod half_an_emoji;
mod harness;
#[cfg(unix)]
mod header;
mod host_calls;
mod host_versions;
mod interceptors;
mod libraries;
mod limits;
mod management;
mod meter;
mod newer_hosts;
mod pool;
mod ports;
mod providers;
mod relay;
mod safety;
mod stream_rewriter;
