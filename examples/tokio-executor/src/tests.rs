use cliproxy_sdk::testing::*;

use super::Typist;

#[test]
fn it_answers_whole_and_streamed() {
    let host = Harness::new::<Typist>("");
    for request in [TestRequest::chat("one two"), TestRequest::chat("one two").stream()] {
        assert_eq!(host.execute(&request).content(), "one two");
    }
}

#[test]
fn a_client_that_leaves_does_not_disturb_the_next() {
    let host = Harness::new::<Typist>("");
    let mut stream = host.open_stream(&TestRequest::chat(&"word ".repeat(100_000))).unwrap();
    assert!(stream.next().unwrap().is_ok());
    drop(stream);
    assert_eq!(host.execute(&TestRequest::chat("hi")).content(), "hi");
}
