//! Questions across the sites that a caller sees: ranked search, and the newest posts.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::member::Progress;
use super::refresh::entry_fingerprint;
use super::{Member, PostRef, View};
use crate::limits;
use crate::search::{Filter, Query};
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

/// Errors are sentences for the caller.
impl View<'_> {
    pub async fn wait_for_search(&mut self, selection: &Selection) {
        let is_searchable = |view: &Self| {
            view.has_loaded(selection, !view.awaits_directory(), |site| site.indexed || site.settled)
        };
        self.wait_from_start(SEARCH_WAIT, is_searchable).await;
    }

    /// Whether the first load of the selected sites has ended, well or badly.
    pub(super) fn is_settled(&self, selection: &Selection) -> bool {
        self.has_loaded(selection, self.directories().all(|status| status.settled), |site| site.settled)
    }

    /// Until `are_all_known`, a directory may still bring more sites, or one that the selection names.
    fn has_loaded(&self, selection: &Selection, are_all_known: bool, is_done: fn(&Progress) -> bool) -> bool {
        self.selected(selection).map_or(are_all_known, |members| {
            (are_all_known || !selection.sites.is_empty())
                && members.iter().all(|member| is_done(&member.progress))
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
        let members = self.selected(selection)?;
        // Named even if they are all there are: around a reload, the index holds another config's sites too.
        let served = members.iter().filter(|member| self.snapshot.unready == 0 || member.is_served());
        let sites: Vec<_> = served.map(|member| member.key()).collect();
        let (index, text, Selection { filter, limit, offset, .. }) =
            (self.catalog.index.clone(), text.to_owned(), selection.clone());
        let search =
            move || index.search(&Query { text: &text, sites: Some(&sites), filter: &filter, limit, offset });
        let found = self.compute(search).await?.map_err(|error| {
            tracing::error!("{error}");
            "The search index could not be read.".to_owned()
        })?;

        // The index trails the snapshot by a moment, and must not show what that has withdrawn.
        let still_served = |hit: crate::search::Hit| {
            let member = &self.snapshot.members[*self.snapshot.roster.by_key.get(&hit.site)?];
            let member = self.member(member.namespace().as_str())?;
            let has_no_body =
                |post: &Post| hit.fingerprint == entry_fingerprint(post, None, member.language());
            let post = member
                .surface()?
                .post(hit.slug.as_str())
                .filter(|post| !post.encrypted || has_no_body(post))?;
            Some(SearchHit {
                found: PostRef { member, post },
                section: hit.section,
                snippet: hit.snippet,
                highlights: hit.highlights,
            })
        };
        let items: Vec<_> = found.hits.into_iter().filter_map(still_served).collect();
        let mut notes = self.notes(&members);
        if found.typos_allowed && !items.is_empty() {
            notes.insert(0, "Nothing matched as written, so these results allow one typo a word.".into());
        }
        Ok(Page { items, more: found.more, notes })
    }

    /// Newest first. Undated posts come last, and ties keep the order of sites.
    pub async fn recent(&self, selection: &Selection) -> Result<Page<PostRef<'_>>, String> {
        let members = self.selected(selection)?;
        let (owned, wanted): (Vec<_>, _) = (members.iter().copied().cloned().collect(), selection.clone());
        let (places, more) = self.compute(move || newest(&owned, &wanted)).await?;
        let found = |(site, at): (usize, usize)| PostRef {
            member: members[site],
            post: &posts_of(members[site])[at],
        };
        Ok(Page { items: places.into_iter().map(found).collect(), more, notes: self.notes(&members) })
    }

    pub fn selected(&self, selection: &Selection) -> Result<Vec<&Arc<Member>>, String> {
        let mut seen = HashSet::new();
        let named = selection.sites.split(',').map(|name| name.trim().to_lowercase());
        let named = named.filter(|name| !name.is_empty() && seen.insert(name.clone()));
        let members: Vec<_> = named
            .map(|name| self.member(&name).ok_or_else(|| self.no_such_site(&name)))
            .collect::<Result<_, _>>()?;
        Ok(if members.is_empty() { self.members().collect() } else { members })
    }

    fn notes(&self, members: &[&Arc<Member>]) -> Vec<String> {
        if self.snapshot.unready == 0 {
            return Vec::new();
        }
        let mut unready = members.iter().filter(|member| member.state() != super::State::Ready);
        let mut notes: Vec<_> =
            unready.by_ref().take(MAX_SITE_NOTES).filter_map(|member| member.note()).collect();
        if let more @ 1.. = unready.count() {
            notes.push(format!("{more} more sites are loading, stale or down; `list_sites` shows them."));
        }
        notes
    }
}

fn posts_of(member: &Member) -> &[Arc<Post>] {
    member.surface().map_or(&[], |surface| surface.posts())
}

/// One page, as places in `members` and in their posts, and whether more follow. A filter may read every post.
fn newest(members: &[Arc<Member>], selection: &Selection) -> (Vec<(usize, usize)>, bool) {
    let next_from = |site: usize, start: usize| {
        let mut rest = posts_of(&members[site]).iter().enumerate().skip(start);
        let (at, post) = rest.find(|(_, post)| selection.filter.admits(post))?;
        Some((post.date.map(|date| date.timestamp()), Reverse(site), at))
    };
    let mut heads: BinaryHeap<_> = (0..members.len()).filter_map(|site| next_from(site, 0)).collect();
    let merged = std::iter::from_fn(|| {
        let (_, Reverse(site), at) = heads.pop()?;
        heads.extend(next_from(site, at + 1));
        Some((site, at))
    });
    let mut rest = merged.skip(selection.offset);
    (rest.by_ref().take(selection.limit).collect(), rest.next().is_some())
}
