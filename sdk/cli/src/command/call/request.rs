//! A client's request, from flags.

use std::path::PathBuf;

use anyhow::{Context, Result};
use cliproxy_sdk::testing::{Harness, TestCredential, TestRequest};

use crate::files;

#[derive(clap::Args)]
#[command(next_help_heading = "The client's request")]
#[group(id = "client")]
pub struct Options {
    /// The user's message
    #[arg(short, long, default_value = "hello", conflicts_with_all = ["body", "path"])]
    message: String,
    /// The whole body, from a file or from `-`
    #[arg(long, value_name = "FILE")]
    body: Option<PathBuf>,
    /// The client's protocol
    #[arg(long, default_value = "chat-completions",
        value_parser = ["chat-completions", "responses", "anthropic", "gemini"])]
    format: String,
    /// The model [default: the body's, or the plugin's first]
    #[arg(long)]
    model: Option<String>,
    /// Ask for a stream
    #[arg(long)]
    stream: bool,
    /// A header; repeat it for several
    #[arg(short = 'H', long, value_name = "NAME: VALUE", value_parser = header)]
    header: Vec<(String, String)>,
    /// The credential that the host chose, as a JSON file
    #[arg(long, value_name = "FILE")]
    credential: Option<PathBuf>,
    /// The credentials that a scheduler chooses from
    #[arg(long, value_name = "IDS", value_delimiter = ',', default_value = "first,second")]
    candidates: Vec<String>,
    /// A management route, below /v0/management; a GET, or a POST with --body
    #[arg(long)]
    path: Option<String>,
}

impl Options {
    pub fn has_path(&self) -> bool {
        self.path.is_some()
    }

    pub fn request(&self, host: &Harness) -> Result<TestRequest> {
        let credential = self.credential.as_deref().map(|file| -> Result<_> {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            Ok(TestCredential::new(name, files::read_object(file)?))
        });
        let credential = credential.transpose()?;
        let first_model = || {
            let own = credential.as_ref().and_then(|credential| host.models_for(credential).ok());
            own.into_iter().chain(host.models()).flatten().next()
        };

        let body = self.body.as_deref().map(files::read_text).transpose()?;
        let model = self.model.clone().or_else(|| body.is_none().then(first_model)?);
        let mut request = match (&self.path, body) {
            (Some(path), Some(body)) => TestRequest::post(path, body),
            (Some(path), None) => TestRequest::get(path),
            (None, Some(body)) => TestRequest::new(&*self.format, body),
            (None, None) => TestRequest::prompt(&*self.format, &self.message),
        };
        if let Some(model) = model {
            request = request.model(&model);
        }
        if self.stream {
            request = request.stream();
        }
        for (at, (name, value)) in self.header.iter().enumerate() {
            request = match self.header[..at].iter().any(|it| it.0.eq_ignore_ascii_case(name)) {
                true => request.append_header(name, value),
                false => request.header(name, value),
            };
        }
        if let Some(credential) = credential {
            host.add_credential(credential.clone());
            request = request.credential(credential);
        }
        Ok(request.candidates(self.candidates.iter().map(String::as_str)))
    }
}

fn header(line: &str) -> Result<(String, String)> {
    let (name, value) = line.split_once(':').context("expected `Name: value`")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}
