use std::{
    collections::BTreeMap,
    fs,
    io::{Cursor, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use cliproxy_abi::name::{NO_AUTHOR, NO_REPOSITORY};
use serde::Serialize;
use zip::{CompressionMethod, DateTime, System, ZipWriter, write::SimpleFileOptions};

use crate::{
    cargo::{self, Plugin},
    files,
    library::Library,
    names, output,
    platform::{Platform, STORE_GLIBC, Target},
    probe::{Failure, Job},
};

#[derive(clap::Args)]
pub struct Args {
    /// A target to build for; repeat it for several [default: this machine's]
    #[arg(long, value_name = "TRIPLE")]
    target: Vec<Target>,
    /// The release's tag, which must be `v` and the package's version
    #[arg(long)]
    tag: Option<String>,
    /// Package this library, built elsewhere, instead of building one
    #[arg(long, value_name = "FILE")]
    library: Option<PathBuf>,
    /// Where the files go [default: target/cliproxy/ID/VERSION]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    cargo: cargo::Options,
}

/// An item of `plugins` in a store's registry.json.
#[derive(Serialize)]
struct Entry<'a> {
    id: &'a str,
    name: &'a str,
    description: &'a str,
    author: String,
    version: &'a str,
    repository: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    homepage: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    license: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    tags: &'a [String],
}

pub fn run(args: Args) -> Result<()> {
    let plugin = args.cargo.plugin()?;
    let entry = Entry::new(&plugin)?;
    let Entry { id, version, .. } = entry;
    if let Some(tag) = &args.tag {
        ensure!(
            *tag == format!("v{version}"),
            "the tag `{tag}` does not match the version in Cargo.toml: the store looks for \
             archives by the tag, which must be `v{version}`"
        );
    }
    let targets = if args.target.is_empty() { vec![cargo::host_target()?] } else { args.target };
    ensure!(args.library.is_none() || targets.len() == 1, "--library goes with one --target");
    for (index, Target { platform, .. }) in targets.iter().enumerate() {
        let repeated = targets[..index].iter().any(|earlier| earlier.platform == *platform);
        ensure!(!repeated, "two targets are for {platform}, and the store takes one archive");
    }

    // Nothing is written until every target has passed.
    let mut outputs = BTreeMap::new();
    for target in &targets {
        let platform = &target.platform;
        let path = match &args.library {
            Some(path) => path.clone(),
            None => plugin.build(true, Some(target))?,
        };
        let content = files::read(&path)?;
        audit(&path, &content, platform, &entry)
            .with_context(|| format!("cannot package {}", path.display()))?;
        let name = format!("{id}_{version}_{}_{}.zip", platform.goos, platform.goarch);
        outputs.insert(name, archive(&format!("{id}{}", platform.extension()), &content)?);
    }

    let out = args.out.unwrap_or_else(|| plugin.target_dir.join("cliproxy").join(id).join(version));
    let checksums = checksums(&out, &format!("{id}_{version}_"), &outputs)?;
    let entry = serde_json::to_string_pretty(&entry)? + "\n";
    let lists = [("checksums.txt", checksums), ("registry-entry.json", entry)];
    let lists = lists.map(|(name, text)| (name.to_owned(), text.into_bytes()));
    let mut written = String::new();
    for (name, content) in outputs.into_iter().chain(lists) {
        let path = out.join(name);
        files::write(&path, &content)?;
        written += &format!("{}\n", path.display());
    }
    output::status("Packaged", format_args!("{id} v{version}"));
    output::print(written)
}

impl<'a> Entry<'a> {
    fn new(plugin: &'a Plugin) -> Result<Self> {
        let package = &plugin.package;
        names::check_version(&plugin.id, &package.version)?;
        // A registry is public, so the address in `Name <address>` stays out of it.
        let authors = package.authors.iter().filter_map(|author| author.split('<').next());
        let authors: Vec<_> = authors.map(str::trim).filter(|name| !name.is_empty()).collect();
        let author = authors.join(", ");
        let repository = package.repository.as_deref().unwrap_or_default().trim();
        let description = package.description.as_deref().unwrap_or_default().trim();

        let required = [
            ("authors", &*author, NO_AUTHOR),
            ("repository", repository, NO_REPOSITORY),
            ("description", description, ""),
        ];
        let missing = required.iter().filter(|(_, value, stub)| value.is_empty() || value == stub);
        let missing: Vec<_> = missing.map(|(key, ..)| format!("`{key}`")).collect();
        ensure!(
            missing.is_empty(),
            "the store needs real values, not placeholders: set {} under [package] in Cargo.toml",
            missing.join(" and ")
        );
        names::check_repository(repository).context("correct `repository` in Cargo.toml")?;
        Ok(Self {
            id: &plugin.id,
            name: &package.name,
            description,
            author,
            version: &package.version,
            repository,
            homepage: package.homepage.as_deref(),
            license: package.license.as_deref(),
            tags: &package.keywords,
        })
    }
}

/// Checks the file, and where this machine can run it, what it registers.
fn audit(path: &Path, content: &[u8], platform: &Platform, entry: &Entry) -> Result<()> {
    Library::parse(content, platform)?.check(platform, Some(STORE_GLIBC))?;
    if *platform != Platform::current() {
        return Ok(());
    }
    let manifest = match Job::new(path, entry.id).run()?.manifest {
        Ok(manifest) | Err(Failure::NotServing(_, manifest)) => manifest,
        Err(Failure::Refused(reason)) => {
            let warning = "the store installs a plugin with no settings, and then this one fails";
            output::message("warning", format_args!("{warning}: {reason}"));
            return Ok(());
        }
        Err(failure) => bail!("{failure}"),
    };
    for (key, placeholder) in [("Author", NO_AUTHOR), ("GitHubRepository", NO_REPOSITORY)] {
        ensure!(
            manifest.metadata(key) != placeholder,
            "it registers the placeholder `{placeholder}` as its {key}"
        );
    }
    let registered = manifest.metadata("Version");
    ensure!(
        registered.strip_prefix('v').unwrap_or(registered) == entry.version,
        "it registers version {registered}, but Cargo.toml says {}",
        entry.version
    );
    Ok(())
}

/// The same library gives the same bytes, at any time and on any system.
fn archive(name: &str, library: &[u8]) -> Result<Vec<u8>> {
    let options = SimpleFileOptions::default()
        .compression_method(CompressionMethod::Deflated)
        .last_modified_time(DateTime::default())
        .system(System::Unix)
        .unix_permissions(0o755);
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file(name, options)?;
    zip.write_all(library)?;
    Ok(zip.finish()?.into_inner())
}

/// Covers this release's archives from earlier runs too, so that targets can be added one by one.
fn checksums(out: &Path, prefix: &str, archives: &BTreeMap<String, Vec<u8>>) -> Result<String> {
    let mut sums: BTreeMap<_, _> =
        archives.iter().map(|(name, content)| (name.clone(), files::sha256(content))).collect();
    for earlier in fs::read_dir(out).into_iter().flatten() {
        let name = earlier?.file_name().to_string_lossy().into_owned();
        if name.starts_with(prefix) && name.ends_with(".zip") && !sums.contains_key(&name) {
            let sum = files::sha256(&files::read(&out.join(&name))?);
            sums.insert(name, sum);
        }
    }
    Ok(sums.iter().map(|(name, sum)| format!("{sum}  {name}\n")).collect())
}
