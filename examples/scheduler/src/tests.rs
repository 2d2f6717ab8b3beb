use cliproxy_sdk::testing::*;

fn pick(settings: &str) -> Result<Picked, Failure> {
    Harness::new::<super::Configured>(settings)
        .pick(&TestRequest::chat("hi").candidates(["a", "b"]))
}

#[test]
fn deny_beats_delegate_which_beats_the_id() {
    assert_eq!(
        pick("{deny: true, delegate: fill-first, auth_id: b}").unwrap_err().status,
        Some(403)
    );
    assert_eq!(pick("{delegate: fill-first, auth_id: b}"), Ok(Picked::FillFirst));
    assert_eq!(pick("delegate: round-robin"), Ok(Picked::RoundRobin));
    assert_eq!(pick("auth_id: b"), Ok(Picked::Candidate("b".into())));
    assert_eq!(pick("auth_id: c"), Ok(Picked::Pass));
}

#[test]
fn the_settings_in_upstreams_readme_work() {
    assert_eq!(pick("auth_id: \"\"\ndelegate: \"\"\ndeny: false"), Ok(Picked::Pass));
}

#[test]
fn a_typo_refuses() {
    assert_eq!(pick("deny: ture").unwrap_err().status, Some(503));
}
