//! Lists the manual's pages, so that rustdoc compiles every Rust block in them.

use std::{env, fs, path::PathBuf};

fn main() {
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR").unwrap()).join("..");
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let readmes = ["README.md", "README.zh-CN.md"].map(|name| root.join(name));
    let mut modules = String::new();
    for page in docs.chain(readmes).filter(|path| path.extension().is_some_and(|e| e == "md")) {
        let stem = page.file_stem().unwrap().to_string_lossy().to_lowercase();
        let name = stem.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        modules += &format!("#[doc = include_str!({page:?})] mod page_{name} {{}}\n");
    }
    fs::write(PathBuf::from(env::var("OUT_DIR").unwrap()).join("manual.rs"), modules).unwrap();
    println!("cargo::rerun-if-changed=../docs");
}
