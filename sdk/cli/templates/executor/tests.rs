use cliproxy_sdk::testing::*;

use super::Echo;

#[test]
fn repeats_the_message_whole_and_streamed() {
    let host = Harness::new::<Echo>("prefix: 'You said: '");
    let request = TestRequest::chat("hello");

    assert_eq!(host.execute(&request).content(), "You said: hello");
    assert_eq!(host.execute(&request.stream()).content(), "You said: hello");
}
