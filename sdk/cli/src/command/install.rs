use std::{
    fmt::Write as _,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};

use crate::{
    cargo,
    embedded::HostVersion,
    files,
    library::Library,
    manifest::Manifest,
    names, output,
    platform::{Platform, Target},
    probe::{Failure, Job},
    proxy::{Config, Folder, Location, PluginFile, stamp},
};

const DIGEST_LENGTH: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    /// The proxy's config file, or its plugin folder
    ///
    /// A running proxy looks for new libraries only when its config changes. Given the config,
    /// this command writes one comment in it to make that happen.
    #[arg(value_name = "CONFIG|DIR")]
    destination: PathBuf,
    #[command(flatten)]
    location: Location,
    #[command(flatten)]
    host: HostVersion,
    /// Do not register the library first to see that it works
    #[arg(long)]
    no_verify: bool,
    /// Build with the dev profile instead of release
    #[arg(long)]
    debug: bool,
    /// Build for this target; for Linux, against glibc 2.17 with cargo-zigbuild
    #[arg(long, value_name = "TRIPLE")]
    target: Option<Target>,
    #[command(flatten)]
    cargo: cargo::Options,
}

pub fn run(args: Args) -> Result<()> {
    let plugin = args.cargo.plugin()?;
    let (id, version) = (&plugin.id, &plugin.package.version);
    names::check_version(id, version)?;
    let config = match args.destination.is_dir() {
        true => None,
        false => Some(Config::read(&args.destination, &args.location)?),
    };
    let block = config.as_ref().and_then(|config| config.blocks.get(id));
    if let Some(pinned) = block.and_then(|block| block.pinned.as_ref()) {
        bail!(
            "the store installed `{id}`, and the proxy loads only its version {pinned}; remove \
             `store` from `plugins.configs.{id}` first"
        );
    }

    let built = plugin.build(!args.debug, args.target.as_ref())?;
    let content = files::read(&built)?;
    let platform = args.target.map_or_else(Platform::current, |target| target.platform);
    Library::parse(&content, &platform)
        .and_then(|library| library.check(&platform, None))
        .with_context(|| format!("the proxy cannot load {}", built.display()))?;
    let manifest = match platform == Platform::current() && !args.no_verify {
        true => rehearse(&built, id, config.as_ref(), args.host.schema())?,
        false => None,
    };

    // The proxy never loads a path twice, so each build needs a name of its own.
    let separator = if version.contains('+') { '.' } else { '+' };
    let digest = &files::sha256(&content)[..DIGEST_LENGTH];
    let name = format!("{id}-v{version}{separator}{digest}{}", platform.extension());
    let root = config.as_ref().map_or(&args.destination, |config| &config.plugins_dir);
    let path = Folder::for_platform(root, &platform).join(&name);
    let before = Folder::read(root, &platform)?;
    // Without the config there is no telling whether it pins a library that came from the store.
    let (replaced, kept): (Vec<_>, Vec<_>) = before
        .of(id)
        .filter(|old| old.path != path)
        .partition(|old| config.is_some() || is_earlier_install(old));
    let new = PluginFile::new(path.clone(), &platform).context("the file name is not valid")?;
    if let Some(rival) = kept.iter().find(|old| old.compare(&new).is_gt()) {
        bail!(
            "the proxy would prefer {}; remove it, or name the proxy's config instead of its folder",
            rival.path.display()
        );
    }
    files::write(&path, &content)?;
    output::status("Installed", path.display());
    for old in replaced {
        let shown = old.path.display();
        fs::remove_file(&old.path)
            .with_context(|| format!("cannot remove {shown}, which the proxy may load instead"))?;
        output::status("Removed", shown);
    }

    let later = "a running proxy loads the library when its config next changes";
    match config.as_ref().map(|_| stamp(&args.destination, &name)) {
        Some(Ok(())) => {
            output::status("Marked", args.destination.display());
            output::message(
                "note",
                "a proxy whose config was ever saved by rename, as by `sed -i`, no longer watches it; restart that one",
            );
        }
        Some(Err(error)) => {
            output::message("warning", format_args!("cannot write the config ({error}); {later}"));
        }
        None => output::message("note", later),
    }
    if config.as_ref().is_some_and(|config| config.enabled) && block.is_some_and(|b| b.enabled) {
        return Ok(());
    }
    output::message("note", "to enable the plugin, merge this into the proxy's config:");
    output::print(config_block(id, manifest.as_ref())?)
}

fn is_earlier_install(file: &PluginFile) -> bool {
    let metadata = file.version.as_deref().and_then(|version| version.split_once('+'));
    let digest = metadata.and_then(|(_, metadata)| metadata.rsplit('.').next()).unwrap_or_default();
    digest.len() == DIGEST_LENGTH && digest.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Registers the library here first, so that a broken build never replaces a working plugin.
fn rehearse(
    library: &Path,
    id: &str,
    config: Option<&Config>,
    schema: u32,
) -> Result<Option<Manifest>> {
    let live = config.and_then(|config| Some((config, config.blocks.get(id)?)));
    let live = live.filter(|(_, block)| block.enabled);
    let mut job = Job::new(library, id);
    if let Some((config, block)) = live {
        job = job.configured(config, block);
    }
    job.schema = schema;
    let report = job.run()?;
    let redact = |text: &str| live.map_or_else(|| text.to_owned(), |(_, block)| block.redact(text));
    match report.manifest {
        Ok(manifest) => {
            // A plugin that guards traffic registers on bad settings, and then refuses requests.
            if let Some(error) = report.errors.first().filter(|_| live.is_some()) {
                bail!(
                    "not installed, since `{id}` logs an error on its settings: {}",
                    redact(error)
                );
            }
            Ok(Some(manifest))
        }
        // Settings that it requires cannot be there yet.
        Err(Failure::NotServing(_, manifest)) if live.is_none() => Ok(Some(manifest)),
        Err(Failure::Refused(_)) if live.is_none() => Ok(None),
        Err(failure) => bail!("not installed, since {}", redact(&failure.to_string())),
    }
}

fn config_block(id: &str, manifest: Option<&Manifest>) -> Result<String> {
    let mut block =
        format!("plugins:\n  enabled: true\n  configs:\n    {id}:\n      enabled: true\n");
    for (name, about) in manifest.into_iter().flat_map(Manifest::settings) {
        writeln!(block, "      # {name}: {about}")?;
    }
    Ok(output::printable(&block))
}
