//! One caller's part of one snapshot. Handlers reach sites through nothing else.

use std::sync::Arc;
use std::time::Duration;

use serde_json::value::RawValue;
use tokio::time::{Instant, timeout_at};

use super::current::{Catalog, LIST_WAIT};
use super::directory::DirectoryStatus;
use super::served_site::ServedSite;
use super::snapshot::{Snapshot, VisibleSites};
use super::status::State;
use crate::access::{Audience, Caller, Identity};
use crate::config::{Config, OwnResource};
use crate::limits;
use crate::site::Namespace;
use crate::text::{nearest, one_line, suggestion};

impl Catalog {
    pub fn moment(&self) -> Moment<'_> {
        Moment { catalog: self, snapshot: self.snapshot.load_full() }
    }

    /// For the process's own user. Whoever has to be admitted gets a view from a [`Moment`].
    pub fn view(&self, audience: &Audience) -> View<'_> {
        let mut local = Caller::local();
        local.audience = audience.clone();
        self.moment().view(&local)
    }
}

/// A snapshot, before it is known who asks. Its config admits the caller, and then it gives their view, so that
/// a reload cannot pair one config's callers with another's sites.
pub struct Moment<'a> {
    catalog: &'a Catalog,
    snapshot: Arc<Snapshot>,
}

impl<'a> Moment<'a> {
    pub fn config(&self) -> &Arc<Config> {
        &self.snapshot.config
    }

    pub fn view(self, caller: &Caller) -> View<'a> {
        let Self { catalog, snapshot } = self;
        let (audience, identity) = (caller.audience.clone(), caller.identity.clone());
        View { catalog, visible: snapshot.visible(&audience), snapshot, audience, identity, only: None }
    }
}

#[derive(Clone)]
pub struct View<'a> {
    pub(super) catalog: &'a Catalog,
    pub(super) snapshot: Arc<Snapshot>,
    visible: Arc<VisibleSites>,
    audience: Audience,
    pub(super) identity: Identity,
    only: Option<Namespace>,
}

