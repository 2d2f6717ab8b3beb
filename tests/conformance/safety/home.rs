//! A plugin's id and data folder do not depend on where the host copies it, or under what name.

use std::{env::consts::DLL_SUFFIX, fs};

use cliproxy_sdk::testing::{Harness, TestRequest};
use cliproxy_tests::*;

#[test]
fn every_host_keeps_the_id_and_the_state_across_loads() {
    for schema in [3, 10, 11] {
        let setup = Harness::library(fixture("ticker").path).id("my-vault").schema(schema);
        let mut host = setup.config("start_takes: 1ms").start().unwrap();
        for requests in 1..=2 {
            assert_eq!(host.execute(&TestRequest::chat("1 0 1").model("ticker")).content(), "0 ");
            host.wait_until(|host| host.logged("my-vault: starting"));
            host = host.restart().unwrap();
            let state =
                fs::read_to_string(host.folder().join("plugins/data/my-vault/counts.state"));
            assert!(state.unwrap().contains(&format!(r#""requests":{requests}"#)));
        }
        assert_eq!(host.folder().join("plugins/.shadow").exists(), schema > 3);
    }
}

#[test]
fn a_copy_whose_original_is_not_found_keeps_no_state_anywhere() {
    let failure = Harness::library(fixture("ticker").path).temporary_copy().start().unwrap_err();
    assert!(failure.message.contains("set CLIPROXY_PLUGIN_DATA"), "{failure}");
}

const DIGEST: &str = "0123456789abcdef0123456789abcdef";

/// A process that loads `copy` from the temporary folder, and has the ticker installed as `files`.
fn with_copy(copy: &str, files: &[&str]) -> CHost {
    let ticker = fixture("ticker");
    let host = CHost::load(&ticker.clone().named(&format!("cliproxy-pluginhost/pid-1/{copy}")));
    for file in files {
        let path = host.dir().join(format!("{file}{DLL_SUFFIX}"));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::copy(&ticker.path, path).unwrap();
    }
    fs::write(host.dir().join("config.yaml"), "plugins: {enabled: true, dir: 'my plugins'}")
        .unwrap();
    host.start("").then("shutdown")
}

#[test]
fn a_temporary_copy_finds_the_configured_folder() {
    let known = format!("cliproxy-plugin-b-{DIGEST}-2");
    let misleading = format!("cliproxy-plugin-b-2-{DIGEST}");
    for (copy, files) in [
        ("anything", &["my plugins/b-v1.0.0", "my plugins/b (1)", "plugins/b"][..]),
        (&misleading, &["my plugins/b"]),
        (&known, &["my plugins/a", "my plugins/b", "my plugins/c"]),
    ] {
        let host = with_copy(copy, files);
        assert_eq!(host.run().last_reply()["ok"], true);
        let ids = fs::read_dir(host.dir().join("my plugins/data")).unwrap();
        assert_eq!(Vec::from_iter(ids.map(|id| id.unwrap().file_name())), ["b"]);
        assert!(!host.dir().join("plugins/data").exists());
    }
}

#[test]
fn state_does_not_start_empty_where_the_plugin_cannot_be_sure() {
    let refusal = |host: &CHost| host.run().last_reply()["result"]["not_serving"].to_string();
    let twins = with_copy("anything", &["my plugins/a", "my plugins/b"]);
    assert!(refusal(&twins).contains("its data folder is unknown"));

    let moved = with_copy("anything", &["my plugins/b"]);
    fs::create_dir_all(moved.dir().join("plugins/data/b")).unwrap();
    fs::write(moved.dir().join("plugins/data/b/counts.state"), "").unwrap();
    assert!(refusal(&moved).contains("its files are in plugins/data/b"));
    fs::create_dir_all(moved.dir().join("my plugins/data/b")).unwrap();
    assert_eq!(moved.run().last_reply()["result"]["capabilities"]["executor"], true);
}
