use serde_json::json;

use crate::rig::*;

const ENABLED: &str =
    "plugins:\n  enabled: true\n  configs:\n    stub: {enabled: true, key: sk-secret}";

fn installed(folder: &Folder) -> Vec<String> {
    let (os, arch) = platform();
    folder.list(&format!("proxy/plugins/{os}/{arch}"))
}

#[test]
fn each_build_gets_its_own_name_and_changes_the_config_by_one_comment() {
    let folder = Folder::with_stub(&registration(|_| ()));
    folder.write("proxy/config.yaml", ENABLED);
    folder.write(&library("proxy/plugins/stub-v9.0.0"), "a later version");
    folder.write(&library("proxy/plugins/stub-two"), "another plugin");

    let mut names = Vec::new();
    for name in ["first", "second"] {
        folder.answer(&registration(|it| it["metadata"]["Name"] = json!(name)));
        assert_eq!(folder.run("install proxy/config.yaml").ok().stdout, "");
        let [file] = &installed(&folder)[..] else { panic!("{:?}", installed(&folder)) };
        assert!(file.starts_with("stub-v1.0.0+"));
        let config = format!("{ENABLED}\n# cargo cliproxy installed {file}\n");
        assert_eq!(folder.read("proxy/config.yaml"), config);
        names.push(file.clone());
    }
    assert_ne!(names[0], names[1]);
    assert_eq!(folder.list("proxy/plugins"), [platform().0, &library("stub-two")]);
}

#[test]
fn without_the_config_only_earlier_installs_are_removed() {
    let folder = Folder::with_stub(&registration(|_| ()));
    let (stored, earlier) = (library("stub-v1.0.0"), library("stub-v3.0.0+0123abcd"));
    folder.write(&format!("plugins/{stored}"), "").write(&format!("plugins/{earlier}"), "");
    folder.run("install plugins").ok();
    assert_eq!(folder.list("plugins"), [platform().0, &stored]);
    folder
        .write(&library("plugins/stub-v2.0.0"), "")
        .run("install plugins")
        .refused("would prefer");
}

#[test]
fn the_printed_block_enables_the_plugin() {
    let folder = Folder::with_stub(&registration(|_| ()));
    folder.write("proxy/plugins/note.txt", "");
    let run = folder.run("install proxy/plugins").ok().says("# limit: (integer) At most so many.");
    folder
        .write("proxy/config.yaml", run.stdout)
        .run("doctor proxy/config.yaml")
        .ok()
        .says("stub: ok");
}

#[test]
fn a_build_that_the_proxy_would_drop_replaces_nothing() {
    let folder = Folder::with_stub(&registration(|_| ()));
    folder.write("proxy/config.yaml", ENABLED).run("install proxy/config.yaml").ok();
    let before = (installed(&folder), folder.read("proxy/config.yaml"));

    folder.answer("").run("install proxy/config.yaml").refused("ends the process");
    folder
        .answer(&refusal("bad sk-secret"))
        .run("install proxy/config.yaml")
        .refused("bad [hidden]");
    assert_eq!((installed(&folder), folder.read("proxy/config.yaml")), before);
    folder.run("install proxy/config.yaml --no-verify").ok();
    assert_ne!(installed(&folder), before.0);

    folder.write("proxy/config.yaml", ENABLED.replace("key: sk-secret", "store: {version: 2.0.0}"));
    folder.run("install proxy/config.yaml").refused("loads only its version 2.0.0");
    folder.run("install proxy/absent").refused("cannot read proxy/absent");
}

#[test]
fn a_block_scalar_on_the_last_line_keeps_its_value() {
    let folder = Folder::with_stub(&registration(|_| ()));
    let config = format!("{ENABLED}\nnote: |\n  no line break follows");
    folder.write("proxy/config.yaml", &config).run("install proxy/config.yaml").ok();
    let comment = format!("# cargo cliproxy installed {}\n", installed(&folder)[0]);
    assert_eq!(folder.read("proxy/config.yaml"), comment + &config);
}
