//! The steps of one search: score the candidates, cut a page from them, and make its hits.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::Range;

use super::corpus::Corpus;
use super::filter::Filter;
use super::locate::{Located, locate};
use super::plan::{Plan, allow_typos};
use super::post::SiteKey;
use super::query::ParsedQuery;
use super::rank::{Candidate, best_posts};
use super::snapshot::IndexSnapshot;
use super::snippet::snippet;
use crate::site::Slug;

/// How many of the best posts are reordered by their best section. It is the same for every page.
const REORDERED: usize = 16;

/// One search: the words, where to look, and which page of the ranking to return.
pub struct Query<'a> {
    pub text: &'a str,
    /// `None` for all. Other sites have no effect on the answer.
    pub sites: Option<&'a [SiteKey]>,
    pub filter: &'a Filter,
    /// If given, only the posts with these ids, from [`SiteKey::post_id`], can be hits.
    pub only: Option<&'a HashSet<u64>>,
    pub limit: usize,
    pub offset: usize,
}

/// One page of the ranking, best first.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Hits {
    pub hits: Vec<Hit>,
    /// Whether a later page has hits.
    pub more: bool,
    /// Nothing matched as written, and these are the matches with one typo a word.
    pub typos_allowed: bool,
}

/// A post that matches, with the part of it to show.
#[derive(Debug, PartialEq, Eq)]
pub struct Hit {
    pub site: SiteKey,
    pub slug: Slug,
    /// Of the entry that matched.
    pub fingerprint: u64,
    /// An anchor from the post's outline; `None` for a match in its listing or before its first heading.
    pub section: Option<String>,
    /// One line of plain text.
    pub snippet: String,
    /// Byte ranges in `snippet`, sorted and apart.
    pub highlights: Vec<Range<usize>>,
}

/// A post that matches, before any page is cut.
struct Scored {
    /// Its points include those of its best section, if it has been `located`.
    candidate: Candidate,
    /// Kept from scoring, so that no post is looked into twice.
    located: Option<Located>,
}

pub fn answer(snapshot: &IndexSnapshot, query: &Query<'_>) -> tantivy::Result<Hits> {
    let corpus = Corpus::new(snapshot, query.sites);
    let mut parsed = ParsedQuery::new(query.text, &corpus.languages);
    let mut plan = Plan::new(&parsed, &corpus)?;
    let mut scored = candidates(&corpus, &plan, query)?;
    let is_retried = scored.is_empty();
    if is_retried {
        if !allow_typos(&mut parsed, &corpus)? {
            return Ok(Hits::default());
        }
        plan = Plan::new(&parsed, &corpus)?;
        scored = candidates(&corpus, &plan, query)?;
    }
    let typos_allowed = is_retried && !scored.is_empty();
    let more = scored.len() > query.offset.saturating_add(query.limit);
    let page = scored.into_iter().skip(query.offset).take(query.limit).collect();
    Ok(Hits { hits: hits(&corpus, &plan, page)?, more, typos_allowed })
}

/// The best posts, best first: enough to reach the query's page, and to tell whether another follows.
fn candidates(corpus: &Corpus<'_>, plan: &Plan<'_>, query: &Query<'_>) -> tantivy::Result<Vec<Scored>> {
    let count = query.offset.saturating_add(query.limit).saturating_add(1).max(REORDERED);
    let ranked = best_posts(corpus, plan, query.filter, query.only, count)?;
    // Reordering the first posts cannot change a page that starts after them.
    let (top, rest) = ranked.split_at(if query.offset < REORDERED { REORDERED.min(ranked.len()) } else { 0 });
    let mut top = locate(corpus, plan, top)?;
    top.sort_unstable_by_key(|located| Reverse(located.candidate));
    let top = top.into_iter().map(|located| Scored { candidate: located.candidate, located: Some(located) });
    Ok(top.chain(rest.iter().map(|&candidate| Scored { candidate, located: None })).collect())
}

/// Finds the section and the snippet of each post on one page.
fn hits(corpus: &Corpus<'_>, plan: &Plan<'_>, page: Vec<Scored>) -> tantivy::Result<Vec<Hit>> {
    let missing: Vec<_> =
        page.iter().filter(|post| post.located.is_none()).map(|post| post.candidate).collect();
    let mut missing = locate(corpus, plan, &missing)?.into_iter();
    let located = page.into_iter().filter_map(|post| post.located.or_else(|| missing.next()));
    located.filter_map(|located| hit(corpus, &located).transpose()).collect()
}

fn hit(corpus: &Corpus<'_>, located: &Located) -> tantivy::Result<Option<Hit>> {
    let segment = corpus.parts[located.candidate.part].segment;
    let Some(post) = segment.post(located.candidate.doc) else { return Ok(None) };
    let passage = segment.passage(corpus.fields, located.doc)?;
    let (snippet, highlights) = snippet(&passage.text, &located.focus, &located.matches);
    let fingerprint = segment.fingerprint(post);
    Ok(Some(Hit {
        site: post.site,
        slug: passage.slug,
        fingerprint,
        section: passage.anchor,
        snippet,
        highlights,
    }))
}
