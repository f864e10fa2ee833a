//! Holds the newest snapshot, for any number of readers and one writer.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use arc_swap::ArcSwap;
use tokio::sync::watch;
use tokio::time::Instant;

use super::fair_pool::FairPool;
use super::snapshot::Snapshot;
use super::status::SiteStatus;
use crate::config::Config;
use crate::content::{BodyCache, BodyCounts, MemoryCache};
use crate::embed::Embedder;
use crate::search::SearchIndex;

/// How long after the start a list waits for sites that are loading.
const LIST_WAIT: Duration = Duration::from_secs(3);

/// The readers' side. They take no lock: a snapshot is swapped in whole, and never changes.
pub struct Catalog {
    pub(super) snapshot: ArcSwap<Snapshot>,
    changes: watch::Sender<()>,
    pub(super) started: Instant,
    pub(super) has_loaded: AtomicBool,
    memory: Arc<MemoryCache>,
    pub(super) index: Arc<SearchIndex>,
    embedder: watch::Receiver<Option<Arc<Embedder>>>,
    /// Apart from the fetcher's, so that a query does not queue behind a thousand pages.
    pub(super) query_pool: FairPool,
}

impl Catalog {
    pub fn config(&self) -> Arc<Config> {
        self.snapshot.load().config.clone()
    }

    /// Wakes on a reload, and when a site's content or state changes.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// After this, lists no longer wait for sites that are loading.
    pub fn end_of_list_wait(&self) -> Instant {
        self.started + LIST_WAIT
    }

    /// `None` where search is by words alone.
    pub fn embedder(&self) -> Option<Arc<Embedder>> {
        self.embedder.borrow().clone()
    }

    pub fn body_counts(&self) -> &BodyCounts {
        &self.memory.counts
    }
}

/// The only way to change a catalog. There is one, so no change can overwrite another.
pub struct CatalogWriter(Arc<Catalog>);

impl CatalogWriter {
    /// Of a catalog with no sites yet.
    pub fn new(
        config: Arc<Config>,
        index: Arc<SearchIndex>,
        embedder: watch::Receiver<Option<Arc<Embedder>>>,
        memory: Arc<MemoryCache>,
    ) -> Self {
        Self(Arc::new(Catalog {
            snapshot: ArcSwap::from_pointee(Snapshot::new(config, Vec::new(), Vec::new())),
            changes: watch::Sender::new(()),
            started: Instant::now(),
            has_loaded: AtomicBool::new(false),
            memory,
            index,
            embedder,
            query_pool: FairPool::default(),
        }))
    }

    pub fn catalog(&self) -> &Arc<Catalog> {
        &self.0
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.0.snapshot.load_full()
    }

    pub fn replace(&mut self, snapshot: Snapshot) {
        self.0.snapshot.store(Arc::new(snapshot));
        self.0.changes.send_replace(());
    }

    /// Changes the status of the site that has these `bodies`, unless a reload has replaced that site.
    pub fn update_site(&mut self, bodies: &Arc<BodyCache>, change: impl FnOnce(&SiteStatus) -> SiteStatus) {
        let snapshot = self.snapshot();
        let place = snapshot.lookup.by_key.get(&bodies.key);
        let Some(&place) = place.filter(|&&place| Arc::ptr_eq(&snapshot.sites[place].bodies, bodies)) else {
            return;
        };
        let before = &snapshot.sites[place];
        let site = before.with_status(change(&before.status));
        let is_news = site.differs_from(before);
        self.0.snapshot.store(Arc::new(snapshot.with_site(place, site)));
        if is_news {
            self.0.changes.send_replace(());
        }
    }
}
