//! Starts and stops the tasks that a config calls for, and turns their reports into snapshots.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use super::directory::{self, DirectoryStatus};
use super::library::Library;
use super::member::Progress;
use super::snapshot::Snapshot;
use super::{Catalog, Member, State, plan, refresh};
use crate::blocking::lock;
use crate::config::{Config, SiteConfig};
use crate::search::SiteKey;

const EXPIRE_EVERY: Duration = Duration::from_secs(6 * 3600);
/// Not at once, so that a start has the store to itself.
const FIRST_EXPIRY: Duration = Duration::from_secs(20);

type Task = AbortOnDropHandle<()>;

#[derive(Default)]
pub struct Supervisor {
    is_stopped: bool,
    workers: HashMap<SiteKey, (watch::Sender<Arc<SiteConfig>>, Task)>,
    directories: HashMap<Url, (directory::Report, Task)>,
    /// The sites that the search index may keep; `None` until the directories have said who they are.
    indexed_sites: watch::Sender<Option<HashSet<SiteKey>>>,
    housekeeping: Option<Task>,
}

impl Catalog {
    /// Access rules and filters apply at once. A site whose source is unchanged keeps its copy and its worker.
    pub fn reconfigure(self: &Arc<Self>, config: Arc<Config>) {
        let mut supervisor = lock(&self.supervisor);
        if supervisor.is_stopped {
            return;
        }
        self.fetcher.trust(config.ca_roots.clone());
        supervisor
            .directories
            .retain(|url, _| config.directories.iter().any(|directory| directory.url == *url));
        for url in config.directories.iter().map(|directory| &directory.url) {
            let follow =
                || (directory::Report::default(), spawn(directory::follow(self.clone(), url.clone())));
            supervisor.directories.entry(url.clone()).or_insert_with(follow);
        }
        if supervisor.housekeeping.is_none() {
            supervisor.housekeeping =
                Some(spawn(self.clone().keep_house(supervisor.indexed_sites.subscribe())));
        }
        self.apply_plan(&mut supervisor, config);
    }

    /// Ends every task. What is held is still served.
    pub fn stop(&self) {
        *lock(&self.supervisor) = Supervisor { is_stopped: true, ..Supervisor::default() };
    }

    pub(super) fn report_directory(self: &Arc<Self>, url: &Url, report: directory::Report) {
        let mut supervisor = lock(&self.supervisor);
        if let Some((known, _)) = supervisor.directories.get_mut(url).filter(|(known, _)| *known != report) {
            *known = report;
            self.apply_plan(&mut supervisor, self.config());
        }
    }

    pub(super) fn report_site(&self, library: &Arc<Library>, progress: Progress) {
        let _writing = lock(&self.supervisor);
        let snapshot = self.snapshot.load_full();
        let Some(&place) = snapshot.roster.by_key.get(&library.key) else { return };
        let before = &snapshot.members[place];
        // A worker that was just replaced may still be finishing a step.
        if Arc::ptr_eq(&before.library, library) {
            let member = before.advanced(progress);
            let is_news = member.differs_from(before);
            self.snapshot.store(Arc::new(snapshot.with_member(place, member)));
            if is_news {
                self.changes.send_replace(());
            }
        }
    }

    fn apply_plan(self: &Arc<Self>, supervisor: &mut Supervisor, config: Arc<Config>) {
        let before = self.snapshot.load_full();
        let running =
            |namespace: &_| before.roster.by_namespace.get(namespace).map(|&place| &before.members[place]);
        let directories: Vec<_> = config
            .directories
            .iter()
            .filter_map(|directory| {
                Some(DirectoryStatus::new(directory, &supervisor.directories.get(&directory.url)?.0))
            })
            .collect();
        let listed: Vec<_> =
            directories.iter().filter_map(|status| Some((&status.config, status.listed.clone()?))).collect();

        let mut members = Vec::new();
        for site in plan::sites(&config, &listed, |namespace| Some(&running(namespace)?.config.source.base)) {
            let kept = running(&site.namespace).filter(|member| member.config.source == site.source);
            members.push(match kept {
                Some(member) if *member.config == site && before.config.max_stale == config.max_stale => {
                    member.clone()
                }
                Some(member) => Arc::new(member.reconfigured(Arc::new(site), config.max_stale)),
                None => Arc::new(self.new_member(site, &config)),
            });
        }
        let is_complete = directories.iter().all(|status| status.state() != State::Loading);
        let snapshot = Arc::new(Snapshot::new(config, members, directories));
        self.snapshot.store(snapshot.clone());

        supervisor.workers.retain(|key, _| snapshot.roster.by_key.contains_key(key));
        for member in &snapshot.members {
            let (config, _) = supervisor.workers.entry(member.key()).or_insert_with(|| {
                let (sender, config) = watch::channel(member.config.clone());
                (sender, spawn(refresh::run(self.clone(), member.library.clone(), config)))
            });
            if !Arc::ptr_eq(&config.borrow(), &member.config) {
                config.send_replace(member.config.clone());
            }
        }
        if is_complete {
            supervisor.indexed_sites.send_replace(Some(snapshot.roster.by_key.keys().copied().collect()));
        }
        self.changes.send_replace(());
    }

    fn new_member(&self, site: SiteConfig, config: &Config) -> Member {
        let source_id = site.source.id();
        let key = SiteKey::new(site.namespace.as_str(), &source_id);
        let library = Library::new(key, self.store.shelf(&source_id), self.fetcher.clone(), self.hot.clone());
        Member::new(Arc::new(site), Arc::new(library), config.max_stale)
    }

    async fn keep_house(self: Arc<Self>, mut indexed_sites: watch::Receiver<Option<HashSet<SiteKey>>>) {
        let mut expiry = tokio::time::interval_at(tokio::time::Instant::now() + FIRST_EXPIRY, EXPIRE_EVERY);
        loop {
            tokio::select! {
                _ = expiry.tick() => {
                    self.store.expire().await;
                    if let Some(folder) = self.config().cache_dir.clone() {
                        tokio::task::spawn_blocking(move || crate::search::remove_abandoned(&folder));
                    }
                }
                Ok(()) = indexed_sites.changed() => {
                    self.index.retain_sites(|| indexed_sites.borrow_and_update().clone()).await;
                }
            }
        }
    }
}

fn spawn(task: impl Future<Output = ()> + Send + 'static) -> Task {
    AbortOnDropHandle::new(tokio::spawn(task))
}
