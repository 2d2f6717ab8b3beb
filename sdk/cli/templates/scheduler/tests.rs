use cliproxy_sdk::testing::*;

use super::Preference;

#[test]
fn picks_the_preferred_credential_if_it_is_offered() {
    let host = Harness::new::<Preference>("prefer: team-a");
    let pick = |ids: [&str; 2]| host.pick(&TestRequest::chat("hi").candidates(ids));

    let preferred = Picked::Candidate("team-a.json".into());
    assert_eq!(pick(["team-b.json", "team-a.json"]), Ok(preferred));
    assert_eq!(pick(["team-b.json", "team-c.json"]), Ok(Picked::Pass));
}
