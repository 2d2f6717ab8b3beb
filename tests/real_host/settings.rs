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

fn description(host: &Host, plugin: &str, field: &str) -> String {
    let listed = host.plugin(plugin);
    let fields = listed["config_fields"].as_array().unwrap();
    let found = fields.iter().find(|it| it["name"] == field).expect(field);
    found["description"].as_str().unwrap().to_owned()
}

fn save(host: &Host, plugin: &str, values: Value) {
    host.manage("PATCH", &format!("/plugins/{plugin}/config")).json(&values).send().ok();
}

#[test]
fn a_rejected_value_shows_in_its_field_until_it_is_fixed() {
    let host = start("wait: 5s");
    save(&host, "settings", json!({"wait": "canary"}));
    wait_until("the warning", || description(&host, "settings", "wait").starts_with('⚠'));
    let warning = description(&host, "settings", "wait");
    assert!(warning.contains("expected a duration"), "{warning}");
    assert!(warning.contains("the last good settings stay in use"), "{warning}");
    assert!(!host.plugin("settings").to_string().contains("canary"));
    assert_eq!(read(&host)["wait"]["secs"], 5);

    save(&host, "settings", json!({"wait": "5s"}));
    wait_until("its end", || description(&host, "settings", "wait") == "Default: 0s.");
}

#[test]
fn a_choice_of_true_and_false_and_an_enum_with_data_can_be_saved() {
    let host = start("on_limit: {wait: 1s}");
    assert_eq!(description(&host, "settings", "on_limit"), "One of `pass`, `wait: …`, `retry: …`.");
    for (typed, expected) in [("retry: 3", json!({"retry": 3})), ("pass", json!("pass"))] {
        save(&host, "settings", json!({"on_limit": typed, "deny": "true"}));
        wait_until(typed, || read(&host)["on_limit"] == expected);
        assert_eq!(read(&host)["deny"], true);
    }
}

#[test]
fn a_plugin_with_a_required_setting_is_set_up_through_its_form() {
    let upstream = Upstream::saying("hello");
    let host = Host::builder().plugin(example("relay"), "").start();
    host.wait_for_log("`base_url`: is required");
    let warning = description(&host, "relay", "base_url");
    assert!(warning.contains("is required. For now, this plugin serves nothing."), "{warning}");
    assert!(!host.plugin("relay")["config_fields"].to_string().contains("\\u0026"));
    assert!(host.chat("relayed", "hi").send().status >= 400);

    let values = json!({"base_url": upstream.url(), "api_key": "key", "models": ["relayed"]});
    save(&host, "relay", values);
    host.wait_for_model("relayed");
    assert_eq!(host.chat("relayed", "hi").send().ok().chat_text(), "hello");
    assert!(!description(&host, "relay", "base_url").contains('⚠'));
}
