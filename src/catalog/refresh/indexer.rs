//! Keeps one site's part of the search index in step with its edition, a changed post at a time.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::holdings::Holdings;
use crate::catalog::library::Library;
use crate::catalog::member::Edition;
use crate::config::SiteConfig;
use crate::digest::fingerprint;
use crate::limits::MIB;
use crate::search::{Entry, SearchIndex};
use crate::site::{Content, Post, Slug};
use crate::upstream::store::{DocumentState, Record};

/// A thousand workers may each be waiting with a batch.
const BATCH_BYTES: usize = MIB / 16;

pub struct Indexer {
    index: Arc<SearchIndex>,
    library: Arc<Library>,
    /// What the index has; `None` until it has been asked.
    known: Option<HashMap<Slug, u64>>,
    has_sent: bool,
}

impl Indexer {
    pub fn new(index: Arc<SearchIndex>, library: Arc<Library>) -> Self {
        Self { index, library, known: None, has_sent: false }
    }

    pub fn forget(&mut self) {
        self.known = None;
    }

    async fn known(&mut self) -> &mut HashMap<Slug, u64> {
        let known = match self.known.take() {
            Some(known) => known,
            None => self.index.fingerprints(self.library.key).await,
        };
        self.known.insert(known)
    }

    /// Indexes a body while it is at hand.
    pub async fn add(&mut self, edition: &Edition, config: &SiteConfig, post: &Arc<Post>, record: Record) {
        let language = language(edition, config);
        let entry = entry(post, language, Some(record));
        if entry.body.is_some() && self.known().await.get(&post.slug) != Some(&entry.fingerprint) {
            self.send(language, vec![entry], Vec::new()).await;
        }
    }

    pub async fn reconcile(&mut self, edition: &Edition, config: &SiteConfig, holdings: &Holdings) {
        let language = language(edition, config);
        let posts: Vec<_> = edition.posts.iter().filter(|post| config.serves(post)).collect();
        let slugs: HashSet<_> = posts.iter().map(|post| &post.slug).collect();
        let removed = self.known().await.keys().filter(|slug| !slugs.contains(slug)).cloned().collect();
        self.send(language, Vec::new(), removed).await;

        let (mut batch, mut bytes) = (Vec::new(), 0);
        for post in posts {
            let held = holdings
                .held()
                .get(&post.body)
                .filter(|held| held.state == DocumentState::Present && !post.encrypted);
            if self.known().await.get(&post.slug)
                == Some(&entry_fingerprint(post, held.map(|held| held.digest), language))
            {
                continue;
            }
            let record = if held.is_some() { self.library.shelf.record(&post.body).await } else { None };
            bytes += held.map_or(0, |held| held.size);
            batch.push(entry(post, language, record));
            if bytes > BATCH_BYTES {
                self.send(language, std::mem::take(&mut batch), Vec::new()).await;
                bytes = 0;
            }
        }
        self.send(language, batch, Vec::new()).await;
    }

    /// Resolves once all that was sent is searchable.
    pub async fn flush(&mut self) {
        if std::mem::take(&mut self.has_sent) {
            self.index.flush().await;
        }
    }

    async fn send(&mut self, language: Option<&str>, entries: Vec<Entry>, removed: Vec<Slug>) {
        self.has_sent |= !entries.is_empty() || !removed.is_empty();
        let known = self.known().await;
        removed.iter().for_each(|slug| _ = known.remove(slug));
        known.extend(entries.iter().map(|entry| (entry.post.slug.clone(), entry.fingerprint)));
        self.index.update(self.library.key, language, entries, removed).await;
    }
}

/// `body` is the digest of the body that is indexed with the post.
pub fn entry_fingerprint(post: &Post, body: Option<u64>, language: Option<&str>) -> u64 {
    fingerprint(&(post, body, language))
}

fn language<'a>(edition: &'a Edition, config: &'a SiteConfig) -> Option<&'a str> {
    config.language.as_deref().or(edition.site.language.as_deref())
}

fn entry(post: &Arc<Post>, language: Option<&str>, record: Option<Record>) -> Entry {
    let text = |record: Record| match Arc::unwrap_or_clone(record.content?) {
        Content::Text(text) => Some((text, record.held.digest)),
        Content::Blob(_) => None,
    };
    let (body, digest) = record.and_then(text).unzip();
    Entry { post: post.clone(), body, fingerprint: entry_fingerprint(post, digest, language) }
}
