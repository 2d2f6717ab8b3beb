//! The plugin in the real proxy: `cargo test -- --ignored`, with `CLIPROXY_HOST` set.

use cliproxy_sdk::testing::proxy::*;

#[test]
#[ignore = "needs a proxy"]
fn a_request_is_counted() {
    let upstream = Upstream::saying("hi");
    let setup = Host::builder().upstream(&upstream);
    let host = setup.plugin(Library::current(), "").start();
    let route = "/plugins/{{id}}/counts";
    let counts = || host.manage("GET", route).send().ok().json();

    host.chat(MOCK_MODEL, "hello").send().ok();
    wait_until("the count", || counts()[0]["requests"] == 1);
}
