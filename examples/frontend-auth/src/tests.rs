use cliproxy_sdk::testing::*;

use super::*;

#[test]
fn a_known_key_gives_its_name_and_others_go_to_the_next_provider() {
    let host = Harness::new::<NamedClients>("clients: {ci: key-1, unset: ''}");
    let request = TestRequest::chat("hi");
    assert_eq!(host.authenticate(&request.clone().bearer("key-1")).principal(), Some("ci"));
    assert_eq!(host.authenticate(&request.clone().bearer("key-2")), Verdict::NotMine);
    let anthropic = request.clone().header("x-api-key", "key-1");
    assert_eq!(host.authenticate(&anthropic).principal(), Some("ci"));
    assert_eq!(host.authenticate(&request), Verdict::NotMine);
}
