//! The plugin in the real proxy: `cargo test -- --ignored`, with `CLIPROXY_HOST` set.

use cliproxy_sdk::testing::{json, proxy::*};

#[test]
#[ignore = "needs a proxy"]
fn a_credential_serves_the_upstreams_model() {
    let upstream = Upstream::saying("one two");
    let settings = format!("base_url: {}/v1\nmodels: [my-model]", upstream.url());
    let credential = json!({"type": "{{id}}", "api_key": "test-key"});
    let setup = Host::builder().credential("a.json", credential);
    let host = setup.plugin(Library::current(), &settings).start();
    host.wait_for_model("my-model");

    let reply = host.chat_stream("my-model", "hello").send();
    assert_eq!(reply.chat_text(), "one two");
    assert_eq!(upstream.last().bearer(), "test-key");
}
