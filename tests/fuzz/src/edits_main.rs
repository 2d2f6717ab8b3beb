//! An input is a body and then steps, each after a `|`: `a/b=JSON` sets, and `a/b` removes.

#![no_main]

mod edits;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let mut parts = input.split('|');
    let body = parts.next().unwrap();
    let step = |text: &str| {
        let (path, value) = text.split_once('=').unwrap_or((text, ""));
        (path.split('/').map(String::from).collect(), serde_json::from_str(value).ok())
    };
    edits::check(body, &parts.map(step).collect::<Vec<_>>());
});
