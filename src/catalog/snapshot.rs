//! All sites at one moment, and which of them an audience sees.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use serde_json::value::RawValue;

use super::directory::DirectoryStatus;
use super::served_site::ServedSite;
use super::status::State;
use crate::access::Audience;
use crate::blocking::lock;
use crate::config::Config;
use crate::search::SiteKey;
use crate::site::Namespace;

/// An OAuth issuer can hand out any number of group combinations.
const REMEMBERED_AUDIENCES: usize = 256;

/// The config and every site, at one moment. A request reads one snapshot, so all that it sees belongs together.
pub struct Snapshot {
    pub config: Arc<Config>,
    /// In config order, then each directory's.
    pub sites: Vec<Arc<ServedSite>>,
    pub directories: Arc<[DirectoryStatus]>,
    pub lookup: Arc<SiteLookup>,
    /// How many sites are not ready, so that a request need not look when all are.
    pub unready: usize,
}

/// Where each site is in [`Snapshot::sites`]. Only a reload or a directory changes this, so snapshots share it.
pub struct SiteLookup {
    pub by_namespace: HashMap<Namespace, usize>,
    pub by_key: HashMap<SiteKey, usize>,
    everything: Arc<VisibleSites>,
    is_restricted: bool,
    /// Remembered so that a request need not test every site. Locked for one look-up, or one such test.
    by_audience: Mutex<HashMap<Audience, Arc<VisibleSites>>>,
}

/// The sites that one audience sees.
pub struct VisibleSites {
    /// Ascending places in [`Snapshot::sites`].
    pub places: Vec<usize>,
    pub shortest_refresh: Duration,
    /// Kept here, it cannot reach a caller with other access.
    pub tool_list: OnceLock<Box<RawValue>>,
}

impl Snapshot {
    pub fn new(config: Arc<Config>, sites: Vec<Arc<ServedSite>>, directories: Vec<DirectoryStatus>) -> Self {
        let places = || sites.iter().zip(0..);
        let lookup = SiteLookup {
            by_namespace: places().map(|(site, place)| (site.namespace().clone(), place)).collect(),
            by_key: places().map(|(site, place)| (site.key(), place)).collect(),
            everything: VisibleSites::new(&config, &sites, (0..sites.len()).collect()),
            is_restricted: sites.iter().any(|site| site.config.allow.groups().is_some()),
            by_audience: Mutex::default(),
        };
        let unready = sites.iter().filter(|site| site.state() != State::Ready).count();
        Self { config, sites, directories: directories.into(), lookup: Arc::new(lookup), unready }
    }

    pub fn site(&self, namespace: &Namespace) -> Option<&Arc<ServedSite>> {
        self.lookup.by_namespace.get(namespace).map(|&place| &self.sites[place])
    }

    pub(super) fn with_site(&self, place: usize, site: ServedSite) -> Self {
        let is_unready = |site: &ServedSite| usize::from(site.state() != State::Ready);
        let unready = self.unready + is_unready(&site) - is_unready(&self.sites[place]);
        let mut sites = self.sites.clone();
        sites[place] = Arc::new(site);
        Self {
            config: self.config.clone(),
            sites,
            directories: self.directories.clone(),
            lookup: self.lookup.clone(),
            unready,
        }
    }

    pub fn visible(&self, audience: &Audience) -> Arc<VisibleSites> {
        if !self.lookup.is_restricted || *audience == Audience::Everything {
            return self.lookup.everything.clone();
        }
        let mut by_audience = lock(&self.lookup.by_audience);
        if let Some(visible) = by_audience.get(audience) {
            return visible.clone();
        }
        if by_audience.len() >= REMEMBERED_AUDIENCES {
            by_audience.clear();
        }
        let places = (0..self.sites.len()).filter(|&place| audience.sees(&self.sites[place].config.allow));
        let visible = VisibleSites::new(&self.config, &self.sites, places.collect());
        by_audience.insert(audience.clone(), visible.clone());
        visible
    }
}

impl VisibleSites {
    pub fn new(config: &Config, sites: &[Arc<ServedSite>], places: Vec<usize>) -> Arc<Self> {
        let shortest_refresh =
            places.iter().map(|&place| sites[place].config.refresh).fold(config.refresh, Duration::min);
        Arc::new(Self { places, shortest_refresh, tool_list: OnceLock::new() })
    }
}
