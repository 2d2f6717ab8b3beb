use std::{fs, io};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::rig::*;

const PACKAGE: &str = "package --library built --out dist";

fn ready() -> (Folder, Vec<u8>) {
    let reply = registration(|_| ());
    let (folder, built) = (Folder::with_stub(&reply), stub(&reply));
    folder.write("built", &built);
    (folder, built)
}

#[test]
fn a_release_follows_the_stores_rules_and_repeats_exactly() {
    let (folder, built) = ready();
    let (os, arch) = platform();
    let name = format!("stub_1.0.0_{os}_{arch}.zip");
    folder.write("dist/stub_1.0.0_z_z.zip", "earlier").write("dist/stub_0.9.0_z_z.zip", "older");
    folder.run(&format!("{PACKAGE} --tag v1.0.0")).ok().says(&name);

    let archive = fs::read(folder.path("dist").join(&name)).unwrap();
    let mut zip = zip::ZipArchive::new(io::Cursor::new(&archive)).unwrap();
    assert_eq!(zip.len(), 1);
    let mut file = zip.by_name(&library("stub")).unwrap();
    assert_eq!(file.last_modified().unwrap().year(), 1980);
    let mut unpacked = Vec::new();
    io::copy(&mut file, &mut unpacked).unwrap();
    assert!(unpacked == built);

    let sum = |bytes: &[u8]| Sha256::digest(bytes).iter().map(|b| format!("{b:02x}")).collect();
    let (new, earlier): (String, String) = (sum(&archive), sum(b"earlier"));
    let checksums = format!("{new}  {name}\n{earlier}  stub_1.0.0_z_z.zip\n");
    assert_eq!(folder.read("dist/checksums.txt"), checksums);
    assert_eq!(
        serde_json::from_str::<Value>(&folder.read("dist/registry-entry.json")).unwrap(),
        json!({
            "id": "stub", "name": "stub", "description": "A stub", "author": "Example",
            "version": "1.0.0", "repository": REPOSITORY,
        })
    );

    folder.write("built", &built).run(PACKAGE).ok();
    assert_eq!(folder.read("dist/checksums.txt"), checksums);
}

#[test]
fn bad_names_and_placeholders_are_refused() {
    let (folder, _) = ready();
    for tag in ["1.0.0", "v1.0.1"] {
        folder.run(&format!("{PACKAGE} --tag {tag}")).refused("must be `v1.0.0`");
    }
    let changed = |from, to| METADATA.replace(from, to);
    for (name, version, metadata, cause) in [
        ("_stub", "1.0.0", METADATA.into(), "not a valid plugin id"),
        ("stub", "1.0.0", format!("{METADATA}\nmetadata.cliproxy.id = 'a/b'"), "`a/b` is not"),
        ("stub", "1.0.0-v2", METADATA.into(), "not a usable version"),
        ("stub", "1.0.0", String::new(), "`authors` and `repository` and `description`"),
        ("stub", "1.0.0", changed("Example", "unknown"), "set `authors`"),
        (
            "stub",
            "1.0.0",
            changed(REPOSITORY, cliproxy_abi::name::NO_REPOSITORY),
            "set `repository`",
        ),
        ("stub", "1.0.0", changed("/stub", "/stub.git"), "without `.git`"),
        ("stub", "2.0.0", METADATA.into(), "registers version 1.0.0, but Cargo.toml says 2.0.0"),
    ] {
        folder.manifest(name, version, &metadata).run(PACKAGE).refused(cause);
    }
    assert!(!folder.path("dist").exists());
}

#[test]
fn a_library_that_would_not_load_is_refused() {
    let (folder, built) = ready();
    let other_cpu = if platform().1 == "amd64" { "aarch64" } else { "x86_64" };
    folder
        .run(&format!("{PACKAGE} --target {other_cpu}-unknown-linux-gnu"))
        .refused("is built for");
    folder.run("package --target x86_64-unknown-linux-musl").refused("musl build loads no plugins");
    folder.run("package --target wasm32-wasip1").refused("the store's targets are");
    let twice = "--target x86_64-pc-windows-msvc --target x86_64-pc-windows-gnu";
    folder.run(&format!("package {twice}")).refused("two targets are for windows/amd64");

    let anonymous = registration(|it| it["metadata"]["Author"] = json!("unknown"));
    let mut cases = vec![
        (patched(&built, "plugin_init", "plugin_exit"), "does not export `cliproxy_plugin_init`"),
        (built[..200].to_vec(), "not a whole shared library"),
        (stub(&anonymous), "registers the placeholder `unknown`"),
        (stub(""), "ends the process"),
    ];
    if cfg!(target_os = "linux") {
        cases.push((patched(&built, "libc.so.6", "libc.so"), "linked against musl"));
        cases.push((example("scheduler"), "which is newer than 2.17"));
    }
    for (library, cause) in cases {
        folder.write("built", library).run(PACKAGE).refused(cause);
    }
    assert!(!folder.path("dist").exists());
}

#[test]
fn a_missing_zigbuild_comes_with_the_way_to_get_it() {
    let folder = Folder::with_stub("");
    let mut package = folder.command(&["package", "--target", "x86_64-unknown-linux-gnu"]);
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap();
    package
        .env("CARGO", env!("CARGO"))
        .env("PATH", toolchain)
        .env("CARGO_HOME", folder.path("home"));
    Run::of(&mut package).refused("pip install cargo-zigbuild");
}
