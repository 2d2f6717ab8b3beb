//! A plugin that rejects its first settings keeps its form, unless the host can roll an update back.

use std::fs;

use cliproxy_sdk::testing::Harness;
use cliproxy_tests::*;

const BAD: &str = "round: 5x";

#[test]
fn it_registers_only_its_form_until_the_settings_are_good() {
    for schema in [1, 3, 11] {
        let host = Harness::library(fixture("ticker").path).schema(schema).load().unwrap();
        assert!(host.configure(BAD).unwrap_err().message.contains("`round`"));
        assert!(host.manifest()["metadata"]["ConfigFields"].to_string().contains("Not applied"));
        assert!(host.logged("this plugin serves nothing"));
        assert!(!host.declares("executor"));

        host.configure("round: 5").unwrap();
        assert!(host.declares("executor"));
    }
}

#[test]
fn an_update_fails_its_registration_where_that_brings_the_old_version_back() {
    for (schema, rolls_back) in [(3, false), (11, true)] {
        let (folder, ticker) = (tempfile::tempdir().unwrap(), fixture("ticker"));
        let [old, new] = ["1.0.0", "1.1.0"].map(|version| {
            let path = folder.path().join(ticker.clone().versioned(version).file_name());
            fs::copy(&ticker.path, &path).unwrap();
            Harness::library(path).in_place().schema(schema)
        });
        let _running = old.start().unwrap();
        let update = new.load().unwrap();
        update.configure(BAD).unwrap_err();
        assert_eq!(update.manifest().is_null(), rolls_back, "schema {schema}");

        // A host that had nothing to go back to asks the same instance again.
        update.configure(BAD).unwrap_err();
        assert!(!update.manifest().is_null());
    }
}
