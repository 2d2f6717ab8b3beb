mod data;
mod placement;
mod traffic;

use std::{collections::BTreeSet, fmt::Write, path::PathBuf, thread};

use anyhow::{Result, ensure};
use cliproxy_abi::schema;

use crate::{
    embedded::HostVersion,
    files,
    library::Library,
    manifest::Manifest,
    output,
    platform::{Platform, Release},
    probe::{Failure, Job, Report},
    proxy::{Block, Config, Folder, Location, PluginFile},
};

#[derive(clap::Args)]
pub struct Args {
    /// The proxy's config file
    #[arg(default_value = "config.yaml")]
    config: PathBuf,
    /// Report on this plugin only
    #[arg(long, value_name = "ID")]
    plugin: Option<String>,
    #[command(flatten)]
    host: HostVersion,
    /// The glibc where the proxy runs, if that is a container [default: this machine's]
    #[arg(long, value_name = "VERSION")]
    glibc: Option<Release>,
    #[command(flatten)]
    location: Location,
}

/// What is known of one plugin.
struct Case<'a> {
    id: &'a str,
    block: Option<&'a Block>,
    file: Option<&'a PluginFile>,
    /// Present if the proxy would register it.
    report: Option<Report>,
    problems: Vec<String>,
    notes: Vec<String>,
}

pub fn run(args: Args) -> Result<()> {
    let config = Config::read(&args.config, &args.location)?;
    let folder = Folder::read(&config.plugins_dir, &Platform::current())?;
    let mut ids: BTreeSet<_> = folder.files.iter().map(|file| &*file.id).collect();
    ids.extend(config.blocks.keys().chain(&args.plugin).map(String::as_str));

    // Every plugin is examined even with --plugin, since one can take another's traffic.
    let mut cases = examine_all(&Vec::from_iter(ids), |id| examine(id, &config, &folder, &args))?;
    traffic::check(&mut cases, &config, args.host.given());
    cases.retain(|case| args.plugin.as_ref().is_none_or(|id| id == case.id));

    let mut general = Vec::new();
    if !config.enabled {
        general.push("`plugins.enabled` is not true, so the proxy loads no plugin".to_owned());
    }
    let dir = config.plugins_dir.display();
    if !config.plugins_dir.is_dir() {
        general.push(format!(
            "the plugin folder {dir} does not exist; a relative `plugins.dir` starts where the \
             proxy is started, which --working-dir can name"
        ));
    } else if cases.is_empty() {
        general.push(format!("there is no plugin in {dir}, and none under `plugins.configs`"));
    }

    let mut text = String::new();
    for problem in &general {
        writeln!(text, "problem: {problem}")?;
    }
    for case in &cases {
        case.write(&mut text)?;
    }
    output::print(output::printable(&text))?;
    if args.host.given().is_none() && cases.iter().any(|case| case.report.is_some()) {
        let newest = schema::first_host(schema::NEWEST).unwrap_or_default();
        let hint = "for an older proxy, pass --host-version";
        output::message("note", format_args!("checked against {newest}; {hint}"));
    }
    let count = general.len() + cases.iter().map(|case| case.problems.len()).sum::<usize>();
    ensure!(count == 0, "found {count} problem{}", if count == 1 { "" } else { "s" });
    Ok(())
}

/// Each plugin takes a process, so several go at once. The cases keep the order of `ids`.
fn examine_all<'a>(
    ids: &[&'a str],
    examine: impl Fn(&'a str) -> Result<Case<'a>> + Sync,
) -> Result<Vec<Case<'a>>> {
    let share = ids.len().div_ceil(thread::available_parallelism().map_or(1, usize::from)).max(1);
    thread::scope(|scope| {
        let run = |ids: &[&'a str]| Vec::from_iter(ids.iter().copied().map(&examine));
        let workers = Vec::from_iter(ids.chunks(share).map(|ids| scope.spawn(move || run(ids))));
        workers.into_iter().flat_map(|worker| worker.join().expect("no panic")).collect()
    })
}

fn examine<'a>(
    id: &'a str,
    config: &'a Config,
    folder: &'a Folder,
    args: &Args,
) -> Result<Case<'a>> {
    let block = config.blocks.get(id);
    let file = folder.selected(id, block.and_then(|block| block.pinned.as_deref()));
    let mut case = Case { id, block, file, report: None, problems: Vec::new(), notes: Vec::new() };
    placement::check(&mut case, config, folder);
    let Some(file) = file else { return Ok(case) };

    let here = Platform::current();
    let library = files::read(&file.path).and_then(|content| Library::parse(&content, &here));
    if let Err(error) = library.and_then(|library| library.check(&here, args.glibc)) {
        case.problems.push(format!("{error:#}"));
        return Ok(case);
    }
    // Code that the operator has switched off is not run here either.
    let Some(block) = block.filter(|block| block.enabled && config.enabled) else {
        return Ok(case);
    };
    let mut job = Job::new(&file.path, id).configured(config, block);
    job.schema = args.host.schema();
    let report = job.run()?;
    let logged = |level, line: &String| format!("it logs {level}: {}", block.redact(line));
    case.notes.extend(report.warnings.iter().map(|line| logged("a warning", line)));
    if report.used_network {
        case.notes.push("it makes HTTP requests as it registers, and these all failed here".into());
    }
    match &report.manifest {
        Ok(_) => {
            case.problems.extend(report.errors.iter().map(|line| logged("an error", line)));
            case.problems.extend(data::problems(id, config, report.keeps_data));
            case.report = Some(report);
        }
        Err(failure) => case.problems.push(block.redact(&failure.to_string()) + advice(failure)),
    }
    Ok(case)
}

fn advice(failure: &Failure) -> &'static str {
    match failure {
        Failure::Unloadable(reason) if reason.contains("GLIBC_") => {
            "; `cargo cliproxy install --target TRIPLE` builds for an old glibc"
        }
        Failure::Invalid(reason) if reason.contains("schema") => "; it needs a newer proxy",
        _ => "",
    }
}

impl Case<'_> {
    fn manifest(&self) -> Option<&Manifest> {
        self.report.as_ref()?.manifest.as_ref().ok()
    }

    fn declares(&self, capability: &str) -> bool {
        self.manifest().is_some_and(|manifest| manifest.declares(capability))
    }

    fn write(&self, text: &mut String) -> std::fmt::Result {
        let state = match (&self.report, &self.problems[..]) {
            (None, _) => "not active",
            (Some(_), []) => "ok",
            (Some(_), _) => "registers, but does not work",
        };
        let file = self.file.map(|file| format!(" ({})", file.path.display()));
        writeln!(text, "{}: {state}{}", self.id, file.unwrap_or_default())?;
        for (label, findings) in [("problem", &self.problems), ("note", &self.notes)] {
            for finding in findings {
                let lines: Vec<_> = finding.lines().map(str::trim).collect();
                writeln!(text, "  {label}: {}", lines.join(" "))?;
            }
        }
        Ok(())
    }
}
