//! The plugin in the real proxy: `cargo test -- --ignored`, with `CLIPROXY_HOST` set.

use cliproxy_sdk::testing::proxy::*;

#[test]
#[ignore = "needs a proxy"]
fn the_model_is_listed_and_answers() {
    let setup = Host::builder().plugin(Library::current(), "prefix: 'You said: '");
    let host = setup.start();
    let model = "{{id}}";
    host.wait_for_model(model);

    let reply = host.chat_stream(model, "hello").send();
    assert_eq!(reply.chat_text(), "You said: hello");
}
