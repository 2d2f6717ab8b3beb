//! Tests of the C ABI and of real libraries, which need no proxy.

#[cfg(unix)]
mod header;
