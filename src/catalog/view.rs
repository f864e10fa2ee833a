//! One caller's part of one snapshot. Handlers reach sites through nothing else.

use std::sync::Arc;
use std::time::Duration;

use serde_json::value::RawValue;

use super::current::Catalog;
use super::directory::DirectoryStatus;
use super::served_site::ServedSite;
use super::snapshot::{Snapshot, VisibleSites};
use super::status::State;
use crate::access::{Audience, Caller, Identity};
use crate::config::{Config, OwnResource};
use crate::site::Namespace;
use crate::text::{nearest, one_line, suggestion};

impl Catalog {
    pub fn pin(&self) -> PinnedSnapshot<'_> {
        PinnedSnapshot { catalog: self, snapshot: self.snapshot.load_full() }
    }

    /// For the process's own user. Whoever has to be admitted gets a view from a [`PinnedSnapshot`].
    pub fn view(&self, audience: &Audience) -> View<'_> {
        let mut local = Caller::local();
        local.audience = audience.clone();
        self.pin().view(&local)
    }
}

/// A snapshot, before it is known who asks. Its config admits the caller, and then it gives their view, so that
/// a reload cannot pair one config's callers with another's sites.
pub struct PinnedSnapshot<'a> {
    catalog: &'a Catalog,
    snapshot: Arc<Snapshot>,
}

impl<'a> PinnedSnapshot<'a> {
    pub fn config(&self) -> &Arc<Config> {
        &self.snapshot.config
    }

    pub fn view(self, caller: &Caller) -> View<'a> {
        let Self { catalog, snapshot } = self;
        let (audience, identity) = (caller.audience.clone(), caller.identity.clone());
        View { catalog, visible: snapshot.visible(&audience), snapshot, audience, identity, only: None }
    }
}

/// The sites and resources that one caller may see, in one snapshot. Whatever it gives is safe to show to
/// that caller.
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

    /// A tool's or prompt's name as this endpoint lists it.
    pub fn listed_name(&self, site: &ServedSite, name: &str) -> String {
        if self.is_narrowed() { name.to_owned() } else { site.namespace().prefix(name) }
    }

    /// Splits a tool's or prompt's name into the namespace that it is meant for, and the rest.
    pub fn split_name<'a>(&'a self, name: &'a str) -> Option<(&'a str, &'a str)> {
        let is_possible =
            |(namespace, _): &(&str, &str)| self.site(namespace).is_some() || self.awaits_directory();
        let unprefixed = || Some((self.sole_site()?.namespace().as_str(), name));
        let prefixed = Namespace::split(name);
        prefixed.filter(is_possible).or_else(unprefixed).or(prefixed)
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
}
