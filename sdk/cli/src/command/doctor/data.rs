//! Whether a plugin can write to its data folder, and read the saved state there.

use std::{env, fs, io, path::Path};

use serde::{Deserialize, de::IgnoredAny};

use crate::proxy::Config;

pub fn problems(id: &str, config: &Config, keeps_data: bool) -> Vec<String> {
    let chosen = env::var_os("CLIPROXY_PLUGIN_DATA").filter(|folder| !folder.is_empty());
    let data = chosen.map_or(config.plugins_dir.join("data"), |it| config.working_dir.join(it));
    let folder = data.join(id);

    let files = fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut states: Vec<_> = files.filter(|it| it.extension() == Some("state".as_ref())).collect();
    states.sort();
    let mut problems: Vec<_> = states.iter().filter_map(|path| damage(path)).collect();
    if let Some(cause) =
        (keeps_data || !states.is_empty()).then(|| try_writing(&folder).err()).flatten()
    {
        problems.push(format!(
            "it cannot write to its data folder {}: {cause}; make that writable for the proxy's \
             user, or set CLIPROXY_PLUGIN_DATA to a folder that is",
            folder.display()
        ));
    }
    problems
}

/// Tries the nearest folder that exists, and leaves nothing behind.
fn try_writing(folder: &Path) -> Result<(), io::ErrorKind> {
    let nearest = folder.ancestors().find(|folder| folder.exists()).unwrap_or(Path::new("."));
    tempfile::tempfile_in(nearest).map(drop).map_err(|error| error.kind())
}

/// Never quotes the file, which can hold keys.
fn damage(path: &Path) -> Option<String> {
    #[derive(Deserialize)]
    struct Stored {
        #[serde(rename = "version")]
        _version: u32,
        #[serde(rename = "value")]
        _value: IgnoredAny,
    }

    let cause = match fs::read(path).map(|json| serde_json::from_slice::<Stored>(&json)) {
        Ok(Ok(_)) => return None,
        Ok(Err(error)) if error.is_eof() => "is cut off".to_owned(),
        Ok(Err(error)) => format!("is damaged at line {}, column {}", error.line(), error.column()),
        Err(error) => format!("cannot be read ({error})"),
    };
    Some(format!(
        "its saved state {} {cause}, so every use of it fails; restore a backup, or remove the \
         file to start empty",
        path.display()
    ))
}
