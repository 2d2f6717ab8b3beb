//! The child's side: loads one library, plays the calls, and writes down what each came to.

use std::{
    collections::{BTreeMap, VecDeque},
    fs::File,
    io::{self, Write},
    path::PathBuf,
    process,
    sync::mpsc,
    thread,
    time::Duration,
};

use anyhow::Result;
use cliproxy_abi::method::*;
use cliproxy_sdk::sync::Mutex;
use cliproxy_sdk::testing::{Harness, TestBody, TestCredential, TestReply};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{built_in, manifest, meaning, offline, recorded, surface::Surface};
use crate::recording::{Entry, Upstream};

const PATIENCE: Duration = Duration::from_secs(20);
/// For what a plugin's threads send after the last call has returned.
const AFTERMATH: Duration = Duration::from_millis(50);

#[derive(clap::Args)]
pub struct Args {
    report: PathBuf,
}

#[derive(Deserialize, Serialize)]
pub(super) struct Job {
    pub library: PathBuf,
    pub id: String,
    pub schema: u32,
    pub settings: String,
    pub script: Vec<Entry>,
    pub task: Task,
}

#[derive(Clone, Deserialize, Serialize)]
pub(super) enum Task {
    Survey,
    BuiltIn(Box<Surface>),
    Recording(Vec<Entry>),
}

/// Each is written at once, so a crash loses only its own call.
#[derive(Deserialize, Serialize)]
pub(super) enum Line {
    Unloadable(String),
    Surface(Box<Surface>),
    Asking(String),
    Answered(Observation),
}

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Observation {
    /// The method, then what tells this call from others to it.
    pub call: String,
    pub meaning: Value,
    pub used_network: bool,
}

pub(super) struct Player<'a> {
    pub host: &'a Harness,
    report: &'a File,
    watchdog: &'a mpsc::Sender<String>,
    callbacks_seen: usize,
    /// The reply that started the last login.
    pub login: Value,
}

pub fn serve(Args { report }: Args) -> Result<()> {
    let job: Job = serde_json::from_str(&io::read_to_string(io::stdin())?)?;
    let report = &File::create(report)?;
    // A filter covers only the threads that start after it.
    let online = offline::enter().err().map(|reason| format!("{reason:#}"));
    let (watchdog, progress) = mpsc::channel();
    let watchdog = &watchdog;
    thread::scope(|scope| {
        scope.spawn(move || watch(&progress, report));
        match Harness::library(&job.library).id(&job.id).schema(job.schema).load() {
            Ok(host) => {
                let host = &host;
                Player { host, report, watchdog, callbacks_seen: 0, login: Value::Null }
                    .play(&job, online);
                // No shutdown: a plugin may then write over a file that its settings name.
                process::exit(0)
            }
            Err(failure) => {
                write(report, &Line::Unloadable(failure.message));
                process::exit(0)
            }
        }
    })
}

fn watch(progress: &mpsc::Receiver<String>, report: &File) {
    let mut current = None;
    while let Ok(call) = progress.recv_timeout(PATIENCE) {
        current = Some(call);
    }
    let meaning = json!({"fatal": format!("no answer in {PATIENCE:?}")});
    let stalled = |call| Line::Answered(Observation { call, meaning, used_network: false });
    write(report, &current.map_or(Line::Unloadable("it never finishes loading".into()), stalled));
    process::exit(0)
}

fn write(mut report: &File, line: &Line) {
    let line = serde_json::to_vec(line).expect("JSON values have text keys");
    report.write_all(&line).expect("the temporary folder takes the report");
}

impl Player<'_> {
    fn play(&mut self, job: &Job, online: Option<String>) {
        let recording = if let Task::Recording(entries) = &job.task { &entries[..] } else { &[] };
        answer_from(self.host, recording.iter().chain(&job.script));
        job.script.iter().for_each(|entry| add_credential(self.host, entry));
        match &job.task {
            Task::Survey => {
                self.configure(PLUGIN_REGISTER, &job.settings);
                let surface = Surface { online, ..Surface::of(self.host) };
                return write(self.report, &Line::Surface(Box::new(surface)));
            }
            Task::BuiltIn(surface) => built_in::play(self, surface, &job.settings),
            Task::Recording(entries) => recorded::play(self, entries, &job.settings),
        }
        self.observe("afterwards".into(), |_| {
            thread::sleep(AFTERMATH);
            json!({})
        });
    }

    /// A failure's words are not compared, since they come from each language's YAML parser.
    pub fn configure(&mut self, call: &str, settings: &str) {
        self.observe(call.into(), |host| match host.configure(settings) {
            Ok(()) => manifest::meaning(&host.manifest()),
            Err(_) => json!({"serves": false}),
        });
    }

    pub fn observe(&mut self, call: String, ask: impl FnOnce(&Harness) -> Value) {
        write(self.report, &Line::Asking(call.clone()));
        self.watchdog.send(call.clone()).expect("the watchdog runs until the process ends");
        let mut meaning = ask(self.host);
        let callbacks = self.host.callbacks().split_off(self.callbacks_seen);
        self.callbacks_seen += callbacks.len();
        let logs = callbacks.iter().filter(|(method, _)| method == HOST_LOG).map(|(_, log)| log);
        let used_network = logs.chain([&meaning]).any(|it| offline::is_blamed_in(&it.to_string()));
        meaning["host"] = callbacks.into_iter().filter_map(meaning::callback).collect();
        let meaning = meaning::data(meaning);
        write(self.report, &Line::Answered(Observation { call, meaning, used_network }));
    }
}

pub(super) fn add_credential(host: &Harness, entry: &Entry) {
    if let Entry::Credential { name, file } = entry {
        host.add_credential(TestCredential::new(name, file.clone().into()));
    }
}

fn answer_from<'a>(host: &Harness, entries: impl Iterator<Item = &'a Entry>) {
    let mut answers = BTreeMap::<_, VecDeque<_>>::new();
    for entry in entries {
        match entry {
            Entry::Http(upstream) => _ = host.on_http(&upstream.to, reply(upstream)),
            Entry::Model(upstream) => _ = host.on_model(&upstream.to, reply(upstream)),
            Entry::Answer { method, result, error } => {
                let answer = error.clone().map_or_else(|| Ok(result.clone()), Err);
                answers.entry(method).or_default().push_back(answer);
            }
            Entry::Settings(_) | Entry::Credential { .. } | Entry::Call { .. } => {}
        }
    }
    for (method, queue) in answers {
        let queue = Mutex::new(queue);
        host.on_callback(method, move |_| {
            let mut queue = queue.lock();
            let next = queue[0].clone();
            if queue.len() > 1 {
                queue.pop_front();
            }
            next
        });
    }
}

fn reply(Upstream { status, headers, body, error, .. }: &Upstream) -> TestReply {
    let pieces = body.as_array().map_or(std::slice::from_ref(body), Vec::as_slice);
    let reply = TestReply::chunks(pieces.iter().map(|it| TestBody::from(recorded::text_of(it))));
    let reply = match error {
        Some(message) if body.is_null() => TestReply::fail(message),
        Some(_) => reply.cut(),
        None => reply,
    };
    let reply = reply.status(status.unwrap_or(200));
    headers.iter().fold(reply, |reply, (name, value)| reply.append_header(name, value))
}
