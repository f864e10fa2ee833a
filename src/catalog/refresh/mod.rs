//! One site's worker. It owns all that is known of the site, and reacts to one event at a time; whatever
//! waits for the network runs as a task of its own, so a hanging page delays no listing.

mod bodies;
mod edition;
mod holdings;
mod indexer;
mod listing;
mod schedule;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::{Notify, watch};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::Instant;

pub use indexer::entry_fingerprint;
pub use schedule::{Backoff, jittered};

use super::Catalog;
use super::library::Library;
use super::member::{Edition, Progress};
use crate::config::SiteConfig;
use crate::location::is_web;
use crate::site::Document;
use crate::source::Listing;
use crate::upstream::store::Visit;
use crate::watch::DEBOUNCE;
use edition::Editor;
use holdings::Holdings;
use indexer::Indexer;

/// How long a new listing is held back for the bodies that would contradict it.
const URGENT_WAIT: Duration = Duration::from_secs(1);
/// A long pass shows what it has so far, at first this often and then more rarely.
const FIRST_SETTLING: Duration = Duration::from_millis(250);
const LONGEST_SETTLING: Duration = Duration::from_secs(10);

struct Worker {
    catalog: Arc<Catalog>,
    library: Arc<Library>,
    config: Arc<SiteConfig>,
    /// What was last reported, or is about to be.
    progress: Progress,
    /// The last good listing, and the edition made of it.
    copy: Option<(Listing, Arc<Edition>)>,
    holdings: Holdings,
    editor: Editor,
    indexer: Indexer,
    /// Nothing in `holdings` was stored on a disk that has been lost since.
    has_made_up_for_loss: bool,

    refreshing: JoinSet<listing::Refreshed>,
    /// `None` while a refresh runs.
    refresh_at: Option<Instant>,
    backoff: Backoff,
    swept_at: Option<Timestamp>,
    folder_changed: Arc<Notify>,
    folder_watch: Option<crate::watch::Watch>,

    fetches: JoinSet<bodies::Fetched>,
    in_flight: Vec<(Document, AbortHandle)>,
    /// When the pass through the bodies began, while there is one.
    pass_began: Option<Instant>,
    urgent: HashSet<Document>,
    /// Pages that have just gone missing. A deploy may have been under way, so the next refresh asks again.
    doubted: HashSet<Document>,
    resume_at: Option<Instant>,
    page_backoff: Backoff,
    settle_at: Option<Instant>,
}

pub async fn run(
    catalog: Arc<Catalog>,
    library: Arc<Library>,
    mut configs: watch::Receiver<Arc<SiteConfig>>,
) {
    let mut index_resets = catalog.index.resets();
    let config = configs.borrow_and_update().clone();
    let mut worker = Worker::new(catalog, library, config);
    worker.restore().await;
    loop {
        worker.start_fetches();
        if worker.pass_began.is_some() && worker.is_idle() {
            worker.settle().await;
        }
        tokio::select! {
            () = at(worker.refresh_at) => worker.start_refresh(),
            Some(refreshed) = worker.refreshing.join_next() => worker.on_refreshed(refreshed.ok()).await,
            Some(fetched) = worker.fetches.join_next() => worker.on_fetched(fetched.ok()).await,
            () = at(worker.resume_at) => worker.resume(),
            () = at(worker.settle_at) => worker.settle().await,
            () = worker.folder_changed.notified(), if worker.refresh_at.is_some() => {
                worker.refresh_at = worker.refresh_at.min(Some(Instant::now() + DEBOUNCE));
            }
            Ok(()) = configs.changed() => {
                let config = configs.borrow_and_update().clone();
                worker.reconfigure(config);
            }
            Ok(()) = index_resets.changed() => {
                worker.indexer.forget();
                worker.settle().await;
            }
        }
    }
}

/// Never, for `None`.
async fn at(time: Option<Instant>) {
    match time {
        Some(time) => tokio::time::sleep_until(time).await,
        None => std::future::pending().await,
    }
}

