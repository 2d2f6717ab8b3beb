//! The plugin in the real proxy: `cargo test -- --ignored`, with `CLIPROXY_HOST` set.

use cliproxy_sdk::testing::proxy::*;

#[test]
#[ignore = "needs a proxy"]
fn the_preferred_credential_takes_every_request() {
    let upstream = Upstream::saying("hi");
    let setup = Host::builder().upstream(&upstream);
    // Both credentials match. Left alone, the proxy would take turns.
    let host = setup.plugin(Library::current(), "prefer: mock").start();

    host.chat(MOCK_MODEL, "one").send().ok();
    host.chat(MOCK_MODEL, "two").send().ok();
    let requests = upstream.requests();
    assert_eq!(requests[0].bearer(), requests[1].bearer());
}
