//! Tests of the C ABI and of real libraries, which need no proxy.

mod compile_errors;
#[cfg(unix)]
mod header;
mod management;
mod executor;
mod stream_rewriter;
