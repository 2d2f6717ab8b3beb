//! Finding a plugin's package, and building it.

use std::{
    env,
    ffi::OsString,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use crate::{
    names,
    platform::{Platform, STORE_GLIBC, Target},
};

/// The options that mean what they mean to `cargo build`.
#[derive(clap::Args)]
#[command(next_help_heading = "Cargo options")]
#[group(id = "cargo")]
pub struct Options {
    /// The plugin's package, in a workspace that has several
    #[arg(short, long, value_name = "NAME")]
    package: Option<String>,
    /// Path to Cargo.toml
    #[arg(long, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
    /// Features to activate, separated by commas
    #[arg(short = 'F', long)]
    features: Vec<String>,
    /// Activate all features
    #[arg(long)]
    all_features: bool,
    /// Do not activate the `default` feature
    #[arg(long)]
    no_default_features: bool,
    /// Directory for all generated artifacts
    #[arg(long, value_name = "DIR")]
    target_dir: Option<PathBuf>,
    /// Fail if Cargo.lock would change
    #[arg(long)]
    locked: bool,
    /// Do not use the network
    #[arg(long)]
    offline: bool,
    /// Do not print cargo's progress
    #[arg(short, long)]
    quiet: bool,
}

/// A package that builds a plugin.
pub struct Plugin<'a> {
    pub id: String,
    pub package: Package,
    pub target_dir: PathBuf,
    options: &'a Options,
}

#[derive(Deserialize)]
struct Workspace {
    packages: Vec<Package>,
    workspace_default_members: Vec<String>,
    target_directory: PathBuf,
}

#[derive(Deserialize)]
pub struct Package {
    pub name: String,
    pub version: String,
    pub authors: Vec<String>,
    pub description: Option<String>,
    pub repository: Option<String>,
    pub homepage: Option<String>,
    pub license: Option<String>,
    pub keywords: Vec<String>,
    id: String,
    manifest_path: PathBuf,
    targets: Vec<Crate>,
    metadata: serde_json::Value,
}

#[derive(Deserialize)]
struct Crate {
    kind: Vec<String>,
}

#[derive(Deserialize)]
struct Artifact {
    package_id: String,
    target: Crate,
    filenames: Vec<PathBuf>,
}

impl Crate {
    fn is_cdylib(&self) -> bool {
        self.kind.iter().any(|kind| kind == "cdylib")
    }
}

/// The cargo that started this tool, or the one on the path.
pub fn command() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or_else(|| OsString::from("cargo")))
}

/// Runs a tool with its progress on our stderr, and returns its stdout.
pub fn stdout_of(command: &mut Command) -> Result<String> {
    let program = Path::new(command.get_program()).file_stem().unwrap_or_default().display();
    let verb = command.get_args().next().unwrap_or_default().display();
    let name = format!("{program} {verb}");
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot run `{name}`"))?;
    ensure!(output.status.success(), "`{name}` failed");
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The target that rustc builds for by default.
pub fn host_target() -> Result<Target> {
    let rustc = env::var_os("RUSTC").unwrap_or_else(|| OsString::from("rustc"));
    let triple = stdout_of(Command::new(rustc).args(["--print", "host-tuple"]))?;
    triple.trim().parse().with_context(|| format!("cannot package for {}", triple.trim()))
}

impl Options {
    pub fn add_feature(&mut self, feature: &str) {
        self.features.push(feature.to_owned());
    }

    /// The package that `-p` names, or else the only plugin among those cargo would build.
    pub fn plugin(&self) -> Result<Plugin<'_>> {
        let mut metadata = command();
        metadata.args(["metadata", "--format-version=1", "--no-deps"]);
        if let Some(path) = &self.manifest_path {
            metadata.arg("--manifest-path").arg(path);
        }
        let workspace: Workspace = serde_json::from_str(&stdout_of(&mut metadata)?)?;
        let mut packages = workspace.packages;
        packages.retain(|package| match &self.package {
            Some(name) => package.name == *name,
            None => workspace.workspace_default_members.contains(&package.id),
        });
        if let Some(name) = &self.package {
            ensure!(!packages.is_empty(), "the workspace has no package `{name}`");
        }
        packages.retain(|package| package.targets.iter().any(Crate::is_cdylib));
        if packages.len() > 1 {
            let names: Vec<_> = packages.iter().map(|package| package.name.as_str()).collect();
            bail!("choose a plugin with -p: {}", names.join(", "));
        }
        let package = packages.pop().context(
            "no plugin here: a plugin's Cargo.toml has `crate-type = [\"cdylib\"]` under [lib]",
        )?;

        let id = match &package.metadata["cliproxy"]["id"] {
            serde_json::Value::Null => &package.name,
            id => id.as_str().context("`package.metadata.cliproxy.id` must be a string")?,
        };
        if let Err(error) = names::check_id(id) {
            bail!("{error}; set another `id` under [package.metadata.cliproxy]");
        }
        let target_dir = self.target_dir.clone().unwrap_or(workspace.target_directory);
        Ok(Plugin { id: id.to_owned(), package, target_dir, options: self })
    }
}

impl Plugin<'_> {
    pub fn folder(&self) -> &Path {
        self.package.manifest_path.parent().unwrap_or(Path::new("."))
    }

    /// Builds the library and returns cargo's file. Naming a target makes a Linux build portable.
    pub fn build(&self, release: bool, target: Option<&Target>) -> Result<PathBuf> {
        let options = self.options;
        let mut build = builder(target)?;
        build.args(["--lib", "--message-format=json-render-diagnostics", "--manifest-path"]);
        build.arg(&self.package.manifest_path).arg("--target-dir").arg(&self.target_dir);
        build.args(options.features.iter().map(|features| format!("--features={features}")));
        let flags = [
            (release, "--release"),
            (options.all_features, "--all-features"),
            (options.no_default_features, "--no-default-features"),
            (options.locked, "--locked"),
            (options.offline, "--offline"),
            (options.quiet, "--quiet"),
        ];
        build.args(flags.iter().filter(|(on, _)| *on).map(|(_, flag)| flag));

        stdout_of(&mut build)?
            .lines()
            .filter_map(|line| serde_json::from_str::<Artifact>(line).ok())
            .filter(|built| built.package_id == self.package.id && built.target.is_cdylib())
            .flat_map(|built| built.filenames)
            .find(|file| file.extension().is_some_and(|x| x == "so" || x == "dylib" || x == "dll"))
            .context("cargo built no shared library")
    }
}

/// Zig links against an old glibc, and for other systems than this one.
fn builder(target: Option<&Target>) -> Result<Command> {
    let mut build = command();
    let Some(Target { triple, platform }) = target else {
        build.arg("build");
        return Ok(build);
    };
    let linux = platform.goos == "linux";
    if !linux && (platform.goos == Platform::current().goos || triple.ends_with("msvc")) {
        build.args(["build", "--target", triple]);
        return Ok(build);
    }
    ensure!(
        command().args(["zigbuild", "--help"]).output().is_ok_and(|help| help.status.success()),
        "a portable build for {triple} needs cargo-zigbuild. Install it and Zig with `pip install \
         cargo-zigbuild`, or run `cargo install --locked cargo-zigbuild` and put `zig` on the PATH"
    );
    let suffix = if linux { format!(".{STORE_GLIBC}") } else { String::new() };
    build.args(["zigbuild", "--target", &format!("{triple}{suffix}")]);
    Ok(build)
}
