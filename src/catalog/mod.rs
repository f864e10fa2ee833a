//! What is served now: an immutable [`Snapshot`] of all sites, and the tasks that keep it fresh.
//!
//! Writing: the [`supervisor`] makes a [`plan`] of the config and runs one [`refresh`] worker a site.
//! Reading: a request takes a [`View`], finds a [`Member`], and asks its [`Surface`] what a name means.

mod addresses;
mod directory;
mod fair_pool;
mod library;
mod member;
mod plan;
mod post_ref;
mod query;
mod refresh;
mod resolve;
mod restart;
mod snapshot;
mod supervisor;
mod surface;
mod view;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use arc_swap::ArcSwap;
use notify::RecursiveMode;
use tokio::sync::watch;
use tokio::time::Instant;

pub use directory::DirectoryStatus;
pub use library::{Body, BodyCounts, ReadError};
pub use member::{Member, State};
pub use post_ref::PostRef;
pub use query::{Page, SearchHit, Selection};
pub use resolve::split_uri;
pub use surface::{Surface, Target, post_uri};
pub use view::{Moment, View};

use crate::access::{Audience, Caller};
use crate::config::Config;
use crate::search::SearchIndex;
use crate::upstream::Fetcher;
use crate::upstream::store::{Store, create_private_folder};
use crate::watch::Watcher;
use fair_pool::FairPool;
use library::HotBodies;
use snapshot::Snapshot;
use supervisor::Supervisor;

pub struct Catalog {
    snapshot: ArcSwap<Snapshot>,
    /// Every change to the snapshot is made under this lock. Readers never take it.
    supervisor: Mutex<Supervisor>,
    changes: watch::Sender<()>,
    started: Instant,
    has_settled: AtomicBool,
    fetcher: Fetcher,
    store: Store,
    hot: Arc<HotBodies>,
    index: Arc<SearchIndex>,
    /// Apart from the fetcher's, so that a query does not queue behind a thousand pages.
    query_pool: FairPool,
    folders: Arc<Watcher>,
}

impl Catalog {
    /// Returns at once; the sites load in the background until [`Self::stop`].
    pub fn start(config: Arc<Config>) -> Arc<Self> {
        let index_folder =
            config.cache_dir.as_ref().map(|folder| folder.join(format!("index-{}", config.id())));
        // The index holds private sites' text too. If this fails, so does opening it, with a warning.
        let _ = index_folder.as_deref().map(create_private_folder);
        let catalog = Arc::new(Self {
            snapshot: ArcSwap::from_pointee(Snapshot::new(config.clone(), Vec::new(), Vec::new())),
            supervisor: Mutex::default(),
            changes: watch::Sender::new(()),
            started: Instant::now(),
            has_settled: AtomicBool::new(false),
            fetcher: Fetcher::default(),
            store: Store::new(config.cache_dir.clone()),
            hot: Arc::default(),
            index: Arc::new(SearchIndex::open(index_folder)),
            query_pool: FairPool::default(),
            folders: Watcher::new(RecursiveMode::Recursive, config.cache_dir.clone()),
        });
        catalog.reconfigure(config);
        catalog
    }

    pub fn config(&self) -> Arc<Config> {
        self.snapshot.load().config.clone()
    }

    /// Cheaper than [`Self::config`], for what every request looks at.
    pub fn with_config<T>(&self, look: impl FnOnce(&Config) -> T) -> T {
        look(&self.snapshot.load().config)
    }

    pub fn moment(&self) -> Moment<'_> {
        Moment::new(self)
    }

    /// For the process's own user. Whoever has to be admitted gets a view from a [`Moment`].
    pub fn view(&self, audience: &Audience) -> View<'_> {
        let mut local = Caller::local();
        local.audience = audience.clone();
        self.moment().view(&local)
    }

    /// Wakes on a reload, and when a site's content or state changes.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// Whether every site has had its first load, bodies and index included, or failed it.
    /// Once true it stays so: a site added later must not take every replica out of service at once.
    pub fn has_settled(&self) -> bool {
        self.has_settled.load(Relaxed) || {
            let is_settled = self.view(&Audience::Everything).is_settled(&Selection::default());
            self.has_settled.fetch_or(is_settled, Relaxed) || is_settled
        }
    }

    /// After this, lists no longer wait for sites that are loading.
    pub fn end_of_list_wait(&self) -> Instant {
        self.started + view::LIST_WAIT
    }

    pub fn body_counts(&self) -> &BodyCounts {
        &self.hot.counts
    }
}
