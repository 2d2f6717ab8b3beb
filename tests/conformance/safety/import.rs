//! Saved state that starts from another plugin's file.

use std::{collections::BTreeMap, fs, path::Path, path::PathBuf};

use cliproxy_sdk::{Saved, State, prelude::*, testing::*};
use serde::{Deserialize, Serialize};

#[derive(Deserialize, Config)]
struct Settings {
    file: PathBuf,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Team {
    members: Vec<String>,
    spent: BTreeMap<String, f64>,
}

#[derive(Default, Serialize, Deserialize)]
struct Teams {
    teams: Vec<Team>,
}

impl State for Teams {}

#[scheduler]
#[management]
#[plugin(export = false)]
struct Heir {
    #[config]
    settings: Live<Settings>,
    #[init(Saved::import(cx, "teams", &settings.get().file, |teams| Ok(Teams { teams }))?)]
    teams: Saved<Teams>,
}

impl Scheduler for Heir {
    fn pick(&self, _: &Context, _: &PickRequest) -> Result<Pick> {
        self.teams.update(|saved| saved.teams.clear()).map(|()| Pick::Pass)
    }
}

impl Management for Heir {
    fn routes(routes: &mut Routes<Self>) {
        routes.get("/teams", |plugin, _, ()| plugin.teams.read(|saved| saved.teams.clone()));
    }
}

fn start(file: &Path) -> Harness {
    Harness::new::<Heir>(&format!("file: {}", json!(file)))
}

fn teams(host: &Harness) -> Value {
    host.manage(&TestRequest::get("/teams")).json()
}

#[test]
fn the_file_is_imported_once_and_left_as_it_is() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("old.json");
    let host = start(&file);
    assert_eq!(teams(&host), json!([]));

    let written = r#"[{"members": null, "spent": {"a": 0.1, "b": null}}]"#;
    fs::write(&file, written).unwrap();
    let host = host.restart().unwrap();
    assert!(host.folder().join("data/teams.state").exists());
    assert_eq!(teams(&host), json!([{"members": [], "spent": {"a": 0.1}}]));

    host.pick(&TestRequest::chat("hi").candidates(["a"])).unwrap();
    assert_eq!(teams(&host.restart().unwrap()), json!([]));
    assert_eq!(fs::read_to_string(&file).unwrap(), written);
}

#[test]
fn a_file_that_holds_only_gos_empty_list_gives_the_default() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("old.json");
    fs::write(&file, "null\n").unwrap();
    assert_eq!(teams(&start(&file)), json!([]));
}

#[test]
fn a_damaged_file_is_named_and_imported_once_it_is_repaired() {
    for damaged in [r#"[{"members": "sk-canary"}]"#, r#"[{"members": ["sk-canary"#, ""] {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("old.json");
        fs::write(&file, damaged).unwrap();
        let host = start(&file);
        assert!(host.pick(&TestRequest::chat("hi").candidates(["a"])).is_err());
        assert!(host.logged("old.json") && !host.logged("canary"), "{:?}", host.logs());

        fs::write(&file, r#"[{"members": ["ann"]}]"#).unwrap();
        assert_eq!(teams(&host.restart().unwrap())[0]["members"], json!(["ann"]));
    }
}
