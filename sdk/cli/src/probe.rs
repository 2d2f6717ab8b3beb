//! Registers a plugin in a child process, where it cannot crash this one, hang it or print to it.

use std::{
    fmt, fs, io,
    path::{self, Path, PathBuf},
    process, thread,
    time::Duration,
};

use anyhow::{Context, Result};
use cliproxy_abi::{method, schema};
use cliproxy_sdk::testing::{Harness, Routed, TestRequest, json};
use serde::{Deserialize, Serialize};

use crate::{
    manifest::{Manifest, field, text},
    proxy::{Block, Config},
};

const PATIENCE: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Args {
    report: PathBuf,
}

#[derive(Deserialize, Serialize)]
pub struct Job {
    library: PathBuf,
    id: String,
    working_dir: PathBuf,
    pub settings: String,
    pub schema: u32,
}

#[derive(Deserialize, Serialize)]
pub struct Report {
    pub manifest: Result<Manifest, Failure>,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
    /// Whether it tried HTTP, which the embedded host always refuses.
    pub used_network: bool,
    /// Whether it made its data folder, as a plugin with saved state does.
    pub keeps_data: bool,
    /// The models that need no credential.
    pub models: Vec<String>,
    /// Whether its router sends one of those to its own executor.
    pub routes_to_itself: bool,
    /// The `type` of its executor's credentials.
    pub provider: String,
}

#[derive(Deserialize, Serialize)]
pub enum Failure {
    Unloadable(String),
    Refused(String),
    /// It registers, so that the panel shows its form, but its settings are not good.
    NotServing(String, Manifest),
    /// The host rejects its manifest.
    Invalid(String),
    Crashed(String),
    Stalled,
}

impl Job {
    /// With no settings, on the newest host.
    pub fn new(library: &Path, id: &str) -> Self {
        let (library, id, settings) = (library.to_owned(), id.to_owned(), String::new());
        Self { library, id, working_dir: ".".into(), settings, schema: schema::NEWEST }
    }

    /// As this proxy would register it.
    pub fn configured(self, config: &Config, block: &Block) -> Self {
        Self { working_dir: config.working_dir.clone(), settings: block.yaml.clone(), ..self }
    }

    pub fn run(mut self) -> Result<Report> {
        self.library = path::absolute(&self.library)?;
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let report = scratch.path().join("report.json");
        let mut command = crate::child::command("probe", scratch.path())?;
        command.arg(&report).current_dir(&self.working_dir);
        let status = crate::child::run(&mut command, &self)?;
        match fs::read(report) {
            Ok(report) => Ok(serde_json::from_slice(&report)?),
            Err(_) => Ok(Report::new(Err(Failure::Crashed(status.to_string())))),
        }
    }
}

/// The child's side.
pub fn serve(Args { report: path }: Args) -> Result<()> {
    let job: Job = serde_json::from_str(&io::read_to_string(io::stdin())?)?;
    // No shutdown: a plugin may then write its empty state over a file that its settings name.
    let finish = |report: &Report| -> Result<()> {
        fs::write(&path, serde_json::to_vec(report)?)?;
        process::exit(0)
    };
    thread::scope(|scope| {
        scope.spawn(|| {
            thread::sleep(PATIENCE);
            finish(&Report::new(Err(Failure::Stalled)))
        });
        match Harness::library(&job.library).id(&job.id).schema(job.schema).load() {
            Ok(host) => finish(&register(&host, &job.settings)),
            Err(failure) => finish(&Report::new(Err(Failure::Unloadable(failure.message)))),
        }
    })
}

fn register(host: &Harness, settings: &str) -> Report {
    let mut report = Report::new(match host.configure(settings) {
        Ok(()) => Ok(Manifest(host.manifest())),
        Err(failure) if !host.manifest().is_null() => {
            Err(Failure::NotServing(failure.message, Manifest(host.manifest())))
        }
        Err(failure) if failure.code.is_empty() => Err(Failure::Invalid(failure.message)),
        Err(failure) => Err(Failure::Refused(failure.message)),
    });
    let logs = host.logs();
    let at = |level| logs.iter().filter_map(move |line| line.strip_prefix(level));
    report.errors = at("error: ").map(str::to_owned).collect();
    report.warnings = at("warn: ").chain(at("warning: ")).map(str::to_owned).collect();
    report.keeps_data = host.folder().join("plugins/data").exists();
    report.used_network = !host.http_requests().is_empty();
    if report.used_network {
        // Its errors may be our doing.
        report.warnings.append(&mut report.errors);
    }

    if host.declares("executor") {
        report.models = host.models().unwrap_or_default();
        let routed = |model: &String| host.route(&TestRequest::chat("").model(model));
        report.routes_to_itself = report.models.iter().map(routed).any(|route| match route {
            Routed::Executor(id) => id == host.id(),
            route => route == Routed::Own,
        });
        report.provider = provider(host).to_lowercase();
    }
    report
}

/// The provider of its models, or else its executor's identifier.
fn provider(host: &Harness) -> String {
    [("model_provider", method::MODEL_STATIC), ("model_registrar", method::MODEL_REGISTER)]
        .into_iter()
        .find(|(capability, _)| host.declares(capability))
        .and_then(|(_, method)| host.call(method, json!({})).ok())
        .map(|listing| text(field(&listing, "Provider")).to_owned())
        .filter(|provider| !provider.is_empty())
        .unwrap_or_else(|| host.identifier("executor").unwrap_or_default())
}

impl Report {
    fn new(manifest: Result<Manifest, Failure>) -> Self {
        let (errors, warnings, used_network, keeps_data, models, routes_to_itself, provider) =
            Default::default();
        Self {
            manifest,
            errors,
            warnings,
            used_network,
            keeps_data,
            models,
            routes_to_itself,
            provider,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unloadable(reason) => write!(f, "it does not load: {reason}"),
            Self::Refused(reason) => write!(f, "it fails to register: {reason}"),
            Self::NotServing(reason, _) => write!(f, "it serves nothing: {reason}"),
            Self::Invalid(reason) => write!(f, "the proxy drops it: {reason}"),
            Self::Crashed(status) => write!(f, "it ends the process that loads it ({status})"),
            Self::Stalled => {
                write!(f, "it takes over {PATIENCE:?} to register, and the proxy waits for it")
            }
        }
    }
}
