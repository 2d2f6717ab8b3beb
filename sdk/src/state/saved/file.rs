//! The files behind a saved value. None ends in `.json`, which the host takes for a credential.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use super::{State, format, unknown::Unknown};
use crate::error::{Error, Result};
use crate::state::baton::{self, Baton, Place};
use crate::state::disk::{self, Replacement, Stamp};

pub(super) struct StateFile {
    path: PathBuf,
    baton: Baton,
    /// The lock, while this instance has its turn.
    turn: Option<File>,
    /// The lock's file counts the writes of all instances. This is the count as last seen.
    revision: u64,
    /// The file as it was last read or written here.
    stamp: Stamp,
    unknown: Unknown,
}

/// What became of the file while others had their turn.
#[derive(PartialEq)]
pub(super) enum Meanwhile {
    Untouched,
    Written,
}

impl StateFile {
    pub fn new(path: &Path) -> Self {
        let (turn, revision, stamp, unknown) = Default::default();
        Self { baton: Baton::new(path), path: path.to_owned(), turn, revision, stamp, unknown }
    }

    pub fn has_turn(&self) -> bool {
        self.turn.is_some()
    }

    /// `None` while another instance has the turn.
    pub fn try_begin_turn(&mut self, place: &mut Place) -> Result<Option<Meanwhile>> {
        let taken = self.baton.try_take(place).map_err(|cause| self.unwritable(&cause))?;
        let Some(mut turn) = taken else { return Ok(None) };
        let mut count = Vec::new();
        turn.read_to_end(&mut count)?;
        let revision = count.first_chunk().map_or(0, |count| u64::from_le_bytes(*count));
        let written = revision != self.revision || self.was_replaced();
        (self.turn, self.revision) = (Some(turn), revision);
        Ok(Some(if written { Meanwhile::Written } else { Meanwhile::Untouched }))
    }

    pub fn end_turn(&mut self) {
        self.turn = None;
    }

    /// Whether someone has changed or deleted the file, as an operator does without the lock.
    pub fn was_replaced(&self) -> bool {
        Stamp::of(&self.path).is_ok_and(|stamp| stamp != self.stamp)
    }

    pub fn load<T: State>(&mut self) -> Result<T> {
        self.read().map_err(|cause| {
            Error::internal(format_args!(
                "cannot read {}: {cause}; it is left as it is: repair or remove it",
                self.path.display()
            ))
        })
    }

    fn read<T: State>(&mut self) -> Result<T> {
        // The stamp comes first, so that a copy which is still under way is noticed.
        (self.stamp, self.unknown) = (Stamp::of(&self.path)?, Unknown::None);
        let json = match fs::read_to_string(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(T::default()),
            read => read?,
        };
        let (value, migrated) = format::decode(&json)?;
        if !migrated {
            self.unknown = Unknown::Unexamined(json);
        }
        Ok(value)
    }

    /// The whole file for an encoded value. Fails if the next start could not read it.
    pub fn content<T: State>(&mut self, encoded: String) -> Result<String> {
        let json = self.unknown.carry_over::<T>(encoded)?;
        format::decode::<T>(&json)?;
        Ok(json)
    }

    /// Gives `false`, and leaves the file alone, if it [was replaced](Self::was_replaced).
    pub fn store(&mut self, content: &str) -> Result<bool> {
        self.replace(content).map_err(|cause| self.unwritable(&cause))
    }

    fn replace(&mut self, content: &str) -> io::Result<bool> {
        let mut turn = self.turn.as_ref().ok_or_else(|| io::Error::other("it is not locked"))?;
        self.revision = self.revision.wrapping_add(1);
        turn.rewind()?;
        turn.write_all(&self.revision.to_le_bytes())?;
        let replacement = Replacement::write(&self.path, content.as_bytes())?;
        if self.was_replaced() {
            return Ok(false);
        }
        self.stamp = replacement.commit()?;
        Ok(true)
    }

    fn unwritable(&self, cause: &io::Error) -> Error {
        disk::unwritable(self.path.parent().unwrap_or(&self.path), cause)
    }
}

pub(super) fn busy(path: &Path) -> Error {
    let cause = Baton::new(path).timed_out(baton::PATIENCE);
    Error::internal(format_args!("cannot use {}: {cause}", path.display()))
}
