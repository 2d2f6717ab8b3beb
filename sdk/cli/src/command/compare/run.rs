//! Runs both libraries, each in a fresh process.

use std::{fs, path::PathBuf, process::ExitStatus, thread};

use anyhow::{Context, Result, anyhow, bail};
use serde_json::json;

use super::difference::{self, Comparison};
use super::player::{Job, Line, Observation, Task};
use super::surface::Surface;
use crate::recording::Entry;

pub struct Pair {
    pub libraries: [PathBuf; 2],
    /// Both get the same, as a port that replaces its original does.
    pub id: String,
    pub schema: u32,
    /// The host's credentials and answers in every run.
    pub script: Vec<Entry>,
}

impl Pair {
    /// What either offers with these settings.
    pub fn survey(&self, settings: &str) -> Result<Surface> {
        let surfaces = self.both(settings, &Task::Survey)?.map(|(lines, _)| {
            lines.into_iter().find_map(|line| match line {
                Line::Surface(surface) => Some(*surface),
                _ => None,
            })
        });
        Ok(surfaces.into_iter().flatten().reduce(Surface::join).unwrap_or_default())
    }

    pub fn play_built_in(&self, settings: &str) -> Result<Comparison> {
        self.play(settings, &Task::BuiltIn(Box::new(self.survey(settings)?)))
    }

    pub fn play_recording(&self, settings: &str, entries: Vec<Entry>) -> Result<Comparison> {
        self.play(settings, &Task::Recording(entries))
    }

    fn play(&self, settings: &str, task: &Task) -> Result<Comparison> {
        let mut first = self.both(settings, task)?.map(observations);
        let comparison = difference::compare(first.clone());
        if comparison.differences.is_empty() {
            return Ok(comparison);
        }
        // No rule tells a random id from a key or a model's name. A second run does.
        for (first, second) in first.iter_mut().zip(self.both(settings, task)?.map(observations)) {
            difference::blank_ids(first, &second);
        }
        Ok(difference::compare(first))
    }

    fn both(&self, settings: &str, task: &Task) -> Result<[(Vec<Line>, ExitStatus); 2]> {
        let [old, new] = self.libraries.clone().map(|library| Job {
            library,
            id: self.id.clone(),
            schema: self.schema,
            settings: settings.to_owned(),
            script: self.script.clone(),
            task: task.clone(),
        });
        thread::scope(|scope| {
            let old = scope.spawn(|| in_child(&old));
            let new = in_child(&new);
            Ok([old.join().map_err(|_| anyhow!("a thread panicked"))??, new?])
        })
    }
}

fn in_child(job: &Job) -> Result<(Vec<Line>, ExitStatus)> {
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let report = scratch.path().join("report.jsonl");
    let mut command = crate::child::command("play", scratch.path())?;
    // What a plugin stores must reach neither the other one nor a live proxy.
    let homes = ["HOME", "USERPROFILE"].map(|name| (name, scratch.path()));
    command.arg(&report).current_dir(&scratch).envs(homes);
    let status = crate::child::run(&mut command, job)?;
    let report = fs::read(report).unwrap_or_default();
    // A crash can cut the last line off.
    let lines = serde_json::Deserializer::from_slice(&report).into_iter().map_while(Result::ok);
    let lines: Vec<Line> = lines.collect();
    match lines.first() {
        None => bail!("{} ends the process that loads it ({status})", job.library.display()),
        Some(Line::Unloadable(reason)) => bail!("{}: {reason}", job.library.display()),
        Some(_) => Ok((lines, status)),
    }
}

fn observations((lines, status): (Vec<Line>, ExitStatus)) -> Vec<Observation> {
    let mut observations = Vec::new();
    for line in lines {
        match line {
            Line::Asking(call) => {
                let meaning = json!({"fatal": format!("the process ends ({status})")});
                observations.push(Observation { call, meaning, used_network: false });
            }
            Line::Answered(observation) => {
                observations.pop();
                observations.push(observation);
            }
            Line::Surface(_) | Line::Unloadable(_) => {}
        }
    }
    observations
}
