//! The plugin's id and data folder. The host tells neither, but both follow from where the library
//! is installed.

mod copy;
mod proxy_config;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs};

use cliproxy_abi::name;
pub(crate) use proxy_config::expand_home;

use crate::error::{Error, Result};

pub(crate) struct Home {
    /// The id as far as it is known without reading the proxy's config, for messages.
    pub id: String,
    /// The file that the host loaded.
    library: PathBuf,
    /// `CLIPROXY_PLUGIN_DATA`
    chosen: Option<PathBuf>,
    /// That of a temporary copy is sought only when asked for, since it takes a YAML parser.
    installed: OnceLock<Installed>,
    data_dir: OnceLock<PathBuf>,
    /// In place of the one on the command line.
    proxy_config: Option<PathBuf>,
}

#[derive(Debug, PartialEq)]
struct Installed {
    id: String,
    plugins: PathBuf,
}

impl Home {
    pub fn of(library: &Path) -> Self {
        let library = std::path::absolute(library).unwrap_or_else(|_| library.to_owned());
        let installed = match copy::shadowed_folder(&library) {
            Some(folder) => copy::original(&library, &[folder.to_owned()]),
            None if copy::is_temporary(&library) => None,
            None => Installed::at(&library),
        };
        let stem = library.file_stem().unwrap_or_default().to_string_lossy();
        let id = installed.as_ref().map(|it| &*it.id).or(copy::named_id(&stem)).unwrap_or(&stem);
        let chosen = env::var_os("CLIPROXY_PLUGIN_DATA").filter(|folder| !folder.is_empty());
        Self {
            id: id.to_owned(),
            chosen: chosen.and_then(|folder| std::path::absolute(folder).ok()),
            installed: installed.map_or_else(OnceLock::new, OnceLock::from),
            data_dir: OnceLock::new(),
            proxy_config: None,
            library,
        }
    }

    /// For a plugin that is in no library.
    #[cfg(feature = "testing")]
    pub fn given(id: &str, data_dir: PathBuf) -> Self {
        let (library, chosen, plugins) = Default::default();
        let installed = Installed { id: id.to_owned(), plugins }.into();
        let proxy_config = Some(data_dir.with_file_name("config.yaml"));
        let data_dir = data_dir.into();
        Self { id: id.to_owned(), library, chosen, installed, data_dir, proxy_config }
    }

    pub fn proxy_config(&self) -> PathBuf {
        self.proxy_config.clone().unwrap_or_else(proxy_config::file)
    }

    pub fn installed_id(&self) -> &str {
        self.installed().map_or(&self.id, |installed| &installed.id)
    }

    /// The plugins folder is a volume in upstream's container setup, and the host reads no
    /// credentials from it.
    pub fn data_dir(&self) -> Result<&Path> {
        if let Some(folder) = self.data_dir.get() {
            return Ok(folder);
        }
        let installed = self.installed();
        let stem = self.library.file_stem().unwrap_or_default().to_string_lossy();
        let id = installed.map(|installed| &*installed.id).or(copy::named_id(&stem));
        let usual = installed.map(|installed| installed.plugins.join("data"));
        let (Some(id), Some(data)) = (id, self.chosen.as_ref().or(usual.as_ref())) else {
            return Err(Error::internal(format_args!(
                "the host loaded this plugin from the copy {}, and its original was not found, so \
                 its data folder is unknown; set CLIPROXY_PLUGIN_DATA to the folder `data` in the \
                 plugins folder",
                self.library.display()
            )));
        };
        let folder = data.join(id);
        let guessed = copy::is_temporary(&self.library).then(|| "plugins/data".into());
        for earlier in usual.iter().chain(&guessed) {
            ensure_nothing_is_left(&earlier.join(id), &folder)?;
        }
        Ok(self.data_dir.get_or_init(|| folder))
    }

    /// Whether another library of this plugin lies beside this one, or beside its original.
    pub fn has_another_version(&self) -> bool {
        let count = |folder: &Path| {
            let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
            let libraries = files.filter(|file| file.extension() == self.library.extension());
            let is_ours = |library: &PathBuf| {
                let stem = library.file_stem().unwrap_or_default().to_string_lossy();
                copy::named_id(&stem).or(name::split(&stem).map(|(id, _)| id)) == Some(&self.id)
            };
            libraries.filter(is_ours).count()
        };
        let folders = [self.library.parent(), copy::shadowed_folder(&self.library)];
        folders.into_iter().flatten().any(|folder| count(folder) > 1)
    }

    fn installed(&self) -> Option<&Installed> {
        self.installed.get().or_else(|| {
            let found = copy::original(&self.library, &proxy_config::library_folders()?)?;
            Some(self.installed.get_or_init(|| found))
        })
    }
}

/// A plugin must not start empty in a new folder while its files lie in the one it had before.
fn ensure_nothing_is_left(earlier: &Path, folder: &Path) -> Result<()> {
    if folder.exists() || !fs::read_dir(earlier).is_ok_and(|mut files| files.next().is_some()) {
        return Ok(());
    }
    let (earlier, folder) = (earlier.display(), folder.display());
    Err(Error::internal(format_args!(
        "this plugin's data folder is {folder}, but its files are in {earlier}; copy that folder \
         there, or create the new one to start empty"
    )))
}

impl Installed {
    /// Libraries lie in the plugins folder, or in `<goos>/<goarch>` below it.
    fn at(library: &Path) -> Option<Self> {
        let stem = library.file_stem()?.to_str()?;
        let id = name::split(stem).map_or(stem, |(id, _)| id).to_owned();
        let folder = library.parent()?;
        let is_system = |parent: &&Path| {
            ["linux", "darwin", "windows", "freebsd"].iter().any(|os| parent.ends_with(os))
        };
        let plugins = folder.parent().filter(is_system).map_or(Some(folder), Path::parent)?;
        Some(Self { id, plugins: plugins.to_owned() })
    }
}
