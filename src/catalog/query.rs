//! Questions across the sites that a caller sees: ranked search, and the newest posts.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use super::post_ref::PostRef;
use super::served_site::ServedSite;
use super::status::State;
use super::view::View;
use crate::limits;
use crate::search::{Filter, Query, post_fingerprint};
use crate::site::Post;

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

/// A post that a search found and that is still served, with the part of it to show.
pub struct SearchHit<'a> {
    pub found: PostRef<'a>,
    pub section: Option<String>,
    pub snippet: String,
    /// Byte ranges in `snippet`.
    pub highlights: Vec<Range<usize>>,
}

/// A run of posts, with notes for the caller on whatever may be missing from it.
pub struct PostList<T> {
    pub items: Vec<T>,
    /// Whether a later page has more.
    pub more: bool,
    pub notes: Vec<String>,
}

/// Errors are sentences for the caller.
impl View<'_> {
    /// Runs a caller's CPU-heavy work off the I/O threads, in that caller's turn.
    pub async fn compute<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, String> {
        self.catalog.query_pool.run(&self.identity, work).await.map_err(|error| error.to_string())
    }

    pub async fn search(&self, text: &str, selection: &Selection) -> Result<PostList<SearchHit<'_>>, String> {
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
        Ok(PostList { items, more: found.more, notes })
    }

    /// Newest first. Undated posts come last, and ties keep the order of sites.
    pub async fn recent(&self, selection: &Selection) -> Result<PostList<PostRef<'_>>, String> {
        let sites = self.selected(selection)?;
        let (owned, wanted): (Vec<_>, _) = (sites.iter().copied().cloned().collect(), selection.clone());
        let (places, more) = self.compute(move || newest(&owned, &wanted)).await?;
        let found =
            |(site, at): (usize, usize)| PostRef { site: sites[site], post: &posts_of(sites[site])[at] };
        Ok(PostList { items: places.into_iter().map(found).collect(), more, notes: self.notes(&sites) })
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
