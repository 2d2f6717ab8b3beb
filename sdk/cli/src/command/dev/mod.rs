mod banner;
mod folder;
mod log;
mod record;
mod watch;

use std::{
    env, fs,
    net::TcpListener,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use cliproxy_sdk::{
    protocol::Protocol,
    testing::proxy::{Host, Library, MOCK_MODEL, Setup, UPSTREAM_KEYS, Upstream, find_program},
};

use self::{folder::Folder, log::Log, watch::Sources};
use crate::{
    cargo::{self, Plugin},
    embedded::Settings,
    output,
    platform::Release,
    probe::{Failure, Job, Report},
    releases, yaml,
};

const POLL: Duration = Duration::from_millis(50);

/// The mock model's name behind each of the proxy's own providers.
const MOCKS: [(Protocol, &str); 4] = [
    (Protocol::ChatCompletions, MOCK_MODEL),
    (Protocol::Responses, "mock-responses"),
    (Protocol::Anthropic, "mock-anthropic"),
    (Protocol::Gemini, "mock-gemini"),
];

/// What the proxy gets of our environment. The rest could point it at a real store of credentials.
const INHERITED: &str = "PATH TZ HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy \
    SSL_CERT_FILE SSL_CERT_DIR RUST_BACKTRACE CLIPROXY_PLUGIN_DEBUG";

#[derive(clap::Args)]
pub struct Args {
    /// The loopback port to listen on; 0 takes a free one
    #[arg(long, value_name = "N", default_value_t = 8327)]
    port: u16,
    /// The key for clients [default: a random one, kept from run to run]
    #[arg(long, value_name = "KEY")]
    key: Option<String>,
    /// The proxy's program [default: CLIPROXY_HOST, the PATH, or upstream's newest release]
    #[arg(long, value_name = "PATH")]
    host: Option<PathBuf>,
    /// Run this release from upstream, such as v7.2.140
    #[arg(long, value_name = "VERSION", conflicts_with = "host")]
    host_version: Option<Release>,
    #[command(flatten)]
    settings: Settings,
    /// A credential for the proxy, as a JSON file; repeat it for several
    #[arg(long, value_name = "FILE")]
    credential: Vec<PathBuf>,
    /// A variable of this environment that the plugin needs; repeat it for several
    #[arg(long, value_name = "NAME")]
    env: Vec<String>,
    /// Write the plugin's calls into this folder for `compare`, with secrets replaced
    #[arg(long, value_name = "DIR")]
    record: Option<PathBuf>,
    /// Build with the release profile
    #[arg(short, long)]
    release: bool,
    #[command(flatten)]
    cargo: cargo::Options,
}

/// The plugin, and what it is built from.
struct Session<'a> {
    args: &'a Args,
    plugin: Plugin<'a>,
    sources: Sources,
    settings: String,
    builds: u32,
}

pub fn run(mut args: Args) -> Result<()> {
    if args.record.is_some() {
        args.cargo.add_feature("cliproxy-sdk/record");
    }
    ensure!(args.key.as_ref().is_none_or(|key| !key.trim().is_empty()), "--key is empty");
    let plugin = args.cargo.plugin()?;
    let folder = Folder::open(&plugin.target_dir.join("cliproxy-dev").join(&plugin.id))?;
    let port = args.port;
    drop(
        TcpListener::bind(("127.0.0.1", port))
            .with_context(|| format!("cannot listen on port {port}; choose another with --port"))?,
    );
    let sources = Sources::new(plugin.folder(), args.settings.file());
    let settings = checked(args.settings.yaml()?)?;
    let setup = Host::builder().program(program(&args)?).folder(folder.path()).online();
    let mut session = Session { args: &args, plugin, sources, settings, builds: 0 };

    let (library, report) = session.build()?;
    args.credential.iter().try_for_each(|file| folder.add_credential(file, &report.provider))?;
    let key =
        args.key.as_ref().map_or_else(|| folder.key("client"), |key| Ok(key.trim().into()))?;
    let keys = [key, folder.key("management")?];
    let model = Upstream::echoing();
    let mut setup = with_environment(setup, &args.env)?
        .keys(&keys[0], &keys[1])
        // For the plugin's debug lines. The proxy's own are not shown.
        .set("debug", "true")
        .plugin(library, &session.settings);
    for (protocol, name) in MOCKS {
        setup = setup.serving(protocol, &model.url(), &UPSTREAM_KEYS, &[(name, name)]);
    }
    if port != 0 {
        setup = setup.port(port);
    }
    if let Some(dir) = &args.record {
        let address = record::start(dir, &session.plugin.id, folder.credentials(), &keys)?;
        setup = setup.env("CLIPROXY_RECORD", &address.to_string());
    }

    let host = setup.try_start()?;
    let has_models =
        !report.models.is_empty() || !report.provider.is_empty() && !args.credential.is_empty();
    output::print(banner::of(&host, &session.plugin.id, &keys, has_models))?;
    let log = Log::of(&host)?;
    thread::scope(|scope| {
        scope.spawn(|| log.follow(&host));
        let ended = session.serve(&host, &folder);
        host.kill();
        ended
    })
}