impl View<'_> {
    /// That site alone. `None` if the caller sees no such site.
    pub fn narrowed(mut self, namespace: &str) -> Option<Self> {
        self.only = Some(self.site(namespace)?.namespace().clone());
        self.narrow();
        Some(self)
    }

    /// What is seen at the merged endpoint, or at one site's. `None` if the caller sees no such site.
    pub async fn at_endpoint(mut self, site: Option<&str>) -> Option<Self> {
        let Some(site) = site else { return Some(self) };
        if self.site(site).is_none() {
            Box::pin(self.wait_for_site(site)).await;
        }
        self.narrowed(site)
    }

    pub fn is_narrowed(&self) -> bool {
        self.only.is_some()
    }

    fn narrow(&mut self) {
        if let Some(only) = &self.only {
            let places = self.place_of(only.as_str()).into_iter().collect();
            self.visible = VisibleSites::new(self.config(), &self.snapshot.sites, places);
        }
    }

    /// Moves on to the newest snapshot. If a reload has changed who is admitted, it stays and gives `false`.
    pub fn renew(&mut self) -> bool {
        let newest = self.catalog.snapshot.load();
        if Arc::ptr_eq(&newest, &self.snapshot) {
            return true;
        }
        if !self.audience.outlasts(&self.snapshot.config, &newest.config) {
            return false;
        }
        (self.visible, self.snapshot) = (newest.visible(&self.audience), Arc::clone(&newest));
        self.narrow();
        true
    }

    pub fn config(&self) -> &Config {
        &self.snapshot.config
    }

    pub fn sites(&self) -> impl ExactSizeIterator<Item = &Arc<ServedSite>> + Clone {
        self.visible.places.iter().map(|&place| &self.snapshot.sites[place])
    }

    pub fn site(&self, namespace: &str) -> Option<&Arc<ServedSite>> {
        self.place_of(namespace).map(|place| &self.snapshot.sites[place])
    }

    fn place_of(&self, namespace: &str) -> Option<usize> {
        let place = *self.snapshot.lookup.by_namespace.get(namespace)?;
        self.visible.places.binary_search(&place).is_ok().then_some(place)
    }

    /// The site whose names need no prefix.
    pub fn sole_site(&self) -> Option<&Arc<ServedSite>> {
        self.sites().next().filter(|_| self.sites().len() == 1)
    }

    /// What to tell a caller who named a site that they do not see.
    pub fn no_such_site(&self, namespace: &str) -> String {
        let known = nearest(namespace, self.sites().map(|site| site.namespace().as_str()), 5);
        format!("There is no site `{}`.{}", one_line(namespace, 100), suggestion(known, ""))
    }

    pub fn own_resources(&self) -> impl Iterator<Item = &OwnResource> + Clone {
        self.config()
            .resources
            .iter()
            .filter(|resource| self.only.is_none() && self.audience.sees(&resource.allow))
    }

    pub fn own_resource(&self, uri: &str) -> Option<&OwnResource> {
        self.own_resources().find(|resource| resource.uri == uri)
    }

    /// Whether another caller might be answered differently, so that no shared cache may keep an answer.
    pub fn depends_on_caller(&self) -> bool {
        self.config().has_credentials()
    }

    pub fn directories(&self) -> impl Iterator<Item = &DirectoryStatus> {
        self.snapshot
            .directories
            .iter()
            .filter(|status| self.only.is_none() && self.audience.sees(&status.config.allow))
    }

    /// The tool list, which depends only on which sites are seen, built once for them.
    pub fn tool_list(&self, build: impl FnOnce() -> Box<RawValue>) -> &RawValue {
        self.visible.tool_list.get_or_init(build)
    }

    pub fn awaits_directory(&self) -> bool {
        self.directories().any(|status| status.state() == State::Loading)
    }

    pub fn is_loading(&self) -> bool {
        self.awaits_directory()
            || (self.snapshot.unready > 0 && self.sites().any(|site| site.state() == State::Loading))
    }

    /// How long a client may keep an answer.
    pub fn ttl(&self) -> Duration {
        if self.is_loading() { Duration::ZERO } else { self.visible.shortest_refresh }
    }

    /// Gives the sites a moment to load, once in the life of the process.
    pub async fn wait_for_lists(&mut self) {
        self.wait_from_start(LIST_WAIT, |view| !view.is_loading()).await;
    }

    /// Whether a list asked for now would wait.
    pub fn holds_lists_back(&self) -> bool {
        Instant::now() < self.catalog.end_of_list_wait() && self.is_loading()
    }

    /// Waits for a site's first listing, or for the directory that may bring the site.
    pub async fn wait_for_site(&mut self, namespace: &str) {
        let is_known = |view: &Self| {
            view.site(namespace).map_or(!view.awaits_directory(), |site| !site.awaits_listing())
        };
        self.wait_for_first_load(is_known).await;
    }

    /// The tool list rests on which sites there are, not on their state.
    pub async fn wait_for_directories(&mut self) {
        if self.awaits_directory() {
            self.wait_from_start(LIST_WAIT, |view| !view.awaits_directory()).await;
        }
    }

    pub(super) async fn wait_for_first_load(&mut self, is_met: impl Fn(&Self) -> bool) {
        if !is_met(self) {
            Box::pin(self.wait_until(Instant::now() + limits::FETCH_TIMEOUT, is_met)).await;
        }
    }

    pub(super) async fn wait_from_start(&mut self, limit: Duration, is_met: impl Fn(&Self) -> bool) {
        if self.catalog.started.elapsed() < limit && !is_met(self) {
            Box::pin(self.wait_until(self.catalog.started + limit, is_met)).await;
        }
    }

    pub(super) async fn wait_until(&mut self, deadline: Instant, is_met: impl Fn(&Self) -> bool) {
        let mut changes = self.catalog.changes();
        while self.renew() && !is_met(self) && timeout_at(deadline, changes.changed()).await.is_ok() {}
    }
}
