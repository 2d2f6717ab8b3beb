//! The plugin in the real proxy: `cargo test -- --ignored`, with `CLIPROXY_HOST` set.

use cliproxy_sdk::testing::proxy::*;

#[test]
#[ignore = "needs a proxy"]
fn a_blocked_models_prompt_never_goes_upstream() {
    let upstream = Upstream::saying("hi");
    let setup = Host::builder().upstream(&upstream);
    let host = setup.plugin(Library::current(), "").start();
    assert_eq!(host.chat(MOCK_MODEL, "public").send().chat_text(), "hi");

    host.reload(|setup| setup.settings("{{id}}", "blocked_models: [mock]"));
    host.chat(MOCK_MODEL, "private").send();
    assert!(!upstream.last().body.contains("private"));
}
