use anyhow::Result;

use crate::{output, platform::Release, releases};

#[derive(clap::Args)]
pub struct Args {
    /// The release, such as v7.2.140 [default: the newest]
    #[arg(value_name = "VERSION")]
    release: Option<Release>,
}

pub fn run(args: Args) -> Result<()> {
    output::print(format_args!("{}\n", releases::program(args.release)?.display()))
}
