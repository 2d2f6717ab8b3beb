//! `Database`: migrations, and files from other versions.

use std::{fs, path::PathBuf};

use cliproxy_sdk::database::Database;
use cliproxy_sdk::{prelude::*, testing::*};

const MIGRATIONS: &[&str] = &[
    "CREATE TABLE notes (text TEXT)",
    "ALTER TABLE notes ADD size INTEGER; UPDATE notes SET size = length(text)",
    "CREATE UNIQUE INDEX once ON notes (text)",
    "CREATE TABEL typo (x)",
];

#[derive(serde::Deserialize, Config)]
struct Settings {
    version: usize,
}

/// Runs the SQL that it is sent, and gives the first value of each row.
#[management]
struct Notes {
    #[config]
    settings: Live<Settings>,
    #[init(Database::new(cx, "notes", &MIGRATIONS[..settings.get().version])?)]
    notes: Database,
}

impl Management for Notes {
    fn routes(routes: &mut Routes<Self>) {
        routes.post("sql", |plugin, _, sql: String| {
            plugin.notes.with(|db| {
                db.prepare(&sql)?.query_map([], |row| row.get(0))?.collect::<Result<Vec<i64>, _>>()
            })
        });
    }
}

fn start(version: usize) -> Result<Harness, Failure> {
    Harness::plugin::<Notes>().id("notes").config(&format!("version: {version}")).start()
}

fn switch(host: Harness, version: usize) -> Harness {
    host.configure(&format!("version: {version}")).unwrap();
    host.restart().unwrap()
}

fn run(host: &Harness, sql: &str) -> Outcome {
    host.manage(&TestRequest::post("/plugins/notes/sql", json!(sql).to_string()))
}

fn file(host: &Harness) -> PathBuf {
    host.folder().join("data/notes.sqlite")
}

#[test]
fn the_first_format_opens_and_is_migrated_once() {
    let host = start(2).unwrap();
    fs::write(file(&host), include_bytes!("../stored/notes-1.sqlite")).unwrap();
    assert_eq!(run(&host, "SELECT size FROM notes").json(), json!([5]));
    assert_eq!(run(&switch(host, 2), "PRAGMA user_version").json(), json!([2]));
}

#[test]
fn a_newer_file_is_left_alone_until_its_version_is_back() {
    let host = start(2).unwrap();
    run(&host, "INSERT INTO notes VALUES ('a', 1)");
    let host = switch(host, 1);
    let before = fs::read(file(&host)).unwrap();
    assert_eq!(run(&host, "DELETE FROM notes").status(), 500);
    assert!(host.logged("has had 2 migrations"), "{:?}", host.logs());
    assert_eq!(fs::read(file(&host)).unwrap(), before);
    assert_eq!(run(&switch(host, 2), "SELECT count(*) FROM notes").json(), json!([1]));
}

#[test]
fn a_migration_that_fails_leaves_the_file_to_the_previous_version() {
    let host = start(1).unwrap();
    run(&host, "INSERT INTO notes VALUES ('twice'), ('twice')");
    let host = switch(host, 3);
    assert_eq!(run(&host, "SELECT 1").status(), 500);
    assert!(host.logged("migration 3: UNIQUE"), "{:?}", host.logs());
    assert_eq!(run(&switch(host, 1), "SELECT count(*) FROM notes").json(), json!([2]));
}

#[test]
fn a_mistake_in_the_sql_fails_the_registration() {
    assert!(start(4).unwrap_err().to_string().contains("migration 4"));
}

#[test]
fn a_transaction_left_open_swallows_no_later_row() {
    let host = start(1).unwrap();
    run(&host, "BEGIN");
    run(&host, "INSERT INTO notes VALUES ('a')");
    assert_eq!(run(&switch(host, 1), "SELECT count(*) FROM notes").json(), json!([1]));
}

#[cfg(unix)]
#[test]
fn only_the_owner_can_read_it() {
    use std::os::unix::fs::PermissionsExt;
    let host = start(1).unwrap();
    run(&host, "INSERT INTO notes VALUES ('a')");
    for entry in fs::read_dir(host.folder().join("data")).unwrap().map(Result::unwrap) {
        assert_eq!(entry.metadata().unwrap().permissions().mode() & 0o077, 0, "{entry:?}");
    }
}
