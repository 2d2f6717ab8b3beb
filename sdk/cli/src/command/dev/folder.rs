//! The proxy's folder under `target`, which keeps credentials, keys and saved state between runs.

use std::{
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};

use crate::{files, output};

pub struct Folder {
    path: PathBuf,
    _lock: File,
}

impl Folder {
    pub fn open(path: &Path) -> Result<Self> {
        let cannot = || format!("cannot write {}", path.display());
        fs::create_dir_all(path).with_context(cannot)?;
        #[cfg(unix)]
        fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o700))
            .with_context(cannot)?;
        let lock = File::create(path.join("lock")).with_context(cannot)?;
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            bail!("another `cargo cliproxy dev` is running in {}", path.display());
        }
        let folder = Self { path: path.to_owned(), _lock: lock };
        folder.remove_libraries(None);
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn credentials(&self) -> PathBuf {
        self.path.join("auths")
    }

    /// A random key, since any web page can call a loopback port, and the credentials may be real.
    pub fn key(&self, name: &str) -> Result<String> {
        let path = self.path.join(format!("{name}.key"));
        if !path.exists() {
            let key = format!("dev-{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?);
            files::write(&path, key.as_bytes())?;
        }
        Ok(files::read_text(&path)?.trim().to_owned())
    }

    /// Copies a credential in. One with no `type` is for the plugin's own `provider`.
    pub fn add_credential(&self, file: &Path, provider: &str) -> Result<()> {
        let mut credential = files::read_object(file)?;
        if credential["type"].is_null() {
            ensure!(!provider.is_empty(), "{} needs a `type`, its provider", file.display());
            credential["type"] = provider.into();
        }
        // The proxy reads only `.json` files.
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let name = format!("{}.json", name.trim_end_matches(".json"));
        let (copy, origin) = (self.credentials().join(&name), self.path.join("origins").join(name));
        let content = credential.to_string();
        let digest = files::sha256(content.as_bytes());
        // A refresh goes to the copy, and may have spent the token in an unchanged original.
        if copy.exists() && fs::read_to_string(&origin).is_ok_and(|it| it == digest) {
            output::status("Keeping", copy.display());
            return Ok(());
        }
        files::write(&copy, content.as_bytes())?;
        files::write(&origin, digest.as_bytes())
    }

    /// Windows keeps a loaded one, which then loses to the higher version.
    pub fn remove_libraries(&self, except: Option<&str>) {
        for entry in fs::read_dir(self.path.join("plugins")).into_iter().flatten().flatten() {
            if entry.path().is_file() && entry.file_name().to_str() != except {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}
