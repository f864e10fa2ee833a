//! One ranked index over every site's posts. `docs/search.md` describes how it behaves.
//!
//! Writing: [`writer`] takes posts through [`document`] and [`terms`] into [`storage`], and publishes a
//! [`snapshot`]. Reading: [`answer`] narrows that to a [`scope`], turns the [`query`] into a [`plan`], then
//! calls [`rank`], [`locate`] and [`snippet`].

mod answer;
mod cursor;
mod document;
mod filter;
mod language;
mod locate;
mod plan;
mod query;
mod rank;
mod schema;
mod scope;
mod snapshot;
mod snippet;
mod spelling;
mod stop_words;
mod storage;
mod terms;
#[cfg(test)]
mod tests;
mod units;
mod writer;

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use arc_swap::ArcSwap;
use tokio::sync::{mpsc, oneshot, watch};
use xxhash_rust::xxh3::xxh3_64;

pub use filter::Filter;
use language::Language;
use snapshot::Snapshot;
use storage::contained;
pub use storage::remove_abandoned;
use writer::{Command, Published};

use crate::limits::MIB;
use crate::site::{Post, Slug};

/// The queue holds this many commands, each with about `COMMAND_BYTES` of posts at most.
const QUEUED_COMMANDS: usize = 16;
const COMMAND_BYTES: usize = MIB;

/// Names a site in the index, also across restarts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct SiteKey(pub u64);

impl SiteKey {
    pub fn new(namespace: &str, source_id: &str) -> Self {
        let whole = xxh3_64(format!("{namespace} {source_id}").as_bytes());
        Self(whole << 32 | xxh3_64(namespace.as_bytes()) >> 32)
    }

    /// Ties break by this alone. The source includes its excluded prefixes, so an order drawn from it would tell of private sites.
    fn name_part(self) -> u32 {
        self.0 as u32
    }
}

pub struct IndexedPost {
    pub post: Arc<Post>,
    /// Markdown; `None` while only the listing is known.
    pub body: Option<String>,
    /// Handed back by [`SearchIndex::fingerprints`]. It should cover the post, its body and the language.
    pub fingerprint: u64,
}

/// Covers all that a post's entry in the index is made of. `body` is the digest of its text.
pub fn post_fingerprint(post: &Post, body: Option<u64>, language: Option<&str>) -> u64 {
    crate::digest::fingerprint(&(post, body, language))
}

impl IndexedPost {
    /// Roughly what it weighs while it waits to be indexed.
    fn bytes(&self) -> usize {
        512 + self.post.title.len() + self.post.description.len() + self.body.as_ref().map_or(0, String::len)
    }
}

pub struct Query<'a> {
    pub text: &'a str,
    /// `None` for all. Other sites have no effect on the answer.
    pub sites: Option<&'a [SiteKey]>,
    pub filter: &'a Filter,
    pub limit: usize,
    pub offset: usize,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Found {
    pub hits: Vec<Hit>,
    /// Whether a later page has hits.
    pub more: bool,
    /// Nothing matched as written, and these are the matches with one typo a word.
    pub typos_allowed: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Hit {
    pub site: SiteKey,
    pub slug: Slug,
    /// Of the entry that matched.
    pub fingerprint: u64,
    /// An anchor from the post's outline; `None` for a match in its listing or before its first heading.
    pub section: Option<String>,
    /// One line of plain text.
    pub snippet: String,
    /// Byte ranges in `snippet`, sorted and apart.
    pub highlights: Vec<Range<usize>>,
}

#[derive(Debug, thiserror::Error)]
#[error("the search index could not be read: {0}")]
pub struct SearchError(#[from] tantivy::TantivyError);

/// Dropping it lets the writer commit what is queued and end.
pub struct SearchIndex {
    commands: mpsc::Sender<Command>,
    published: Arc<Published>,
}

impl SearchIndex {
    /// Returns at once, and finds nothing until its thread has opened the index. Without a usable `folder`,
    /// the index is kept in memory.
    pub fn open(folder: Option<PathBuf>) -> Self {
        let (commands, queue) = mpsc::channel(QUEUED_COMMANDS);
        let snapshot = ArcSwap::from_pointee(Snapshot::empty());
        let published = Arc::new(Published { snapshot, resets: watch::Sender::new(0) });
        let shared = Arc::clone(&published);
        let spawned = std::thread::Builder::new().name("search-writer".into()).spawn(move || {
            if let Err(error) = writer::run(folder, queue, &shared) {
                tracing::error!("the search index is no longer updated: {error}");
            }
        });
        if let Err(error) = spawned {
            tracing::error!("cannot start the search index: {error}");
        }
        Self { commands, published }
    }

    /// What is indexed for a site, counting every change sent before.
    pub async fn fingerprints(&self, site: SiteKey) -> HashMap<Slug, u64> {
        self.settle(Some(site)).await;
        let snapshot = self.published.snapshot.load_full();
        let read = tokio::task::spawn_blocking(move || snapshot.fingerprints(site)).await;
        let logged = |error: &_| tracing::warn!("cannot read a site's posts from the search index: {error}");
        read.ok().and_then(|read| read.inspect_err(logged).ok()).unwrap_or_default()
    }

    /// Removes `removed`, then adds or replaces `entries`. Waits while the writer is behind. Without a
    /// `language` tag, each post's language is detected.
    pub async fn update(
        &self,
        site: SiteKey,
        language: Option<&str>,
        entries: Vec<IndexedPost>,
        mut removed: Vec<Slug>,
    ) {
        let language = language.and_then(Language::from_tag);
        let mut rest = entries.into_iter();
        while rest.len() > 0 || !removed.is_empty() {
            let (mut entries, mut bytes) = (Vec::new(), 0);
            while bytes < COMMAND_BYTES
                && let Some(entry) = rest.next()
            {
                bytes += entry.bytes();
                entries.push(entry);
            }
            self.send(Command::Update { site, language, entries, removed: std::mem::take(&mut removed) })
                .await;
        }
    }

    /// Removes every other site. `sites` is asked once the queue has room, so that its answer is not outdated.
    pub async fn retain_sites(&self, sites: impl FnOnce() -> Option<HashSet<SiteKey>>) {
        if let (Ok(place), Some(sites)) = (self.commands.reserve().await, sites()) {
            place.send(Command::Retain(sites));
        }
    }

    /// Resolves once all that was sent before is searchable, or lost in a reset.
    pub async fn flush(&self) {
        self.settle(None).await;
    }

    /// Rises when the index has lost its contents, which then have to be sent again.
    pub fn resets(&self) -> watch::Receiver<u64> {
        self.published.resets.subscribe()
    }

    /// Blocks for as long as it computes.
    pub fn search(&self, query: &Query<'_>) -> Result<Found, SearchError> {
        Ok(contained(|| answer::answer(&self.published.snapshot.load_full(), query))?)
    }

    async fn settle(&self, site: Option<SiteKey>) {
        let (done, settled) = oneshot::channel();
        self.send(Command::Settle { site, done }).await;
        let _ = settled.await;
    }

    async fn send(&self, command: Command) {
        // It fails only once the writer has ended, and that has been logged.
        let _ = self.commands.send(command).await;
    }
}
