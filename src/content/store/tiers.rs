//! The database on disk, and the one in memory that takes its writes while the disk refuses them.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use rusqlite::{Connection, ErrorCode, Result};

use super::database::{self, OpenError};
use super::tables;
use super::tombstones::{Outdated, Tombstones};
use crate::site::Document;

/// Another process's write is usually over by the first retry, and is then not worth a warning.
const QUIET_RETRIES_WHEN_BUSY: u32 = 3;

#[derive(Default)]
pub struct Tiers {
    /// Set for as long as opening it is still to be tried.
    folder: Option<PathBuf>,
    has_tried_to_open: bool,
    pub(super) disk: Option<Connection>,
    pub(super) memory: Option<Connection>,
    /// The sources whose writes are in memory, waiting for the disk.
    unsaved: HashMap<String, Unsaved>,
    tombstones: Tombstones,
    /// How often the disk has refused since it last had everything.
    refusals: u32,
    has_warned: bool,
    has_lost_disk: bool,
    /// The disk's write-ahead log may hold text that was deleted or replaced.
    has_residue: bool,
}

#[derive(Default)]
struct Unsaved {
    /// What the listing in memory names, if there is one.
    listed: Option<Arc<HashSet<Document>>>,
    /// The disk could not be opened, and may have posts of this source that its site no longer lists.
    may_lose_posts: bool,
}

/// What a write makes obsolete, besides the rows that it replaces.
#[derive(Default)]
pub struct Obsolete<'a> {
    pub outdated: &'a [Document],
    /// For a new listing: all but these.
    pub all_but: Option<Arc<HashSet<Document>>>,
    /// Except that such a listing is meant to keep the posts of the one before.
    pub keeps_old_posts: bool,
}

