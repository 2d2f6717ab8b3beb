//! The C header and the Rust tables describe the same layout.

use std::{fs, mem::offset_of, process::Command};

use cliproxy_abi::{ABI_VERSION, Buffer, C_HEADER, HostApi, PluginApi};

/// Whether a C compiler accepts the header followed by these static assertions. Rust links with
/// the same `cc`, so it is there.
fn c_agrees(claims: &[String]) -> Result<(), String> {
    let dir = tempfile::tempdir().unwrap();
    let claims = claims.iter().map(|claim| format!("_Static_assert({claim}, \"{claim}\");\n"));
    fs::write(dir.path().join("check.c"), C_HEADER.to_owned() + &claims.collect::<String>())
        .unwrap();
    let flags =
        ["-std=c11", "-Wall", "-Wextra", "-Werror", "-pedantic", "-fsyntax-only", "check.c"];
    let output = Command::new("cc").args(flags).current_dir(&dir).output().expect("cc runs");
    output.status.success().then_some(()).ok_or(String::from_utf8_lossy(&output.stderr).into())
}

#[test]
fn the_c_header_has_the_same_layout() {
    macro_rules! layout {
        ($rust:ty = $c:literal: $($field:ident),*) => {vec![
            format!("sizeof({}) == {}", $c, size_of::<$rust>()),
            $(format!("offsetof({}, {}) == {}", $c, stringify!($field), offset_of!($rust, $field))),*
        ]};
    }
    let claims = [
        vec![format!("CLIPROXY_ABI_VERSION == {ABI_VERSION}")],
        layout!(Buffer = "cliproxy_buffer": ptr, len),
        layout!(HostApi = "cliproxy_host_api": abi_version, host_ctx, call, free_buffer),
        layout!(PluginApi = "cliproxy_plugin_api": abi_version, call, free_buffer, shutdown),
    ];
    c_agrees(&claims.concat()).unwrap_or_else(|error| panic!("{error}"));
    assert!(c_agrees(&["offsetof(cliproxy_buffer, len) == 0".into()]).is_err());
}
