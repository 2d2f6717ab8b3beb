//! Tests of the C ABI and of real libraries, which need no proxy.

mod compile_errors;
#[cfg(unix)]
mod header;
mod management;
mod executor;
mod stream_rewriter;
mod ports;
mod attributes;
mod newer_hosts;
mod host_calls;
mod background;
mod half_an_emoji;
mod libraries;
mod safety;
mod harness;
