//! Whether a plugin's file and its block are where the proxy looks, under the same id.

use std::{fs, path::Path};

use super::Case;
use crate::{
    names,
    platform::Platform,
    proxy::{Config, Folder, PluginFile},
};

pub fn check(case: &mut Case, config: &Config, folder: &Folder) {
    let id = case.id;
    match case.block {
        Some(block) if block.enabled => {}
        Some(_) => case.problems.push(format!("`plugins.configs.{id}.enabled` is not true")),
        None => case.problems.push(format!(
            "the config has no `plugins.configs.{id}`, and a plugin needs `enabled: true` there"
        )),
    }

    let pinned = case.block.and_then(|block| block.pinned.as_ref());
    let others = folder.of(id).filter(|other| case.file.is_none_or(|file| file.path != other.path));
    let others: Vec<_> = others.map(|other| other.path.display().to_string()).collect();
    let others = others.join(", ");
    match (case.file, pinned) {
        (Some(_), _) if others.is_empty() => {}
        (Some(_), _) => case.notes.push(format!("the proxy passes over {others}")),
        (None, Some(version)) if !others.is_empty() => case.problems.push(format!(
            "`store` in its block pins version {version}, so the proxy passes over {others}"
        )),
        (None, _) => case.problems.push(missing(id, &config.plugins_dir)),
    }
}

fn missing(id: &str, root: &Path) -> String {
    if let Err(error) = names::check_id(id) {
        return error.to_string();
    }
    let here = Platform::current();
    let (own, extension) = (Folder::for_platform(root, &here), here.extension());
    let mut text = format!(
        "there is no {id}{extension} or {id}-v<version>{extension} in {} or {}",
        own.display(),
        root.display()
    );
    let mut similar = Vec::new();
    find_similar(root, &squash(id), 2, &mut similar);
    similar.sort();
    for path in similar {
        let in_place = path.parent().is_some_and(|parent| parent == root || parent == own);
        let reason = match PluginFile::new(path.clone(), &here) {
            _ if path.extension().is_some_and(|it| it == "zip") => "is still packed".to_owned(),
            _ if !in_place => "is in a folder that the proxy does not read".to_owned(),
            _ if path.is_symlink() => "is a symbolic link, which the proxy skips".to_owned(),
            Some(file) => format!("has the id `{}`, so rename it", file.id),
            None => format!("is not a valid id followed by {extension}"),
        };
        text += &format!("; {} {reason}", path.display());
    }
    text
}

/// Files whose names hold the id, whatever their case and punctuation.
fn find_similar(folder: &Path, id: &str, depth: u8, found: &mut Vec<std::path::PathBuf>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        // Saved state and the proxy's own copies are no misplaced plugins.
        if is_folder && depth > 0 && name != "data" && name != ".shadow" {
            find_similar(&entry.path(), id, depth - 1, found);
        } else if !is_folder {
            let name = squash(&name);
            if name.starts_with(id) || name.strip_prefix("lib").is_some_and(|it| it.starts_with(id))
            {
                found.push(entry.path());
            }
        }
    }
}

fn squash(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}
