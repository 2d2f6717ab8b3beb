use cliproxy_sdk::testing::*;

use super::*;

#[test]
fn the_flag_lists_the_files() {
    let host = Harness::new::<Cli>("");
    host.add_credential(TestCredential::from("a.json").provider("codex"));
    let exit = host.command(["-example-cli-command"]).unwrap();
    assert_eq!((exit.code, &*exit.stdout), (0, "credential files: 1\na.json\tcodex\n"));
}
