use std::{
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use crate::{cargo, files, names, output};

#[derive(clap::Args)]
pub struct Args {
    /// The folder to create; its name is the plugin's id
    #[arg(value_name = "NAME")]
    path: PathBuf,
    /// The kind of plugin
    #[arg(short, long, value_enum)]
    template: Template,
    /// The author, whom the store requires
    #[arg(long)]
    author: Option<String>,
    /// The GitHub repository, which the store requires
    #[arg(long, value_name = "URL")]
    repository: Option<String>,
    /// Take the SDK from this git repository [default: where this tool came from]
    #[arg(long, value_name = "URL", conflicts_with = "sdk_path")]
    sdk_git: Option<String>,
    /// The commit or tag to take with --sdk-git
    #[arg(long, value_name = "REV", requires = "sdk_git")]
    sdk_rev: Option<String>,
    /// Take the SDK from this folder, the `sdk` of a checkout
    #[arg(long, value_name = "DIR")]
    sdk_path: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Template {
    /// Chooses the credential for each request
    Scheduler,
    /// Answers requests for a model of its own
    Executor,
    /// Refuses requests before they go upstream
    Interceptor,
    /// Serves an upstream's models with credentials from the proxy's auth folder
    Provider,
    /// Serves an upstream's models with accounts that log in by OAuth's device flow
    Login,
    /// Counts requests and tokens, and shows them on a management page
    Dashboard,
}

/// Where a new crate gets the SDK.
#[derive(Debug, PartialEq)]
enum Source {
    Path(PathBuf),
    Git { url: String, rev: Option<String> },
}

pub fn run(args: Args) -> Result<()> {
    let id = args.path.file_name().unwrap_or_default().to_string_lossy();
    names::check_id(&id)?;
    if let Some(repository) = &args.repository {
        names::check_repository(repository)?;
    }
    let source = match (&args.sdk_git, &args.sdk_path) {
        (Some(url), _) => Source::Git { url: url.clone(), rev: args.sdk_rev.clone() },
        (_, Some(path)) => Source::at(path)?,
        _ => Source::of_this_tool()?,
    };
    ensure!(!args.path.exists(), "{} already exists", args.path.display());

    // Cargo checks the name, starts a repository and joins an enclosing workspace.
    cargo::stdout_of(cargo::command().args(["new", "--lib", "--quiet", "--"]).arg(&args.path))?;
    let standalone = fill(&args, &id, &source).inspect_err(|_| {
        let _ = fs::remove_dir_all(&args.path);
    })?;

    output::status("Created", format_args!("plugin `{id}` in {}", args.path.display()));
    if !source.is_remote() {
        output::message(
            "note",
            "the SDK comes from a folder on this machine, which the release workflow will not \
             have; before a release, give both `cliproxy-sdk` lines in Cargo.toml a `git` source",
        );
    }
    if !standalone {
        output::message(
            "note",
            "the crate is in a workspace, so it has no release profile of its own; move .github \
             and .cargo to the workspace's root",
        );
    }
    if args.author.is_none() || args.repository.is_none() {
        output::message("note", "`package` will need `authors` and `repository` in Cargo.toml");
    }
    Ok(())
}

/// Writes the crate's files, and tells whether it is the root of its own workspace.
fn fill(args: &Args, id: &str, source: &Source) -> Result<bool> {
    let manifest_path = args.path.join("Cargo.toml");
    let mut locate = cargo::command();
    locate.args(["locate-project", "--workspace", "--message-format=plain", "--manifest-path"]);
    let root = cargo::stdout_of(locate.arg(&manifest_path))?;
    let standalone = fs::canonicalize(root.trim_end())? == fs::canonicalize(&manifest_path)?;

    let (description, settings, own_files) = args.template.parts();
    let mut metadata = String::new();
    if let Some(author) = &args.author {
        metadata += &format!("authors = [{}]\n", quoted(author));
    }
    if let Some(repository) = &args.repository {
        metadata += &format!("repository = {}\n", quoted(repository));
    }
    let manifest = format!(
        include_str!("../../templates/manifest.toml"),
        id = id,
        description = description,
        metadata = metadata,
        sdk = source.dependency(),
        features = args.template.features(),
        profile = if standalone { include_str!("../../templates/profile.toml") } else { "" },
    );
    files::write(&manifest_path, manifest.as_bytes())?;

    let readme = include_str!("../../templates/README.md")
        .replace("{{description}}", description)
        .replace("{{settings}}", settings);
    let shared = [
        ("README.md", &*readme),
        (".cargo/config.toml", include_str!("../../templates/cargo-config.toml")),
        (".github/workflows/release.yml", include_str!("../../templates/release.yml")),
    ];
    for (name, text) in shared.iter().chain(own_files) {
        files::write(&args.path.join(name), text.replace("{{id}}", id).as_bytes())?;
    }
    Ok(standalone)
}

/// A TOML string. JSON's escapes are valid there, but JSON leaves DEL bare.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\x7f', "\\u007f")
}

impl Template {
    /// What follows the SDK's source in its dependency line.
    fn features(self) -> &'static str {
        match self {
            Self::Provider => r#", features = ["http-client"]"#,
            Self::Login => r#", features = ["oauth"]"#,
            Self::Scheduler => ", default-features = false",
            Self::Executor | Self::Interceptor | Self::Dashboard => "",
        }
    }

    /// The description, an example setting, and the source files.
    fn parts(self) -> (&'static str, &'static str, &'static [(&'static str, &'static str)]) {
        macro_rules! sources {
            ($folder:literal $(, $more:literal)*) => {&[
                ("src/lib.rs", include_str!(concat!("../../templates/", $folder, "/lib.rs"))),
                ("src/tests.rs", include_str!(concat!("../../templates/", $folder, "/tests.rs"))),
                ("tests/proxy.rs", include_str!(concat!("../../templates/", $folder, "/proxy.rs"))),
                $((
                    concat!("src/", $more),
                    include_str!(concat!("../../templates/", $folder, "/", $more)),
                ),)*
            ]};
        }
        match self {
            Self::Scheduler => (
                "Prefers the credentials whose id contains a given text",
                "prefer: team-a",
                sources!("scheduler"),
            ),
            Self::Executor => (
                "Serves a model that repeats the last user message",
                "prefix: \"You said: \"",
                sources!("executor"),
            ),
            Self::Interceptor => (
                "Refuses requests for blocked models",
                "blocked_models: [expensive-model]",
                sources!("interceptor"),
            ),
            Self::Provider => (
                "Serves the models of an upstream to every client",
                "base_url: http://127.0.0.1:8000/v1\n      models: [my-model]",
                sources!("provider"),
            ),
            Self::Login => (
                "Serves an upstream's models to accounts that log in with a device code",
                "device_url: http://127.0.0.1:8000/device\n      \
                 token_url: http://127.0.0.1:8000/token\n      client_id: my-client\n      \
                 api_url: http://127.0.0.1:8000/v1\n      models: [my-model]",
                sources!("login"),
            ),
            Self::Dashboard => (
                "Counts requests and tokens by model and shows them on a management page",
                "max_models: 100",
                sources!("dashboard", "page.html"),
            ),
        }
    }
}

