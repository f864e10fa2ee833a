//! The last good copies, in SQLite. No call fails: where the disk cannot be used, memory stands in.

mod database;
mod tables;
#[cfg(test)]
mod tests;
mod tiers;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwapOption;
use jiff::Timestamp;
use rusqlite::Connection;
use tokio::sync::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use super::Validators;
use crate::site::{Content, Document};
pub use database::create_private_folder;
use tiers::Tiers;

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
    /// What the last listing that was stored through this shelf names.
    listed: Arc<ArcSwapOption<HashSet<Document>>>,
}

impl Store {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self(Arc::new(Mutex::new(Tiers::new(folder))))
    }

    pub fn shelf(&self, source_id: &str) -> Shelf {
        Shelf { store: self.clone(), source: source_id.into(), listed: Arc::default() }
    }

    /// Deletes the copies that no process has renewed for as long as they could be served.
    pub async fn expire(&self) {
        self.with(|tiers| {
            tiers.erase_on_disk(|database| tables::expire(database, Timestamp::now()));
            tiers.write(|database| tables::expire(database, Timestamp::now()));
            tiers.scrub();
        })
        .await;
    }

    async fn with<T: Default + Send + 'static>(
        &self,
        work: impl FnOnce(&mut Tiers) -> T + Send + 'static,
    ) -> T {
        let mut tiers = self.0.clone().lock_owned().await;
        tokio::task::spawn_blocking(move || work(tiers.opened())).await.unwrap_or_default()
    }
}

impl Shelf {
    pub async fn restore(&self) -> Option<Stored> {
        self.with(|tiers, shelf| tiers.read(true, |database| tables::restore(database, &shelf.source))).await
    }

    pub async fn record(&self, document: &Document) -> Option<Record> {
        self.read(document, tables::record).await
    }

    /// A record without its content.
    pub async fn held(&self, document: &Document) -> Option<Held> {
        self.read(document, tables::held_of).await
    }

    /// Whether the disk has turned out to be damaged, so that all that was stored until then is gone.
    pub async fn has_lost_copies(&self) -> bool {
        self.store.0.lock().await.has_lost_disk()
    }

    pub async fn update(&self, update: Update) {
        self.with(move |tiers, shelf| {
            tiers.write(|database| tables::update(database, &shelf.source, &update));
            tiers.erase_on_disk(|database| tables::keep_only(database, &shelf.source, &update.listed));
            tiers.scrub();
            shelf.listed.store(Some(Arc::new(update.listed)));
        })
        .await;
    }

    /// This ends every refresh and every pass, so it also clears away the texts that they replaced.
    pub async fn note_visit(&self, visit: Visit) {
        self.with(move |tiers, shelf| {
            tiers.write(|database| tables::note_visit(database, &shelf.source, &visit).map(|()| 0));
            tiers.scrub();
        })
        .await;
    }

    /// Only the newest few of the documents that the site does not list are kept.
    pub async fn put(&self, document: &Document, record: &Record, is_listed: bool) {
        let (document, record) = (document.clone(), record.clone());
        self.with(move |tiers, shelf| {
            // A reader of the listing before must not bring back what has just been withdrawn.
            if is_listed && !shelf.may_list(&document) {
                return;
            }
            tiers.write(|database| tables::put(database, &shelf.source, &document, &record, is_listed));
            if record.content.is_none() {
                tiers.erase_on_disk(|database| tables::delete(database, &shelf.source, &document));
            }
        })
        .await;
    }

    fn may_list(&self, document: &Document) -> bool {
        self.listed.load().as_ref().is_none_or(|listed| listed.contains(document))
    }

    async fn read<T: Send + 'static>(
        &self,
        document: &Document,
        read: fn(&Connection, &str, &Document) -> rusqlite::Result<Option<T>>,
    ) -> Option<T> {
        let document = document.clone();
        self.with(move |tiers, shelf| {
            tiers.read(shelf.may_list(&document), |database| read(database, &shelf.source, &document))
        })
        .await
    }

    async fn with<T: Default + Send + 'static>(
        &self,
        work: impl FnOnce(&mut Tiers, &Self) -> T + Send + 'static,
    ) -> T {
        let shelf = self.clone();
        self.store.with(move |tiers| work(tiers, &shelf)).await
    }
}
