//! Sends two libraries the same calls, and shows where they differ.

mod accepted;
mod ask;
mod built_in;
mod difference;
mod manifest;
mod meaning;
mod offline;
pub mod player;
mod recorded;
mod reply;
mod report;
mod run;
mod samples;
mod settings;
mod surface;

use std::{
    fs,
    path::{self, Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, ensure};

use self::{accepted::Accepted, report::Report, run::Pair, settings::Block};
use crate::{
    embedded::{self, HostVersion, Settings},
    files,
    library::Library,
    output,
    platform::Platform,
    recording::{self, Entry},
};

#[derive(clap::Args)]
pub struct Args {
    /// The original, a plugin library in any language
    old: PathBuf,
    /// The library that should behave like it
    new: PathBuf,
    #[command(flatten)]
    settings: Settings,
    /// A credential that the host has, as a JSON file; repeat it for several
    #[arg(long, value_name = "FILE")]
    credential: Vec<PathBuf>,
    /// A recording or a folder of them; repeat it for several
    #[arg(long, value_name = "PATH")]
    recordings: Vec<PathBuf>,
    /// A YAML list of accepted differences, each with its reason
    #[arg(long, value_name = "FILE")]
    accept: Option<PathBuf>,
    #[command(flatten)]
    host: HostVersion,
    /// Print every difference, whole, as JSON
    #[arg(long)]
    json: bool,
}

/// As `diff` does: 0 for the same, 1 for a difference, and 2 if it could not compare.
pub fn run(args: Args) -> ExitCode {
    match compare(&args) {
        Ok(is_same) => ExitCode::from(u8::from(!is_same)),
        Err(error) => {
            output::message("error", format_args!("{error:#}"));
            ExitCode::from(2)
        }
    }
}

fn compare(args: &Args) -> Result<bool> {
    let accepted = args.accept.as_deref().map(Accepted::read).transpose()?.unwrap_or_default();
    let block = Block::parse(args.settings.yaml()?).context("the settings are not good YAML")?;
    let mut script: Vec<_> =
        args.credential.iter().map(|file| credential(file)).collect::<Result<_>>()?;
    let mut recordings = Vec::new();
    for file in recording_files(&args.recordings)? {
        let entries = recording::read(&file)?;
        match entries.iter().any(|entry| matches!(entry, Entry::Call { .. })) {
            true => recordings.push((file, entries)),
            false => script.extend(entries),
        }
    }
    let pair = Pair {
        libraries: [loadable(&args.old)?, loadable(&args.new)?],
        id: embedded::id_of(&args.old),
        schema: args.host.schema(),
        script,
    };

    let mut report = Report::new(accepted, settings::secrets(&block, &pair.script));
    let surface = pair.survey(block.yaml())?;
    if let Some(reason) = &surface.online {
        let text = format!("a plugin's own HTTP client can reach the network, since {reason}");
        output::message("warning", text);
    }
    for (name, yaml) in block.variants(&surface.settings) {
        report.add(&name, pair.play_built_in(&yaml)?);
    }
    for (file, entries) in recordings {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        report.add(&name, pair.play_recording(block.yaml(), entries)?);
    }
    report.finish(args.json)
}

fn loadable(library: &Path) -> Result<PathBuf> {
    let here = Platform::current();
    Library::parse(&files::read(library)?, &here)
        .and_then(|it| it.check(&here, None))
        .with_context(|| format!("cannot load {}", library.display()))?;
    Ok(path::absolute(library)?)
}

fn credential(path: &Path) -> Result<Entry> {
    let file = serde_json::from_str(&files::read_text(path)?)
        .with_context(|| format!("{} is not a JSON object", path.display()))?;
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Entry::Credential { name, file })
}

fn recording_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let mut inside = fs::read_dir(path)
            .and_then(|entries| entries.map(|it| Ok(it?.path())).collect::<Result<Vec<_>, _>>())
            .with_context(|| format!("cannot list {}", path.display()))?;
        inside.retain(|file| file.extension().is_some_and(|it| it == recording::EXTENSION));
        ensure!(!inside.is_empty(), "{} has no .{} file", path.display(), recording::EXTENSION);
        inside.sort();
        files.append(&mut inside);
    }
    Ok(files)
}
