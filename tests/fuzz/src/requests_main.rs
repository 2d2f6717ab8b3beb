//! An input is a request's body, which is tried in every format.

#![no_main]

mod requests;

libfuzzer_sys::fuzz_target!(|body: &str| requests::check(body));
