//! What a request needs to have loaded, and how long it waits for that. After the wait it is answered either way.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::current::Catalog;
use super::query::Selection;
use super::resolve::{split_uri, web_url};
use super::status::SiteStatus;
use super::view::View;
use crate::access::Audience;
use crate::limits;

const SEARCH_WAIT: Duration = Duration::from_secs(10);

/// What must have loaded for an answer to be complete. Whoever routes a request states this, and passes the
/// handler a view from [`View::ready`].
///
/// A need that spans sites is waited for only just after the process starts, so that one dead site does not slow
/// every request. A need for one site is waited for whenever that site is new, for as long as a fetch may take.
#[derive(Clone, Copy)]
pub enum Need<'a> {
    /// Which sites there are, whatever their state.
    Directories,
    /// Every site, for a list that spans them.
    Lists,
    /// The selected sites' posts, in the search index.
    Search(&'a Selection),
    /// The selected sites' first load, bodies and index included, whether it ends well or badly.
    FirstLoad(&'a Selection),
    /// The first listing of the site with this namespace.
    Site(&'a str),
    /// That of the site which has the prompt of this name.
    Prompt(&'a str),
    /// That of the site which owns this URI, URL or post id.
    Owner(&'a str),
    /// The same, unless the URI is one of the gateway's own resources.
    Resource(&'a str),
}

impl<'a> Need<'a> {
    /// For the newest posts. A site that was asked for by name is waited for; otherwise this is a list.
    pub fn recent(selection: &'a Selection) -> Self {
        match selection.sites.trim() {
            one if !one.is_empty() && !one.contains(',') => Self::Site(one),
            _ => Self::Lists,
        }
    }
}

impl View<'_> {
    /// This view, once it meets `need` or has waited long enough. A need that is met costs no allocation or timer.
    pub async fn ready(&mut self, need: Need<'_>) -> &Self {
        if !self.meets(need) {
            let deadline = match need {
                Need::Directories | Need::Lists => self.catalog.end_of_list_wait(),
                Need::Search(_) => self.catalog.started + SEARCH_WAIT,
                _ => Instant::now() + limits::FETCH_TIMEOUT,
            };
            Box::pin(self.wait_until(need, deadline)).await;
        }
        self
    }

    /// Moves on to each new snapshot until one meets `need`. Gives whether one did before `deadline`.
    pub async fn wait_until(&mut self, need: Need<'_>, deadline: Instant) -> bool {
        let mut changes = self.catalog.changes();
        while self.renew() && !self.meets(need) && timeout_at(deadline, changes.changed()).await.is_ok() {}
        self.meets(need)
    }

    /// What is seen at the merged endpoint, or at one site's. `None` if the caller sees no such site.
    pub async fn at_endpoint(mut self, site: Option<&str>) -> Option<Self> {
        let Some(site) = site else { return Some(self) };
        if self.site(site).is_none() {
            self.ready(Need::Site(site)).await;
        }
        self.narrowed(site)
    }

    /// Whether there is nothing more to wait for.
    pub fn meets(&self, need: Need<'_>) -> bool {
        let is_past = |deadline| Instant::now() >= deadline;
        match need {
            Need::Directories => !self.awaits_directory() || is_past(self.catalog.end_of_list_wait()),
            Need::Lists => is_past(self.catalog.end_of_list_wait()) || !self.is_loading(),
            Need::Search(selection) => {
                is_past(self.catalog.started + SEARCH_WAIT)
                    || self.all_selected(selection, !self.awaits_directory(), |site| {
                        site.is_searchable || site.has_loaded
                    })
            }
            Need::FirstLoad(selection) => {
                let are_all_known = self.directories().all(|status| status.progress.was_asked);
                self.all_selected(selection, are_all_known, |site| site.has_loaded)
            }
            Need::Site(namespace) => self.knows_site(namespace),
            Need::Prompt(name) => {
                self.split_name(name).is_none_or(|(namespace, _)| self.knows_site(namespace))
            }
            Need::Owner(name) => self.knows_owner(name),
            Need::Resource(uri) => self.knows_owner(uri) || self.own_resource(uri).is_some(),
        }
    }

    /// Whether the site has had its first listing, or no directory can still bring it.
    fn knows_site(&self, namespace: &str) -> bool {
        self.site(namespace).map_or_else(|| !self.awaits_directory(), |site| !site.awaits_listing())
    }

    fn knows_owner(&self, name: &str) -> bool {
        if let Some((namespace, _)) = split_uri(name) {
            return self.knows_site(namespace);
        }
        if web_url(name).is_none() {
            let named = name.split('/').next().unwrap_or_default();
            return self.knows_site(named) && self.sole_site().is_none_or(|sole| !sole.awaits_listing());
        }
        match self.owner(name) {
            Some(owner) => !owner.awaits_listing(),
            // A site that has not answered yet may still declare this origin.
            None => !self.awaits_directory() && !self.sites().any(|site| site.awaits_listing()),
        }
    }

    /// Until `are_all_known`, a directory may still bring more sites, or one that the selection names.
    fn all_selected(
        &self,
        selection: &Selection,
        are_all_known: bool,
        test: fn(&SiteStatus) -> bool,
    ) -> bool {
        self.selected(selection).map_or(are_all_known, |sites| {
            (are_all_known || !selection.sites.is_empty()) && sites.iter().all(|site| test(&site.status))
        })
    }
}

impl Catalog {
    /// Whether every site has had its first load, bodies and index included, or failed it.
    /// Once true it stays so: a site added later must not take every replica out of service at once.
    pub fn has_loaded(&self) -> bool {
        self.has_loaded.load(Relaxed) || {
            let has_loaded = self.view(&Audience::Everything).meets(Need::FirstLoad(&Selection::default()));
            self.has_loaded.fetch_or(has_loaded, Relaxed) || has_loaded
        }
    }
}
