use cliproxy_sdk::testing::*;

use super::*;

#[test]
fn a_login_is_pending_until_the_browser_comes_back() {
    let host = Harness::new::<Auth>("");
    let login = host.start_login().unwrap();
    assert_eq!(host.poll_login(&login).unwrap()["Status"], "pending");
    host.return_from_login(&login, "the-code").unwrap();
    assert_eq!(host.poll_login(&login).unwrap()["Auth"]["Metadata"]["token"], "the-code");
}

#[test]
fn a_refresh_replaces_the_token_and_keeps_the_rest() {
    let file = json!({"type": "example-auth", "token": "old", "note": "mine"});
    let reply = Harness::new::<Auth>("").refresh(&TestCredential::new("a.json", file)).unwrap();
    assert_eq!(reply["Auth"]["Metadata"]["token"].as_str().unwrap().len(), 43);
    assert_eq!(reply["Auth"]["Metadata"]["note"], "mine");
}

#[test]
fn only_its_own_files_are_claimed() {
    let host = Harness::new::<Auth>("");
    let claimed = |kind| {
        let reply = host.parse_credential(&TestCredential::from("a.json").provider(kind));
        reply.is_ok_and(|reply| reply["Handled"] == true)
    };
    assert!(claimed("example-auth") && !claimed("codex"));
}