impl Worker {
    fn new(catalog: Arc<Catalog>, library: Arc<Library>, config: Arc<SiteConfig>) -> Self {
        Self {
            indexer: Indexer::new(catalog.index.clone(), library.clone()),
            catalog,
            library,
            config,
            progress: Progress::default(),
            copy: None,
            holdings: Holdings::default(),
            editor: Editor::default(),
            has_made_up_for_loss: false,
            refreshing: JoinSet::new(),
            refresh_at: None,
            backoff: Backoff::default(),
            swept_at: None,
            folder_changed: Arc::default(),
            folder_watch: None,
            fetches: JoinSet::new(),
            in_flight: Vec::new(),
            pass_began: None,
            urgent: HashSet::new(),
            doubted: HashSet::new(),
            resume_at: None,
            page_backoff: Backoff::default(),
            settle_at: None,
        }
    }

    fn is_local(&self) -> bool {
        !is_web(&self.config.source.base)
    }

    fn edition(&self) -> Option<&Arc<Edition>> {
        self.copy.as_ref().map(|(_, edition)| edition)
    }

    fn is_idle(&self) -> bool {
        self.fetches.is_empty() && !self.holdings.has_due()
    }

    fn reconfigure(&mut self, config: Arc<SiteConfig>) {
        if self.progress.error.is_none() {
            self.refresh_at = self.refresh_at.min(Some(Instant::now() + jittered(config.refresh)));
        }
        self.config = config;
        // A filter may have let posts in or out.
        self.begin_pass(|holdings, document| holdings.state_of(document).is_none());
    }

    /// Reports the copy as it stands.
    async fn publish(&mut self) {
        if let Some((_, edition)) = &mut self.copy {
            *edition = self.editor.corrected(edition, &self.holdings, &self.library.shelf).await;
            self.progress.problems = self.holdings.problems(edition);
        }
        self.progress.held = self.holdings.held().clone();
        // Readers check the age too; leaving the copy out is what tells subscribers.
        let is_expired = self.progress.error.is_some()
            && self
                .progress
                .fetched_at
                .and_then(|time| Duration::try_from(Timestamp::now().duration_since(time)).ok())
                .is_some_and(|age| age > self.catalog.config().max_stale);
        self.progress.edition = self.edition().filter(|_| !is_expired).cloned();
        self.catalog.report_site(&self.library, self.progress.clone());
    }

    /// Publishes and indexes what there is, and closes the pass if it is through.
    async fn settle(&mut self) {
        self.settle_at = None;
        self.urgent.clear();
        self.publish().await;
        if let Some((_, edition)) = &self.copy {
            self.indexer.reconcile(edition, &self.config, &self.holdings).await;
        }
        if !self.is_idle() {
            return;
        }
        self.indexer.flush().await;
        self.end_pass().await;
        let has_failed = self.progress.error.is_some();
        let was = (self.progress.indexed, self.progress.settled);
        self.progress.indexed |= self.copy.is_some() && (self.progress.confirmed || self.swept_at.is_some());
        self.progress.settled |= self.progress.confirmed || has_failed;
        if was != (self.progress.indexed, self.progress.settled) {
            self.catalog.report_site(&self.library, self.progress.clone());
            self.log_first_load();
        }
    }

    fn settle_soon(&mut self) {
        let so_far = self.pass_began.map(|began| began.elapsed()).unwrap_or_default();
        let soon = Instant::now() + (so_far / 2).clamp(FIRST_SETTLING, LONGEST_SETTLING);
        self.settle_at = Some(self.settle_at.map_or(soon, |planned| planned.min(soon)));
    }

    fn visit(&self) -> Option<Visit> {
        let fetched_at = self.progress.fetched_at?;
        let swept_at = self.swept_at.filter(|_| !self.holdings.has_postponed());
        Some(Visit { fetched_at, swept_at, keep_for: self.catalog.config().max_stale })
    }

    fn log_first_load(&self) {
        let Some(edition) =
            self.edition().filter(|_| self.progress.confirmed && self.progress.error.is_none())
        else {
            return;
        };
        let (site, kind) = (&self.config.namespace, edition.site.kind);
        let posts = edition.posts.iter().filter(|post| self.config.serves(post)).count();
        tracing::info!("site {site} is ready: {kind}, {posts} posts");
        let mut warnings = edition.site.warnings.iter().chain(&self.progress.problems);
        if let Some(first) = warnings.next() {
            match warnings.count() {
                0 => tracing::warn!("site {site}: {first}"),
                more => tracing::warn!("site {site}: {first}; `pdc-gateway check` lists {more} more"),
            }
        }
    }
}