impl Session<'_> {
    /// Swaps the plugin at each save, until the proxy ends.
    fn serve(&mut self, host: &Host, folder: &Folder) -> Result<()> {
        loop {
            if let Some(status) = host.exit_status() {
                bail!(
                    "the proxy ended ({status}); its log is {}",
                    host.folder().join(Host::LOG).display()
                );
            }
            thread::sleep(POLL);
            if !self.sources.have_changed() {
                continue;
            }
            let saved = Instant::now();
            // An editor may write a file in steps, or save several.
            while {
                thread::sleep(POLL);
                self.sources.have_changed()
            } {}
            let built = self.read_settings().and_then(|()| self.build());
            let swapped = built.and_then(|(library, _)| self.swap(host, folder, library, saved));
            if let Err(error) = swapped
                && host.is_running()
            {
                output::message("error", format_args!("{error:#}; the last build still serves"));
            }
        }
    }

    fn read_settings(&mut self) -> Result<()> {
        if self.args.settings.file().is_some() {
            self.settings = checked(self.args.settings.yaml()?)?;
        }
        Ok(())
    }

    /// Builds the library and registers it apart, so that one that cannot load replaces nothing.
    fn build(&mut self) -> Result<(Library, Report)> {
        let built = self.plugin.build(self.args.release, None)?;
        self.sources.add_inputs_of(&built);
        let mut job = Job::new(&built, &self.plugin.id);
        job.settings.clone_from(&self.settings);
        let report = job.run()?;
        match &report.manifest {
            // The proxy's log tells of bad settings, and a refusal may be for want of a network.
            Ok(_) | Err(Failure::NotServing(..) | Failure::Refused(_)) => {}
            Err(failure) => bail!("`{}` is not used, since {failure}", self.plugin.id),
        }
        // The proxy never loads a path twice, and takes the highest version.
        self.builds += 1;
        let version = format!("0.0.{}", self.builds);
        Ok((Library::new(&self.plugin.id, built).versioned(&version), report))
    }

    fn swap(&self, host: &Host, folder: &Folder, library: Library, saved: Instant) -> Result<()> {
        let (id, name) = (&self.plugin.id, library.file_name());
        let seen = host.log().len();
        host.try_reload(|setup| setup.plugin(library, &self.settings))?;
        folder.remove_libraries(Some(&name));
        if host.log()[seen..].contains("plugin registered") {
            output::status("Swapped", format_args!("{id} in {:.1?}", saved.elapsed()));
        } else {
            output::message("warning", format_args!("the proxy now runs without `{id}`"));
        }
        Ok(())
    }
}

fn program(args: &Args) -> Result<PathBuf> {
    let found = match (&args.host, args.host_version) {
        (Some(path), _) => {
            ensure!(Path::is_file(path), "--host is {}, which is not a file", path.display());
            Some(fs::canonicalize(path)?)
        }
        (None, Some(_)) => None,
        (None, None) => find_program()?,
    };
    found.map_or_else(|| releases::program(args.host_version), Ok)
}

fn with_environment(mut setup: Setup, needed: &[String]) -> Result<Setup> {
    for name in INHERITED.split(' ') {
        if let Ok(value) = env::var(name) {
            setup = setup.env(name, &value);
        }
    }
    for name in needed {
        let unset = "--env takes the name of a variable that is set";
        setup = setup.env(name, &env::var(name).context(unset)?);
    }
    Ok(setup)
}

/// Settings that would spoil the proxy's whole config are refused here.
fn checked(settings: String) -> Result<String> {
    let root = yaml::parse(&settings).context("the settings are not YAML")?;
    let is_map = root.is_none_or(|root| matches!(root.value, yaml::Value::Map(_)));
    ensure!(is_map, "the settings must be lines of `key: value`");
    Ok(settings)
}
