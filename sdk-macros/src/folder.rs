//! `include_folder!`: a page's built files, as names and bytes.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, LitStr, Result};

pub fn include(input: TokenStream) -> Result<TokenStream> {
    let given: LitStr = syn::parse2(input)?;
    let package = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let folder = package.join(given.value());
    let fault = |cause: &str| Error::new(given.span(), format!("{}: {cause}", folder.display()));

    let index = fs::read_to_string(folder.join("index.html"))
        .map_err(|error| fault(&format!("index.html: {error}; build the page first")))?;
    let mut names = names(&folder, "").map_err(|error| fault(&error.to_string()))?;
    names.sort();
    if let Some(name) = names.iter().find(|name| index.contains(&format!("=\"/{name}\""))) {
        return Err(fault(&format!(
            "index.html asks for `/{name}`, which is outside the plugin's path; \
             build it with relative paths, in Vite `base: \"./\"`"
        )));
    }
    let paths = names.iter().map(|name| folder.join(name).display().to_string());
    Ok(quote!(&[#((#names, ::core::include_bytes!(#paths) as &[u8])),*]))
}

/// Anyone can read a resource, so hidden files such as `.env` are left out.
fn names(folder: &Path, prefix: &str) -> io::Result<Vec<String>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        match entry.file_name().to_string_lossy() {
            name if name.starts_with('.') => {}
            name if entry.path().is_dir() => {
                found.extend(names(&entry.path(), &format!("{prefix}{name}/"))?);
            }
            name => found.push(format!("{prefix}{name}")),
        }
    }
    Ok(found)
}
