use cliproxy_sdk::testing::*;

use super::*;

#[test]
fn the_settings_shape_the_answer() {
    let request = TestRequest::chat("one two three").stream();
    let answer = |config| Harness::new::<Simple>(config).execute(&request);
    assert_eq!(answer("config1: true\nconfig3: 2").content(), "ONE TWO ");
    assert_eq!(answer("mode: safe").chunks().len(), answer("mode: fast").chunks().len() + 2);
}

#[test]
fn no_key_is_accepted_until_one_is_set() {
    let (host, request) = (Harness::new::<Simple>(""), TestRequest::chat("hi").bearer("k"));
    assert_eq!(host.authenticate(&request), Verdict::NotMine);
    host.configure("config2: k").unwrap();
    assert_eq!(host.authenticate(&request).principal(), Some("plugin-example"));
}

#[test]
fn usage_records_are_counted() {
    let host = Harness::new::<Simple>("");
    host.usage(&TestRequest::chat("hi")).unwrap();
    assert_eq!(host.manage(&TestRequest::get("/plugins/simple/status")).json()["usage_records"], 1);
}
