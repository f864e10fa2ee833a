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

    /// Runs a caller's CPU-heavy work off the I/O threads.
    pub async fn compute<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, String> {
        self.catalog.query_pool.run(work).await.map_err(|error| error.to_string())
    }

    pub async fn search(&self, text: &str, selection: &Selection) -> Result<Page<SearchHit<'_>>, String> {
        limits::check_query(text)?;
        let members = self.selected(selection)?;
        let is_everything = members.len() == self.snapshot.members.len() && self.snapshot.unready == 0;
        let sites: Option<Vec<_>> = (!is_everything)
            .then(|| members.iter().filter(|member| member.is_served()).map(|member| member.key()).collect());
        let (index, text, Selection { filter, limit, offset, .. }) =
            (self.catalog.index.clone(), text.to_owned(), selection.clone());
        let search = move || {
            index.search(&Query { text: &text, sites: sites.as_deref(), filter: &filter, limit, offset })
        };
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
    pub fn recent(&self, selection: &Selection) -> Result<Page<PostRef<'_>>, String> {
        let members = self.selected(selection)?;
        let mut lists: Vec<_> = members
            .iter()
            .map(|member| {
                member
                    .surface()
                    .map_or(&[][..], |surface| surface.posts())
                    .iter()
                    .filter(|post| selection.filter.admits(post))
            })
            .collect();
        let mut heads: Vec<Option<&Arc<Post>>> = vec![None; lists.len()];
        let mut advance = |site: usize, heads: &mut Vec<_>| {
            let post = lists[site].next()?;
            heads[site] = Some(post);
            Some((post.date.map(|date| date.timestamp()), Reverse(site)))
        };
        let mut newest: BinaryHeap<_> =
            (0..members.len()).filter_map(|site| advance(site, &mut heads)).collect();
        let merged = std::iter::from_fn(|| {
            let (_, Reverse(site)) = newest.pop()?;
            let post = heads[site]?;
            newest.extend(advance(site, &mut heads));
            Some(PostRef { member: members[site], post })
        });
        let mut rest = merged.skip(selection.offset);
        let items = rest.by_ref().take(selection.limit).collect();
        Ok(Page { items, more: rest.next().is_some(), notes: self.notes(&members) })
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
