//! Turns what the SDK's `record` feature shows into recordings: one file for each build.

mod callbacks;
mod secrets;

use std::{
    fs::{self, File},
    io::{BufReader, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    path::{Path, PathBuf},
    thread,
    time::UNIX_EPOCH,
};

use anyhow::{Context, Result};
use cliproxy_sdk::testing::decode_bodies;
use serde::Deserialize;
use serde_json::Value;

use self::{callbacks::Callbacks, secrets::Secrets};
use crate::{
    files, output,
    recording::{EXTENSION, Entry},
};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Event {
    Call { method: String, request: Value },
    Callback { method: String, request: Value, reply: Value },
    Secret(String),
}

struct Recorder {
    path: PathBuf,
    /// With their secrets, since one may come to light only later.
    entries: Vec<Value>,
    secrets: Secrets,
    /// How many entries the file has, and how many secrets were known then.
    written: (usize, usize),
    settings: Option<String>,
    callbacks: Callbacks,
}

/// Records each library that connects to the address that this gives.
pub fn start(dir: &Path, id: &str, credentials: PathBuf, keys: &[String]) -> Result<SocketAddr> {
    fs::create_dir_all(dir).with_context(|| format!("cannot write {}", dir.display()))?;
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    let stem = dir.join(format!("{id}-{}", UNIX_EPOCH.elapsed()?.as_millis()));
    let mut secrets = Secrets::default();
    keys.iter().for_each(|key| secrets.add(key));
    thread::spawn(move || {
        for (build, socket) in (1..).zip(listener.incoming().flatten()) {
            let path = PathBuf::from(format!("{}-{build}.{EXTENSION}", stem.display()));
            output::status("Recording", path.display());
            let (entries, written, settings, callbacks) = Default::default();
            let secrets = secrets.clone();
            let recorder = Recorder { path, entries, secrets, written, settings, callbacks };
            let credentials = credentials.clone();
            thread::spawn(move || {
                if let Err(error) = recorder.run(socket, &credentials) {
                    output::message("error", format_args!("the recording stops: {error:#}"));
                }
            });
        }
    });
    Ok(address)
}

impl Recorder {
    fn run(mut self, socket: TcpStream, credentials: &Path) -> Result<()> {
        for path in fs::read_dir(credentials)?.flatten().map(|entry| entry.path()) {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            if let (true, Ok(Value::Object(file))) =
                (name.ends_with(".json"), files::read_object(&path))
            {
                self.add(Entry::Credential { name, file })?;
            }
        }
        // An error here is the proxy's end.
        let events = serde_json::Deserializer::from_reader(BufReader::new(socket)).into_iter();
        for event in events.map_while(Result::ok) {
            let entry = match event {
                Event::Secret(secret) => {
                    self.secrets.add(&secret);
                    continue;
                }
                Event::Call { method, request } => self.call(method, decode_bodies(request)),
                Event::Callback { method, request, reply } => {
                    // A key that the plugin sends upstream may be one that it was given.
                    self.secrets.find_in(&decode_bodies(request.clone()));
                    self.callbacks.entry(method, &request, reply)
                }
            };
            entry.map(|entry| self.add(entry)).transpose()?;
            self.write()?;
        }
        Ok(())
    }

    fn call(&mut self, method: String, request: Value) -> Option<Entry> {
        if !method.starts_with("plugin.") {
            return Some(Entry::Call {
                method,
                request: serde_json::from_value(request).unwrap_or_default(),
            });
        }
        let settings = request["config_yaml"].as_str()?.to_owned();
        self.secrets.find_in_yaml(&settings);
        let is_new = self.settings.replace(settings.clone()).as_ref() != Some(&settings);
        is_new.then_some(Entry::Settings(settings))
    }

    fn add(&mut self, entry: Entry) -> Result<()> {
        let entry = serde_json::to_value(entry)?;
        self.secrets.find_in(&entry);
        self.entries.push(entry);
        Ok(())
    }

    /// Appends what is new, or after a new secret writes all again.
    fn write(&mut self) -> Result<()> {
        let now = (self.entries.len(), self.secrets.count());
        let (entries, secrets) = std::mem::replace(&mut self.written, now);
        let from = if secrets == now.1 { entries } else { 0 };
        let lines =
            self.entries[from..].iter().map(|it| format!("{}\n", self.secrets.replaced(it)));
        let lines: String = lines.collect();
        if from == 0 {
            return files::write(&self.path, lines.as_bytes());
        }
        let file = File::options().append(true).open(&self.path);
        let appended = file.and_then(|mut file| file.write_all(lines.as_bytes()));
        appended.with_context(|| format!("cannot write {}", self.path.display()))
    }
}
