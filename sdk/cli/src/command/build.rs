use anyhow::{Context, Result};

use crate::{
    cargo, files,
    library::Library,
    output,
    platform::{Platform, Target},
};

#[derive(clap::Args)]
pub struct Args {
    /// Build with the release profile
    #[arg(short, long)]
    release: bool,
    /// Build for this target; for Linux, against glibc 2.17 with cargo-zigbuild
    #[arg(long, value_name = "TRIPLE")]
    target: Option<Target>,
    #[command(flatten)]
    cargo: cargo::Options,
}

pub fn run(args: Args) -> Result<()> {
    let plugin = args.cargo.plugin()?;
    let built = plugin.build(args.release, args.target.as_ref())?;
    let content = files::read(&built)?;
    let platform = Library::parse(&content, &Platform::current())
        .and_then(|library| library.check_plugin().map(|()| library.platform))
        .with_context(|| format!("no proxy can load {}", built.display()))?;
    let path = built.with_file_name("plugins").join(plugin.id + platform.extension());
    files::write(&path, &content)?;
    output::print(format_args!("{}\n", path.display()))
}
