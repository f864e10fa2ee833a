//! The last good copies, in SQLite. No call fails: where the disk cannot be used, memory stands in.

mod database;
mod tables;
#[cfg(test)]
mod tests;
mod tiers;
mod tombstones;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwapOption;
use jiff::Timestamp;
use rusqlite::Connection;
use tokio::sync::{Mutex, Notify};
use xxhash_rust::xxh3::xxh3_64;

use super::Validators;
use crate::site::{Content, Document};
pub use database::create_private_folder;
use tiers::{Obsolete, Tiers};
pub use tombstones::Outdated;

const FIRST_RETRY: Duration = Duration::from_millis(500);
const LAST_RETRY: Duration = Duration::from_secs(8);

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
    /// What the site has changed or withdrawn since, while the disk took no writes. It must not be served.
    pub outdated: Outdated,
}

/// A new listing and all that has to change with it, in one transaction.
pub struct Update {
    pub listing: String,
    pub visit: Visit,
    pub inline: Vec<(Document, Record)>,
    /// Every other document of the source is deleted.
    pub listed: Arc<HashSet<Document>>,
    /// The documents of the listing before that this one changes or drops.
    pub outdated: Vec<Document>,
}

#[derive(Clone)]
pub struct Store {
    tiers: Arc<Mutex<Tiers>>,
    fell_behind: Arc<Notify>,
}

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
        Self { tiers: Arc::new(Mutex::new(Tiers::new(folder))), fell_behind: Arc::default() }
    }

    pub fn shelf(&self, source_id: &str) -> Shelf {
        Shelf { store: self.clone(), source: source_id.into(), listed: Arc::default() }
    }

    /// Deletes the copies that no process has renewed for as long as they could be served.
    pub async fn expire(&self) {
        self.with(|tiers| {
            tiers.expire();
            tiers.scrub();
        })
        .await;
    }

    /// Never returns. Whenever the disk has refused a write, it is tried again until it has them all.
    pub async fn keep_saving(&self) {
        loop {
            self.fell_behind.notified().await;
            let mut pause = FIRST_RETRY;
            while self.tiers.lock().await.is_behind() {
                tokio::time::sleep(pause).await;
                self.with(Tiers::save).await;
                pause = LAST_RETRY.min(pause * 2);
            }
        }
    }

    async fn with<T: Default + Send + 'static>(
        &self,
        work: impl FnOnce(&mut Tiers) -> T + Send + 'static,
    ) -> T {
        let (mut tiers, fell_behind) = (self.tiers.clone().lock_owned().await, self.fell_behind.clone());
        let work = move || {
            let outcome = work(tiers.opened());
            if tiers.is_behind() {
                fell_behind.notify_one();
            }
            outcome
        };
        tokio::task::spawn_blocking(work).await.unwrap_or_default()
    }
}

impl Shelf {
    pub async fn restore(&self) -> Option<Stored> {
        self.with(|tiers, Shelf { source, .. }| {
            let mut stored = tiers.read(source, None, |database| tables::restore(database, source))?;
            stored.outdated = tiers.outdated(source);
            stored.documents.retain(|document, _| !stored.outdated.contains(document));
            Some(stored)
        })
        .await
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
        self.store.tiers.lock().await.has_lost_disk()
    }

    pub async fn update(&self, update: Update) {
        self.with(move |tiers, shelf| {
            let obsolete = Obsolete { outdated: &update.outdated, all_but: Some(update.listed.clone()) };
            tiers.write(&shelf.source, obsolete, |database| tables::update(database, &shelf.source, &update));
            tiers.scrub();
            shelf.listed.store(Some(update.listed));
        })
        .await;
    }

    /// This ends every refresh and every pass, so it also clears away the texts that they replaced.
    pub async fn note_visit(&self, visit: Visit) {
        self.with(move |tiers, shelf| {
            let note = |database: &mut _| tables::note_visit(database, &shelf.source, &visit).map(|()| 0);
            tiers.write(&shelf.source, Obsolete::default(), note);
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
            let (source, key) = (&shelf.source, Some((&document, true)));
            let before = tiers.read(source, key, |database| tables::held_of(database, source, &document));
            let replaces = before.is_some_and(|held| {
                held.state == DocumentState::Present && held.digest != record.held.digest
            });
            let outdated = if replaces { std::slice::from_ref(&document) } else { &[] };
            let put = |database: &mut _| tables::put(database, source, &document, &record, is_listed);
            tiers.write(source, Obsolete { outdated, all_but: None }, put);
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
            let key = Some((&document, shelf.may_list(&document)));
            tiers.read(&shelf.source, key, |database| read(database, &shelf.source, &document))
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
