//! An input is the body of an upstream's reply, which is tried in every format.

#![no_main]

mod replies;

libfuzzer_sys::fuzz_target!(|body: &[u8]| replies::check(body, &[1 + body.len() % 13]));
