use anyhow::{Context, Result, bail};
use serde_json::json;

use crate::{
    embedded::Subject,
    files,
    library::Library,
    output::{self, Table},
    platform::{Platform, STORE_GLIBC},
    probe::{Failure, Job},
};

/// A Go library exports some sixty symbols of its runtime.
const EXPORTS_SHOWN: usize = 4;

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
    /// Run none of the library's code, and so show no manifest
    #[arg(long)]
    no_load: bool,
    #[command(flatten)]
    subject: Subject,
}

pub fn run(Args { json, no_load, subject }: Args) -> Result<()> {
    let settings = subject.settings()?;
    let (path, id) = subject.library()?;
    let size = std::fs::metadata(&path).map_or(0, |file| file.len());
    let here = Platform::current();
    let cannot = || format!("cannot inspect {}", path.display());
    let library = Library::parse(&files::read(&path)?, &here).with_context(cannot)?;

    let mut manifest = None;
    if !no_load {
        library.check_plugin().with_context(cannot)?;
    }
    if !no_load && library.platform != here {
        let platform = &library.platform;
        output::message("note", format_args!("the manifest can be read only on {platform}"));
    } else if !no_load {
        let mut job = Job::new(&path, &id);
        (job.settings, job.schema) = (settings, subject.host.schema());
        let report = job.run()?;
        manifest = match report.manifest {
            Ok(manifest) | Err(Failure::NotServing(_, manifest)) => Some(manifest),
            Err(failure @ Failure::Refused(_)) => {
                bail!("{}: {failure}; give it settings with --set, or use --no-load", cannot())
            }
            Err(failure) => bail!("{}: {failure}; --no-load shows the rest", cannot()),
        };
        for line in report.errors.iter().chain(&report.warnings) {
            output::message("warning", format_args!("the plugin logs: {line}"));
        }
    }

    if json {
        let Library { platform, glibc, needs, exports } = library;
        return output::print_json(&json!({
            "file": path.to_string_lossy(), "size": size, "id": id, "platform": platform,
            "glibc": glibc, "needs": needs, "exports": exports, "manifest": manifest,
        }));
    }
    let mut table = Table::default();
    table.row("file", format_args!("{} ({} KiB)", path.display(), size.div_ceil(1024)));
    table.row("id", id);
    table.row("platform", &library.platform);
    match library.glibc {
        Some(glibc) if glibc > STORE_GLIBC => {
            table.row("glibc", format_args!("{glibc} (a release must need at most {STORE_GLIBC})"));
        }
        Some(glibc) => table.row("glibc", glibc),
        None => {}
    }
    table.row("needs", library.needs.join(", "));
    let mut exports = library.exports;
    exports.sort_by_key(|name| !name.starts_with("cliproxy"));
    if exports.len() > EXPORTS_SHOWN {
        let rest = exports.split_off(EXPORTS_SHOWN).len();
        exports.push(format!("and {rest} more in --json"));
    }
    table.row("exports", exports.join(", "));
    if let Some(manifest) = manifest {
        manifest.describe(&mut table);
    }
    output::print(table)
}
