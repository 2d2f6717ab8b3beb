//! Settings after the host's own YAML library has read and written them.

use cliproxy_tests::*;
use serde_json::{Value, json};

fn start(yaml: &str) -> Host {
    let anchor = "&outside 1";
    Host::builder().set("max-retry-interval", anchor).plugin(fixture("settings"), yaml).start()
}

fn read(host: &Host) -> Value {
    host.manage("GET", "/plugins/settings/read").send().ok().json()
}

#[test]
fn what_was_typed_arrives() {
    let host = start(
        "Deny: on # for now\n名 称: 1.10\nwait: 1.5h\nstatuses: ['429', 503.0]\ncolour: canary\n\
         routes:\n- &first {auth-id: 007, enabled: yes}\n- {<<: *first, enabled: off}",
    );
    let expected = json!({
        "deny": true, "名 称": "1.10", "wait": {"secs": 5400, "nanos": 0}, "statuses": [429, 503],
        "routes": [{"auth_id": "007", "enabled": true}, {"auth_id": "007", "enabled": false}],
    });
    assert_eq!(read(&host), expected);
    let log = host.log();
    assert_eq!(log.matches("`colour` is not a setting").count(), 1);
    assert!(!log.contains("canary"));
}

#[test]
fn the_form_is_listed_and_what_it_saves_arrives() {
    let host = start("");
    let fields = &host.plugin("settings")["config_fields"];
    assert_eq!([&fields[0]["type"], &fields[1]["name"]], ["boolean", "名 称"]);
    assert_eq!(fields[0]["description"], "Whether to refuse. Default: false.");
    for name in ["off", "09:30", "null", "~", "007", "2027-01-02", "!a: #b", "one\n two\n", ""] {
        host.manage("PATCH", "/plugins/settings/config").json(&json!({"名 称": name})).send().ok();
        wait_until(name, || read(&host)["名 称"] == name);
    }
}

#[test]
fn a_bad_reload_is_explained_and_changes_nothing() {
    let host = start("deny: true");
    for (yaml, cause) in [
        ("denny: false", "`denny`: no such key; did you mean `deny`?"),
        ("deny: canary", "`deny`: expected true or false"),
        ("statuses: [*outside]", "`statuses[0]`: an alias to an anchor outside"),
    ] {
        host.reload(|setup| setup.settings("settings", yaml));
        host.wait_for_log(cause);
        assert_eq!(read(&host)["deny"], true);
    }
    assert!(!host.log().contains("canary"));
}
