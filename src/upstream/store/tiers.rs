//! The database on disk, and the one in memory that takes over when the disk fails.

use std::path::PathBuf;

use rusqlite::{Connection, Result};

use super::{database, tables};

#[derive(Default)]
pub struct Tiers {
    /// Set until the first use opens it.
    folder: Option<PathBuf>,
    pub(super) disk: Option<Connection>,
    /// Takes every write once the disk has refused one, and is read first.
    pub(super) memory: Option<Connection>,
    has_lost_disk: bool,
    /// The disk's write-ahead log may hold text that was deleted or replaced.
    has_residue: bool,
}

impl Tiers {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, ..Self::default() }
    }

    pub fn opened(&mut self) -> &mut Self {
        if let Some(folder) = self.folder.take() {
            let warn = |error: &_| {
                let folder = folder.display();
                tracing::warn!("the cache in {folder} cannot be used, so copies are kept in memory: {error}");
            };
            self.disk = database::open(&folder).inspect_err(warn).ok();
        }
        self
    }

    pub fn has_lost_disk(&self) -> bool {
        self.has_lost_disk
    }

    /// A disk that takes no more writes may still hold what was withdrawn, so it is asked only for what `is_listed`.
    pub fn read<T>(&mut self, is_listed: bool, read: impl Fn(&Connection) -> Result<Option<T>>) -> Option<T> {
        if let Some(memory) = &self.memory {
            let found = read(memory).ok().flatten();
            if found.is_some() || !is_listed {
                return found;
            }
        }
        read(self.disk.as_ref()?).inspect_err(|error| self.give_up_on_disk(error)).ok()?
    }

    pub fn write(&mut self, write: impl Fn(&mut Connection) -> Result<usize>) {
        if let (Some(disk), None) = (&mut self.disk, &self.memory) {
            match write(disk) {
                Ok(erased) => {
                    self.has_residue |= erased > 0;
                    return;
                }
                Err(error) => self.give_up_on_disk(&error),
            }
        }
        if let Some(Err(error)) = self.memory().map(write) {
            tracing::debug!("a copy is not kept: {error}");
        }
    }

    /// For a disk that [`Self::write`] no longer reaches: a full one can often still delete.
    pub fn erase_on_disk(&mut self, erase: impl Fn(&mut Connection) -> Result<usize>) {
        if let (Some(disk), Some(_)) = (&mut self.disk, &self.memory) {
            self.has_residue |= erase(disk).is_ok_and(|erased| erased > 0);
        }
    }

    pub fn scrub(&mut self) {
        self.has_residue =
            self.has_residue && self.disk.as_ref().is_some_and(|disk| !tables::scrub_log(disk));
    }

    /// What the disk already holds is still read, unless it is damaged.
    fn give_up_on_disk(&mut self, error: &rusqlite::Error) {
        if self.memory.is_none() {
            tracing::warn!(
                "the cache cannot be used, so new copies are kept in memory until a restart: {error}"
            );
            self.memory();
        }
        if database::is_damage(error) {
            self.disk.take().inspect(database::mark_damaged);
            self.has_lost_disk = true;
        }
    }

    pub(super) fn memory(&mut self) -> Option<&mut Connection> {
        if self.memory.is_none() {
            self.memory = database::in_memory().ok();
        }
        self.memory.as_mut()
    }
}
