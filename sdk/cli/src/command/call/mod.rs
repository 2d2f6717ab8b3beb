pub mod answer;
mod request;

use std::path::PathBuf;

use anyhow::{Context, Result};
use cliproxy_sdk::testing::{Harness, TestReply};
use serde_json::json;

use self::answer::{Answer, Capability};
use crate::{
    embedded::Subject,
    files,
    library::Library,
    manifest::Manifest,
    output::{self, Table},
    platform::Platform,
};

#[derive(clap::Args)]
pub struct Args {
    /// The capability to call [default: the first of these that the plugin has]
    #[arg(long, value_enum, value_name = "CAPABILITY")]
    to: Option<Capability>,
    /// Call any method by its wire name, such as model.register
    #[arg(long, conflicts_with_all = ["to", "client"])]
    method: Option<String>,
    /// That method's request as JSON, with text or an object where the wire has base64
    #[arg(long, value_name = "FILE", requires = "method")]
    request: Option<PathBuf>,
    /// That method's request exactly as a proxy sent it
    #[arg(long, value_name = "FILE", requires = "method", conflicts_with = "request")]
    replay: Option<PathBuf>,
    /// The body that the plugin's HTTP requests get; none reaches the network
    #[arg(long, value_name = "FILE")]
    upstream: Option<PathBuf>,
    /// The status that goes with --upstream
    #[arg(long, value_name = "CODE", default_value_t = 200, requires = "upstream")]
    upstream_status: u16,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    subject: Subject,
    #[command(flatten)]
    client: request::Options,
}

pub fn run(args: Args) -> Result<()> {
    let settings = args.subject.settings()?;
    let (path, id) = args.subject.library()?;
    let here = Platform::current();
    let cannot = || format!("cannot load {}", path.display());
    let content = files::read(&path)?;
    Library::parse(&content, &here).and_then(|it| it.check(&here, None)).with_context(cannot)?;

    let mut setup = Harness::library(&path).id(&id).schema(args.subject.host.schema());
    if let Some(file) = &args.upstream {
        setup = setup.on_http("", TestReply::new(files::read(file)?).status(args.upstream_status));
    }
    let host = setup.load().with_context(cannot)?;
    let answer = ask(&host, &settings, &args);
    host.shutdown();
    for line in host.logs() {
        output::message("log", line);
    }
    for sent in host.http_requests() {
        // A query can hold a key.
        let url = sent.url().split('?').next().unwrap_or_default();
        let hint = if args.upstream.is_some() { "" } else { " (not sent; see --upstream)" };
        output::message("http", format_args!("{} {url}{hint}", sent.method()));
    }

    let (answer, manifest) = (answer?, Manifest(host.manifest()));
    if args.json {
        return output::print_json(&json!({"manifest": manifest, "answer": answer.into_json()}));
    }
    let mut table = Table::default();
    manifest.describe(&mut table);
    output::print(format_args!("{table}\n{}", answer.into_table()))
}

fn ask(host: &Harness, settings: &str, args: &Args) -> Result<Answer> {
    host.configure(settings).context("the plugin does not register")?;
    let Some(method) = &args.method else {
        let capability = Capability::choose(host, args.to, args.client.has_path())?;
        return capability.ask(host, &args.client.request(host)?, args.client.has_path());
    };
    let reply = match (&args.request, &args.replay) {
        (Some(file), _) => host.call(method, files::read_object(file)?),
        (_, Some(file)) => host.replay(method, files::read_text(file)?.as_bytes()),
        _ => host.call(method, json!({})),
    };
    Ok(Answer::of_method(method, reply.map_err(answer::failed)?))
}