impl Tiers {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, ..Self::default() }
    }

    pub fn opened(&mut self) -> &mut Self {
        if !std::mem::replace(&mut self.has_tried_to_open, true) {
            self.tombstones = self.folder.as_deref().map(Tombstones::load).unwrap_or_default();
            self.open();
        }
        self
    }

    fn open(&mut self) {
        let Some(folder) = self.folder.take() else { return };
        let error = match database::open(&folder) {
            Ok(disk) => return self.disk = Some(disk),
            Err(error) => error,
        };
        if !std::mem::replace(&mut self.has_warned, true) {
            let folder = folder.display();
            tracing::warn!("the cache in {folder} cannot be used, so copies are kept in memory: {error}");
        }
        match error {
            OpenError::Newer(_) => self.tombstones = Tombstones::default(),
            _ => self.folder = Some(folder),
        }
    }

    pub fn has_lost_disk(&self) -> bool {
        self.has_lost_disk
    }

    pub fn outdated(&self, source: &str) -> Outdated {
        self.tombstones.of(source).cloned().unwrap_or_default()
    }

    /// Reads about a source, or about one of its documents, which `is_listed` or not.
    pub fn read<T>(
        &mut self,
        source: &str,
        document: Option<(&Document, bool)>,
        read: impl Fn(&Connection) -> Result<Option<T>>,
    ) -> Option<T> {
        if let Some(memory) = self.memory.as_ref().filter(|_| self.unsaved.contains_key(source)) {
            let found = read(memory).ok().flatten();
            // The disk may still hold what was withdrawn.
            if found.is_some() || document.is_some_and(|(_, is_listed)| !is_listed) {
                return found;
            }
        }
        if document.zip(self.tombstones.of(source)).is_some_and(|((key, _), outdated)| outdated.contains(key))
        {
            return None;
        }
        read(self.disk.as_ref()?).inspect_err(|error| self.note_refusal(error)).ok()?
    }

    pub fn write(
        &mut self,
        source: &str,
        obsolete: Obsolete<'_>,
        write: impl Fn(&mut Connection) -> Result<usize>,
    ) {
        // Once the disk has refused one write, asking it again is left to `save`, which does not wait.
        let is_in_step = self.refusals == 0 && !self.unsaved.contains_key(source);
        if let Some(disk) = self.disk.as_mut().filter(|_| is_in_step && self.tombstones.of(source).is_none())
        {
            match write(disk) {
                Ok(erased) => return self.has_residue |= erased > 0,
                Err(error) => self.note_refusal(&error),
            }
        }
        self.tombstones.add(source, obsolete.outdated);
        if let (Some(disk), false) = (&self.disk, obsolete.outdated.is_empty()) {
            // A full disk can often still delete.
            let outdated = self.outdated(source);
            let erase = |disk: &_| tables::delete_where(disk, source, |key| outdated.contains(key));
            self.has_residue |= database::without_waiting(disk, erase).is_ok_and(|erased| erased > 0);
        }
        let is_unopened = self.folder.is_some();
        if is_unopened {
            self.tombstones.add(source, &[Outdated::unknown()]);
        }
        let unsaved = self.unsaved.entry(source.into()).or_default();
        unsaved.may_lose_posts |= is_unopened && obsolete.keeps_old_posts;
        if obsolete.all_but.is_some() {
            unsaved.listed = obsolete.all_but;
        }
        if let Some(Err(error)) = self.memory().map(write) {
            tracing::debug!("a copy is not kept: {error}");
        }
    }

    /// Whether [`Self::save`] has anything to try.
    pub fn is_behind(&self) -> bool {
        let has_disk = self.disk.is_some() || self.folder.is_some();
        has_disk && (self.refusals > 0 || !self.unsaved.is_empty())
    }

    /// Moves what waits in memory to the disk, if that takes writes again.
    pub fn save(&mut self) {
        self.open();
        let Some(disk) = &self.disk else { return };
        for source in self.unsaved.keys().cloned().collect::<Vec<_>>() {
            let (Some(memory), Some(unsaved)) = (&self.memory, self.unsaved.get(&source)) else { continue };
            let outdated = self.outdated(&source);
            let is_unlisted = |key: &Document| unsaved.listed.as_ref().is_some_and(|all| !all.contains(key));
            let save = |disk: &Connection| {
                // Only the disk may have the entries that aged off a feed, so its copy stays for the next start.
                if unsaved.may_lose_posts && tables::keys(disk, &source)?.iter().any(is_unlisted) {
                    return Ok(false);
                }
                tables::move_source(memory, disk, &source, |key| outdated.contains(key) || is_unlisted(key))?;
                Ok(true)
            };
            match database::without_waiting(disk, save) {
                Ok(false) => {}
                Ok(true) => {
                    self.unsaved.remove(&source);
                    self.tombstones.clear(&source);
                    self.has_residue = true;
                }
                Err(error) => return self.note_refusal(&error),
            }
        }
        self.refusals = 0;
        self.scrub();
        if self.unsaved.is_empty() {
            self.memory = None;
            if std::mem::take(&mut self.has_warned) {
                tracing::info!("the cache is written to disk again");
            }
        }
    }

    pub fn expire(&mut self) {
        let expire = |database: &Connection| tables::expire(database, jiff::Timestamp::now());
        let _ = self.memory.as_ref().map(expire);
        if let Some(disk) = &self.disk {
            self.has_residue |= database::without_waiting(disk, expire).is_ok_and(|erased| erased > 0);
        }
    }

    /// Another process's open read, such as a backup's, puts this off until the next call.
    pub fn scrub(&mut self) {
        let is_scrubbed = |disk| database::without_waiting(disk, tables::scrub_log) == Ok(true);
        self.has_residue = self.has_residue && !self.disk.as_ref().is_none_or(is_scrubbed);
    }

    /// What the disk already holds is still read, unless it is damaged.
    fn note_refusal(&mut self, error: &rusqlite::Error) {
        self.refusals += 1;
        let is_passing = error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
            && self.refusals <= QUIET_RETRIES_WHEN_BUSY;
        if !is_passing && !std::mem::replace(&mut self.has_warned, true) {
            tracing::warn!(
                "the cache cannot be used, so new copies are kept in memory until it can: {error}"
            );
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
