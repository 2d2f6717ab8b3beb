//! State that every instance on a data folder shares, kept as a file of appended changes.
//!
//! Each use locks the file, reads what others have added, and appends its own changes. So a change
//! is safe from a `kill -9` as soon as it is made, and an update needs no hand-over. A file that has
//! doubled is rewritten with only what is still current.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::baton::{Baton, PATIENCE};
use super::disk::{Replacement, private_file};
use super::owner::Owners;
use crate::error::{Error, Result};
use crate::host::{Clock, Context};
use crate::sync::Mutex;
use crate::types::random_id;

const VERSION: u32 = 1;
/// A file is not rewritten for less.
const SMALLEST_GAIN: u64 = 1 << 20;

/// What a journal's entries add up to.
pub(crate) trait Book: Default {
    /// One line of the file. A change to its form needs a new [`VERSION`].
    type Entry: Serialize + DeserializeOwned;

    fn apply(&mut self, entry: Self::Entry);

    /// The entries that make this book again, without those that have expired by `now`.
    fn into_entries(self, now: u64) -> impl Iterator<Item = Self::Entry>;
}

/// The first line. The id is new at each rewrite, which tells other instances to start again.
#[derive(Serialize, Deserialize)]
struct Header {
    version: u32,
    id: String,
}

pub(crate) struct Journal<B> {
    path: PathBuf,
    baton: Baton,
    clock: Clock,
    copy: Mutex<Replica<B>>,
}

/// The file as this instance last saw it.
struct Replica<B> {
    book: B,
    /// Empty while `book` cannot be trusted.
    header: Vec<u8>,
    length: u64,
    rewrite_at: u64,
    owners: Owners,
}

/// The journal, locked and up to date.
pub(crate) struct Page<'a, B> {
    copy: &'a mut Replica<B>,
    file: File,
    /// In seconds since 1970.
    pub now: u64,
}

impl<B: Book> Journal<B> {
    /// Keeps its files in the data folder's subfolder `name`, and touches none until it is used.
    pub fn new(cx: &Context, name: &str) -> Result<Self> {
        let path = cx.data_dir()?.join(name).join("journal");
        let owners = Owners::new(path.with_file_name("owners"));
        let (book, header, length, rewrite_at) = Default::default();
        let copy = Mutex::new(Replica { book, header, length, rewrite_at, owners });
        Ok(Self { baton: Baton::new(&path), path, clock: cx.link.clock.clone(), copy })
    }

    pub fn with<R>(&self, work: impl FnOnce(&mut Page<B>) -> Result<R>) -> Result<R> {
        let began = Instant::now();
        let mut copy = self.copy.lock();
        let result = Error::catch(|| {
            let _held = self.baton.take(PATIENCE.saturating_sub(began.elapsed()))?;
            work(&mut self.open(&mut copy)?)
        });
        result.map_err(|error| {
            copy.header.clear();
            error.map_message(|cause| format!("{}: {cause}", self.path.display()))
        })
    }

    fn open<'a>(&self, copy: &'a mut Replica<B>) -> Result<Page<'a, B>> {
        let now = seconds(self.clock.now());
        let open = || private_file().append(true).open(&self.path);
        let mut file = open()?;
        let is_sound = copy.catch_up(&mut file)?;
        if !is_sound {
            log::warn!("{}: a line that was cut off or damaged is dropped", self.path.display());
        }
        if !is_sound || copy.length >= copy.rewrite_at {
            drop(file);
            copy.rewrite(&self.path, now)?;
            file = open()?;
        }
        Ok(Page { copy, file, now })
    }
}

impl<B: Book> Replica<B> {
    /// Applies the lines that are new, and says whether all were whole.
    fn catch_up(&mut self, file: &mut File) -> Result<bool> {
        let length = file.metadata()?.len();
        let mut start = vec![0; self.header.len()];
        let is_known = !self.header.is_empty()
            && length >= self.length
            && file.read_exact(&mut start).is_ok()
            && start == self.header;
        if is_known && length == self.length {
            return Ok(true);
        }

        let mut text = Vec::new();
        file.seek(SeekFrom::Start(if is_known { self.length } else { 0 }))?;
        file.read_to_end(&mut text)?;
        let mut lines = text.split_inclusive(|byte| *byte == b'\n');
        if !is_known {
            self.book = B::default();
            self.header = lines.next().map_or(Ok(Vec::new()), check_header)?;
            self.rewrite_at = match (length, self.rewrite_at) {
                // An empty file gets its header from the rewrite.
                (0, _) => 0,
                // What earlier runs added counts, or a proxy that restarts often would never rewrite.
                (_, 0) => SMALLEST_GAIN,
                _ => length + SMALLEST_GAIN,
            };
        }
        self.length = length;
        let mut is_sound = text.is_empty() || text.ends_with(b"\n");
        for line in lines {
            match serde_json::from_slice(line) {
                Ok(entry) => self.book.apply(entry),
                Err(_) => is_sound = false,
            }
        }
        Ok(is_sound)
    }

    fn rewrite(&mut self, path: &Path, now: u64) -> Result<()> {
        self.header = line(&Header { version: VERSION, id: random_id() })?;
        let mut text = self.header.clone();
        for entry in std::mem::take(&mut self.book).into_entries(now) {
            text.extend(line(&entry)?);
            self.book.apply(entry);
        }
        Replacement::write(path, &text)?.commit()?;
        self.length = text.len() as u64;
        self.rewrite_at = self.length + self.length.max(SMALLEST_GAIN);
        Ok(())
    }
}

impl<B: Book> Page<'_, B> {
    pub fn book(&self) -> &B {
        &self.copy.book
    }

    pub fn write(&mut self, entry: B::Entry) -> Result<()> {
        let line = line(&entry)?;
        self.file.write_all(&line)?;
        self.copy.length += line.len() as u64;
        self.copy.book.apply(entry);
        Ok(())
    }

    /// The name by which others can tell whether this instance still runs.
    pub fn owner(&mut self) -> Result<String> {
        Ok(self.copy.owners.own_name()?.to_owned())
    }

    pub fn is_running(&self, owner: &str) -> bool {
        self.copy.owners.is_running(owner)
    }
}

pub(crate) fn seconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs()
}

fn line(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}

fn check_header(line: &[u8]) -> Result<Vec<u8>> {
    let problem = match serde_json::from_slice(line) {
        Ok(Header { version: VERSION, .. }) => return Ok(line.to_vec()),
        Ok(Header { version, .. }) => {
            format!("it has version {version}, and this plugin knows only {VERSION}")
        }
        Err(_) => "its first line is not a journal's".to_owned(),
    };
    Err(Error::internal(format_args!("{problem}; it is left as it is: repair or remove it")))
}
