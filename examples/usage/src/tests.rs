use cliproxy_sdk::testing::*;

use super::*;

#[test]
fn totals_are_kept_for_each_model() {
    let host = Harness::new::<Totals>("");
    for model in ["a", "b", "a"] {
        host.usage(&TestRequest::chat("hi").model(model).tokens(5, 2)).unwrap();
    }
    assert!(host.logged("b used 7 tokens, 7 so far") && host.logged("a used 7 tokens, 14 so far"));
}
