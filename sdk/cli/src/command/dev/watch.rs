//! Notices saved files by their times, which works on any system and any mounted folder.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

pub struct Sources {
    package: PathBuf,
    times: BTreeMap<PathBuf, Option<SystemTime>>,
}

impl Sources {
    pub fn new(package: &Path, settings: Option<&Path>) -> Self {
        let manifests = package.ancestors().map(|folder| folder.join("Cargo.toml"));
        let files = manifests.chain(settings.map(Path::to_owned));
        let times = files.map(|file| (file, None)).collect();
        let mut sources = Self { package: package.to_owned(), times };
        sources.have_changed();
        sources
    }

    /// Also watches what cargo lists beside a library: included files, and path dependencies.
    pub fn add_inputs_of(&mut self, library: &Path) {
        let rule = fs::read_to_string(library.with_extension("d")).unwrap_or_default();
        let inputs = rule.split_once(": ").unwrap_or_default().1.replace("\\ ", "\0");
        for input in inputs.split_whitespace() {
            self.times.entry(input.replace('\0', " ").into()).or_insert_with_key(|it| modified(it));
        }
    }

    /// Whether a file was saved, added or removed since the last call.
    pub fn have_changed(&mut self) -> bool {
        // A module that has never compiled is in no list of cargo's.
        for file in rust_files(&self.package) {
            self.times.entry(file).or_default();
        }
        let mut changed = false;
        for (file, time) in &mut self.times {
            let now = modified(file);
            changed |= std::mem::replace(time, now) != now;
        }
        changed
    }
}

fn modified(file: &Path) -> Option<SystemTime> {
    fs::metadata(file).and_then(|it| it.modified()).ok()
}

/// Those in `src`, and the build script.
fn rust_files(package: &Path) -> Vec<PathBuf> {
    let (mut files, mut folders) = (vec![package.join("build.rs")], vec![package.join("src")]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push(entry.path());
            } else if entry.path().extension().is_some_and(|it| it == "rs") {
                files.push(entry.path());
            }
        }
    }
    files
}
