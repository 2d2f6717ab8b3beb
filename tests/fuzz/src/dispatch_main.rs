//! An input is a line with a method, and then a request. If the line also names a format, what
//! follows is a body in that format.

#![no_main]

mod dispatch;

use std::sync::{LazyLock, Mutex};

use dispatch::{FORMATS, Plugins};

static PLUGINS: LazyLock<Mutex<(Plugins, u64)>> = LazyLock::new(|| (Plugins::start(), 0).into());

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some(end) = input.iter().position(|&byte| byte == b'\n') else { return };
    let (Ok(line), request) = (str::from_utf8(&input[..end]), &input[end + 1..]) else { return };
    let (plugins, calls) = &mut *PLUGINS.lock().unwrap();
    match line.split_once(' ') {
        Some((method, format)) if FORMATS.contains(&format) => {
            plugins.check_body(method, format, request)
        }
        _ => plugins.check_raw(line, request),
    }
    *calls += 1;
    // The harness keeps every log line.
    if *calls % 500 == 0 {
        std::mem::replace(plugins, Plugins::start()).assert_no_panic();
    }
});
