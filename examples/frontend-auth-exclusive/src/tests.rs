use cliproxy_sdk::testing::*;

use super::*;

#[test]
fn only_the_exact_header_gets_in() {
    let host = Harness::new::<OnlyWayIn>("");
    let with = |value| TestRequest::get("/v1/models").header("X-Example-Frontend-Auth", value);
    assert!(host.declares("frontend_auth_provider_exclusive"));
    assert_eq!(host.authenticate(&with("exclusive")).principal(), Some(NAME));
    assert_eq!(host.authenticate(&with("Exclusive")), Verdict::NotMine);
}
