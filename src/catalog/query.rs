//! Questions across the sites that a caller sees: ranked search, and the newest posts.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::time::Instant;

use super::current::Catalog;
use super::post_ref::PostRef;
use super::served_site::ServedSite;
use super::status::{SiteStatus, State};
use super::view::View;
use crate::access::Audience;
use crate::limits;
use crate::search::{Filter, Query, post_fingerprint};
use crate::site::Post;

const SEARCH_WAIT: Duration = Duration::from_secs(10);
const MAX_SITE_NOTES: usize = 10;

/// Which posts, and which page of them.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    /// Namespaces split by commas; empty for all.
    pub sites: String,
    pub filter: Filter,
    pub limit: usize,
    pub offset: usize,
}

pub struct SearchHit<'a> {
    pub found: PostRef<'a>,
    pub section: Option<String>,
    pub snippet: String,
    /// Byte ranges in `snippet`.
    pub highlights: Vec<Range<usize>>,
}

pub struct Page<T> {
    pub items: Vec<T>,
    /// Whether a later page has more.
    pub more: bool,
    pub notes: Vec<String>,
}

impl Catalog {
    /// Whether every site has had its first load, bodies and index included, or failed it.
    /// Once true it stays so: a site added later must not take every replica out of service at once.
    pub fn has_loaded(&self) -> bool {
        self.has_loaded.load(Relaxed) || {
            let has_loaded = self.view(&Audience::Everything).is_settled(&Selection::default());
            self.has_loaded.fetch_or(has_loaded, Relaxed) || has_loaded
        }
    }
}

