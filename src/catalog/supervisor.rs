//! Starts and stops the tasks that a config calls for, and turns their reports into snapshots.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use super::directory::{self, DirectoryStatus};
use super::library::Library;
use super::member::{AWAITS_RESTRICTIONS, Progress};
use super::snapshot::Snapshot;
use super::{Catalog, Member, State, plan, refresh, restart};
use crate::blocking::{Crashed, lock};
use crate::config::{Config, SiteConfig};
use crate::location::shown;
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
            let follow = || (directory::Report::default(), self.spawn_directory(url.clone()));
            supervisor.directories.entry(url.clone()).or_insert_with(follow);
        }
        if supervisor.housekeeping.is_none() {
            let (catalog, indexed_sites) = (self.clone(), supervisor.indexed_sites.subscribe());
            let task = move || catalog.clone().keep_house(indexed_sites.clone());
            supervisor.housekeeping =
                Some(spawn(restart::on_panic("the cache's upkeep".into(), task, || ())));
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
            let is_awaited = |status: &&DirectoryStatus| {
                status.listed.is_none() && plan::may_reach_members_of(&site, &status.config)
            };
            if let Some(awaited) = directories.iter().filter(is_awaited).max_by_key(|status| status.settled) {
                let was_settled = running(&site.namespace)
                    .is_some_and(|member| member.progress.awaits_restrictions && member.progress.settled);
                if awaited.settled && !was_settled {
                    let (site, url) = (&site.namespace, shown(&awaited.config.url));
                    tracing::warn!(
                        "site {site} is not served until the restricted directory {url} has said which pages are private"
                    );
                }
                members.push(Arc::new(self.new_member(site, &config).advanced(Progress {
                    awaits_restrictions: true,
                    error: awaited.settled.then(|| AWAITS_RESTRICTIONS.into()),
                    settled: awaited.settled,
                    ..Progress::default()
                })));
                continue;
            }
            let kept = running(&site.namespace)
                .filter(|member| member.config.source == site.source && !member.progress.awaits_restrictions);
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

        let active = || snapshot.members.iter().filter(|member| !member.progress.awaits_restrictions);
        let keys: HashSet<_> = active().map(|member| member.key()).collect();
        supervisor.workers.retain(|key, _| keys.contains(key));
        for member in active() {
            let (config, _) = supervisor.workers.entry(member.key()).or_insert_with(|| {
                let (sender, config) = watch::channel(member.config.clone());
                (sender, self.spawn_worker(member, config))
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

    fn spawn_worker(self: &Arc<Self>, member: &Member, config: watch::Receiver<Arc<SiteConfig>>) -> Task {
        let (catalog, library) = (self.clone(), member.library.clone());
        let name = format!("the worker of site {}", member.namespace());
        spawn(async move {
            let run = || refresh::run(catalog.clone(), library.clone(), config.clone());
            let report = || {
                let snapshot = catalog.snapshot.load();
                let last = snapshot.roster.by_key.get(&library.key).map(|&place| &snapshot.members[place]);
                let last = last.map(|member| member.progress.clone()).unwrap_or_default();
                catalog.report_site(
                    &library,
                    Progress { error: Some(Crashed.to_string()), settled: true, ..last },
                );
            };
            restart::on_panic(name, run, report).await;
        })
    }

    fn spawn_directory(self: &Arc<Self>, url: Url) -> Task {
        let catalog = self.clone();
        spawn(async move {
            let run = || directory::follow(catalog.clone(), url.clone());
            let report = || {
                let last = lock(&catalog.supervisor).directories.get(&url).map(|(report, _)| report.clone());
                let mut report = last.unwrap_or_default();
                (report.error, report.settled) = (Some(Crashed.to_string()), true);
                catalog.report_directory(&url, report);
            };
            restart::on_panic(format!("the worker of directory {}", shown(&url)), run, report).await;
        })
    }

    fn new_member(&self, site: SiteConfig, config: &Config) -> Member {
        let source_id = site.source.id();
        let key = SiteKey::new(site.namespace.as_str(), &source_id);
        let library = Library::new(key, self.store.shelf(&source_id), self.fetcher.clone(), self.hot.clone());
        Member::new(Arc::new(site), Arc::new(library), config.max_stale)
    }

    async fn keep_house(self: Arc<Self>, mut indexed_sites: watch::Receiver<Option<HashSet<SiteKey>>>) {
        let mut expiry = tokio::time::interval_at(tokio::time::Instant::now() + FIRST_EXPIRY, EXPIRE_EVERY);
        let mut saving = std::pin::pin!(self.store.keep_saving());
        loop {
            tokio::select! {
                () = &mut saving => {}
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
