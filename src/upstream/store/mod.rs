//! The last good copies, in SQLite. No call fails: where the disk cannot be used, memory stands in.

mod database;
mod tables;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use rusqlite::Connection;
use tokio::sync::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use super::Validators;
use crate::site::{Content, Document};
pub use database::create_private_folder;

/// What was last seen of a document.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Held {
    pub state: DocumentState,
    pub digest: u64,
    pub size: usize,
    pub validators: Validators,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DocumentState {
    Present,
    Missing,
    Encrypted,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    pub held: Held,
    pub fetched_at: Timestamp,
    /// `None` unless the state is `Present`.
    pub content: Option<Arc<Content>>,
}

impl Record {
    pub fn present(content: Content, validators: Validators) -> Self {
        let (digest, size) = (xxh3_64(content.as_bytes()), content.as_bytes().len());
        let held = Held { state: DocumentState::Present, digest, size, validators };
        Self { held, fetched_at: Timestamp::now(), content: Some(Arc::new(content)) }
    }

    pub fn absent(state: DocumentState, validators: Validators) -> Self {
        let held = Held { state, digest: state as u64, size: 0, validators };
        Self { held, fetched_at: Timestamp::now(), content: None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Visit {
    pub fetched_at: Timestamp,
    /// When every body was last asked after; `None` while some are due.
    pub swept_at: Option<Timestamp>,
    /// How long the copy may still be served, and so how long other processes must leave it.
    pub keep_for: Duration,
}

pub struct Stored {
    /// JSON.
    pub listing: String,
    pub visit: Visit,
    pub documents: HashMap<Document, Held>,
}

/// A new listing and all that has to change with it, in one transaction.
pub struct Update {
    pub listing: String,
    pub visit: Visit,
    pub inline: Vec<(Document, Record)>,
    /// Every other document of the source is deleted.
    pub listed: HashSet<Document>,
}

#[derive(Clone)]
pub struct Store(Arc<Mutex<Tiers>>);

/// One source's part of the store.
#[derive(Clone)]
pub struct Shelf {
    store: Store,
    source: Arc<str>,
}

#[derive(Default)]
struct Tiers {
    /// Set until the first use opens it.
    folder: Option<PathBuf>,
    disk: Option<Connection>,
    /// Takes every write once the disk has refused one, and is read first.
    memory: Option<Connection>,
}

impl Store {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self(Arc::new(Mutex::new(Tiers { folder, ..Tiers::default() })))
    }

    pub fn shelf(&self, source_id: &str) -> Shelf {
        Shelf { store: self.clone(), source: source_id.into() }
    }

    /// Deletes the copies that no process has renewed for as long as they could be served.
    pub async fn expire(&self) {
        self.with(|tiers| tiers.write(|database| tables::expire(database, Timestamp::now()))).await;
    }

    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Tiers) -> Option<T> + Send + 'static,
    ) -> Option<T> {
        let mut tiers = self.0.clone().lock_owned().await;
        let job = tokio::task::spawn_blocking(move || {
            if let Some(folder) = tiers.folder.take() {
                let warn = |error: &_| {
                    tracing::warn!(
                        "the cache in {} cannot be used, so copies are kept in memory: {error}",
                        folder.display()
                    );
                };
                tiers.disk = database::open(&folder).inspect_err(warn).ok();
            }
            work(&mut tiers)
        });
        job.await.ok().flatten()
    }
}

impl Shelf {
    pub async fn restore(&self) -> Option<Stored> {
        self.read(tables::restore).await
    }

    pub async fn record(&self, document: &Document) -> Option<Record> {
        let document = document.clone();
        self.read(move |database, source| tables::record(database, source, &document)).await
    }

    pub async fn update(&self, update: Update) {
        let update = Arc::new(update);
        self.write(move |database, source| tables::update(database, source, &update)).await;
    }

    pub async fn note_visit(&self, visit: Visit) {
        self.write(move |database, source| tables::note_visit(database, source, &visit)).await;
    }

    /// Only the newest few of the documents that the site does not list are kept.
    pub async fn put(&self, document: &Document, record: &Record, is_listed: bool) {
        let (document, record) = (document.clone(), record.clone());
        self.write(move |database, source| tables::put(database, source, &document, &record, is_listed))
            .await;
    }

    async fn read<T: Send + 'static>(
        &self,
        read: impl Fn(&Connection, &str) -> rusqlite::Result<Option<T>> + Send + 'static,
    ) -> Option<T> {
        let source = self.source.clone();
        self.store.with(move |tiers| tiers.read(|database| read(database, &source))).await
    }

    async fn write(&self, write: impl Fn(&mut Connection, &str) -> rusqlite::Result<()> + Send + 'static) {
        let source = self.source.clone();
        self.store.with(move |tiers| tiers.write(|database| write(database, &source))).await;
    }
}

impl Tiers {
    fn read<T>(&mut self, read: impl Fn(&Connection) -> rusqlite::Result<Option<T>>) -> Option<T> {
        let in_memory = self.memory.as_ref().and_then(|memory| read(memory).ok()?);
        in_memory
            .or_else(|| read(self.disk.as_ref()?).inspect_err(|error| self.give_up_on_disk(error)).ok()?)
    }

    fn write(&mut self, write: impl Fn(&mut Connection) -> rusqlite::Result<()>) -> Option<()> {
        if let (Some(disk), None) = (&mut self.disk, &self.memory) {
            match write(disk) {
                Ok(()) => return Some(()),
                Err(error) => self.give_up_on_disk(&error),
            }
        }
        let memory = self.memory()?;
        write(memory).inspect_err(|error| tracing::debug!("a copy is not kept: {error}")).ok()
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
        }
    }

    fn memory(&mut self) -> Option<&mut Connection> {
        if self.memory.is_none() {
            self.memory = database::in_memory().ok();
        }
        self.memory.as_mut()
    }
}