/// Errors are sentences for the caller.
impl View<'_> {
    pub async fn wait_for_search(&mut self, selection: &Selection) {
        let is_searchable = |view: &Self| {
            view.has_loaded(selection, !view.awaits_directory(), |site| site.is_searchable || site.has_loaded)
        };
        self.wait_from_start(SEARCH_WAIT, is_searchable).await;
    }

    /// Whether the first load of the selected sites has ended, well or badly.
    pub(super) fn is_settled(&self, selection: &Selection) -> bool {
        self.has_loaded(selection, self.directories().all(|status| status.progress.was_asked), |site| {
            site.has_loaded
        })
    }

    /// Until `are_all_known`, a directory may still bring more sites, or one that the selection names.
    fn has_loaded(
        &self,
        selection: &Selection,
        are_all_known: bool,
        is_done: fn(&SiteStatus) -> bool,
    ) -> bool {
        self.selected(selection).map_or(are_all_known, |sites| {
            (are_all_known || !selection.sites.is_empty()) && sites.iter().all(|site| is_done(&site.status))
        })
    }

    pub async fn wait_until_settled(&mut self, selection: &Selection, deadline: Instant) -> bool {
        self.wait_until(deadline, |view| view.is_settled(selection)).await;
        self.is_settled(selection)
    }

    /// A site that was asked for by name is waited for; otherwise this is a list.
    pub async fn wait_for_recent(&mut self, selection: &Selection) {
        match selection.sites.trim() {
            one if !one.is_empty() && !one.contains(',') => self.wait_for_site(one).await,
            _ => self.wait_for_lists().await,
        }
    }

    /// Runs a caller's CPU-heavy work off the I/O threads, in that caller's turn.
    pub async fn compute<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, String> {
        self.catalog.query_pool.run(&self.identity, work).await.map_err(|error| error.to_string())
    }

    pub async fn search(&self, text: &str, selection: &Selection) -> Result<Page<SearchHit<'_>>, String> {
        limits::check_query(text)?;
        let sites = self.selected(selection)?;
        // Named even if they are all there are: around a reload, the index holds another config's sites too.
        let served = sites.iter().filter(|site| self.snapshot.unready == 0 || site.is_served());
        let keys: Vec<_> = served.map(|site| site.key()).collect();
        let (index, text, Selection { filter, limit, offset, .. }) =
            (self.catalog.index.clone(), text.to_owned(), selection.clone());
        let search =
            move || index.search(&Query { text: &text, sites: Some(&keys), filter: &filter, limit, offset });
        let found = self.compute(search).await?.map_err(|error| {
            tracing::error!("{error}");
            "The search index could not be read.".to_owned()
        })?;

        // The index trails the snapshot by a moment, and must not show what that has withdrawn.
        let still_served = |hit: crate::search::Hit| {
            let site = &self.snapshot.sites[*self.snapshot.lookup.by_key.get(&hit.site)?];
            let site = self.site(site.namespace().as_str())?;
            let has_no_body = |post: &Post| hit.fingerprint == post_fingerprint(post, None, site.language());
            let post = site
                .resources()?
                .post(hit.slug.as_str())
                .filter(|post| !post.encrypted || has_no_body(post))?;
            Some(SearchHit {
                found: PostRef { site, post },
                section: hit.section,
                snippet: hit.snippet,
                highlights: hit.highlights,
            })
        };
        let items: Vec<_> = found.hits.into_iter().filter_map(still_served).collect();
        let mut notes = self.notes(&sites);
        if found.typos_allowed && !items.is_empty() {
            notes.insert(0, "Nothing matched as written, so these results allow one typo a word.".into());
        }
        Ok(Page { items, more: found.more, notes })
    }

    /// Newest first. Undated posts come last, and ties keep the order of sites.
    pub async fn recent(&self, selection: &Selection) -> Result<Page<PostRef<'_>>, String> {
        let sites = self.selected(selection)?;
        let (owned, wanted): (Vec<_>, _) = (sites.iter().copied().cloned().collect(), selection.clone());
        let (places, more) = self.compute(move || newest(&owned, &wanted)).await?;
        let found =
            |(site, at): (usize, usize)| PostRef { site: sites[site], post: &posts_of(sites[site])[at] };
        Ok(Page { items: places.into_iter().map(found).collect(), more, notes: self.notes(&sites) })
    }

    pub fn selected(&self, selection: &Selection) -> Result<Vec<&Arc<ServedSite>>, String> {
        let mut seen = HashSet::new();
        let named = selection.sites.split(',').map(|name| name.trim().to_lowercase());
        let named = named.filter(|name| !name.is_empty() && seen.insert(name.clone()));
        let sites: Vec<_> = named
            .map(|name| self.site(&name).ok_or_else(|| self.no_such_site(&name)))
            .collect::<Result<_, _>>()?;
        Ok(if sites.is_empty() { self.sites().collect() } else { sites })
    }

    fn notes(&self, sites: &[&Arc<ServedSite>]) -> Vec<String> {
        if self.snapshot.unready == 0 {
            return Vec::new();
        }
        let mut unready = sites.iter().filter(|site| site.state() != State::Ready);
        let mut notes: Vec<_> =
            unready.by_ref().take(MAX_SITE_NOTES).filter_map(|site| site.note()).collect();
        if let more @ 1.. = unready.count() {
            notes.push(format!("{more} more sites are loading, stale or down; `list_sites` shows them."));
        }
        notes
    }
}

fn posts_of(site: &ServedSite) -> &[Arc<Post>] {
    site.resources().map_or(&[], |resources| resources.posts())
}

/// One page, as places in `sites` and in their posts, and whether more follow. A filter may read every post.
fn newest(sites: &[Arc<ServedSite>], selection: &Selection) -> (Vec<(usize, usize)>, bool) {
    let next_from = |site: usize, start: usize| {
        let mut rest = posts_of(&sites[site]).iter().enumerate().skip(start);
        let (at, post) = rest.find(|(_, post)| selection.filter.admits(post))?;
        Some((post.date.map(|date| date.timestamp()), Reverse(site), at))
    };
    let mut heads: BinaryHeap<_> = (0..sites.len()).filter_map(|site| next_from(site, 0)).collect();
    let merged = std::iter::from_fn(|| {
        let (_, Reverse(site), at) = heads.pop()?;
        heads.extend(next_from(site, at + 1));
        Some((site, at))
    });
    let mut rest = merged.skip(selection.offset);
    (rest.by_ref().take(selection.limit).collect(), rest.next().is_some())
}