impl Source {
    fn at(path: &Path) -> Result<Self> {
        let manifest = fs::read_to_string(path.join("Cargo.toml")).unwrap_or_default();
        ensure!(
            manifest.contains("name = \"cliproxy-sdk\""),
            "the SDK is not in {}: give --sdk-path the `sdk` folder of a checkout, or use --sdk-git",
            path.display()
        );
        Ok(Self::Path(std::path::absolute(path)?))
    }

    /// `cargo install` records each tool's source next to its `bin` folder.
    fn of_this_tool() -> Result<Self> {
        let record = env::current_exe()?.ancestors().nth(2).map(|root| root.join(".crates.toml"));
        let record = record.and_then(|path| fs::read_to_string(path).ok()).unwrap_or_default();
        match Self::recorded(&record) {
            Some(source) => Ok(source),
            None => Self::at(Path::new(env!("CARGO_MANIFEST_DIR")).parent().context("no SDK")?),
        }
    }

    fn recorded(record: &str) -> Option<Self> {
        let prefix = concat!("\"cargo-cliproxy ", env!("CARGO_PKG_VERSION"), " (git+");
        let (source, _) = record.split_once(prefix)?.1.split_once(")\"")?;
        let (url, commit) = source.rsplit_once('#')?;
        let (scheme, rest) = url.split('?').next()?.split_once("://")?;
        // A token in the URL must not end up in a file that gets published.
        let login = rest.split('/').next()?.rfind('@').filter(|_| scheme.starts_with("http"));
        let url = format!("{scheme}://{}", &rest[login.map_or(0, |at| at + 1)..]);
        Some(Self::Git { url, rev: Some(commit.to_owned()) })
    }

    fn is_remote(&self) -> bool {
        matches!(self, Self::Git { url, .. } if !url.starts_with("file:"))
    }

    fn dependency(&self) -> String {
        match self {
            Self::Path(path) => format!("path = {}", quoted(&path.to_string_lossy())),
            Self::Git { url, rev: None } => format!("git = {}", quoted(url)),
            Self::Git { url, rev: Some(rev) } => {
                format!("git = {}, rev = {}", quoted(url), quoted(rev))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_git_install_names_its_commit_and_no_token() {
        let record = |source: &str| {
            let version = env!("CARGO_PKG_VERSION");
            Source::recorded(&format!("[v1]\n\"cargo-cliproxy {version} ({source})\" = [\"x\"]\n"))
        };
        assert_eq!(
            record("git+https://me:token@example.com/sdk?branch=main#abc").unwrap().dependency(),
            r#"git = "https://example.com/sdk", rev = "abc""#
        );
        assert_eq!(
            record("git+ssh://git@example.com/sdk#abc").unwrap().dependency(),
            r#"git = "ssh://git@example.com/sdk", rev = "abc""#
        );
        assert_eq!(record("path+file:///sdk/cli"), None);
    }
}
