//! The steps of one search: score the candidates, cut a page from them, and make its hits.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::corpus::Corpus;
use super::filter::Filter;
use super::fusion::{Fused, fuse};
use super::locate::{Located, locate};
use super::plan::{Plan, allow_typos};
use super::query::ParsedQuery;
use super::rank::{Candidate, best_posts};
use super::request::{Hit, Hits, Meaning, Query};
use super::snapshot::IndexSnapshot;
use super::snippet::snippet;

/// How many of the best posts are reordered by their best section. It is the same for every page.
const REORDERED: usize = 16;
/// With more than half of the query's weight in one place, a post seems to answer.
const STRONG_COVERAGE: f32 = 0.51;

/// A post that matches, before any page is cut.
struct Scored {
    /// Its points include those of its best section, if it has been `located`.
    candidate: Candidate,
    /// Kept from scoring, so that no post is looked into twice.
    located: Option<Located>,
    /// Whatever its words say.
    is_strong: bool,
}

pub fn answer(snapshot: &IndexSnapshot, query: &Query<'_>) -> tantivy::Result<Hits> {
    let corpus = Corpus::new(snapshot, query.sites);
    let mut parsed = ParsedQuery::new(query.text, &corpus.languages);
    let mut plan = Plan::new(&parsed, &corpus)?;
    let counts_words = query.meaning.as_ref().is_none_or(|meaning| !meaning.is_alone);
    let mut by_words = if counts_words { best_by_words(&corpus, &plan, query)? } else { Vec::new() };
    let is_retried = counts_words && by_words.is_empty() && !filters_hide_matches(&corpus, &plan, query)?;
    if is_retried {
        let has_typos = allow_typos(&mut parsed, &corpus)?;
        plan = Plan::new(&parsed, &corpus)?;
        if has_typos {
            by_words = best_by_words(&corpus, &plan, query)?;
        }
    }
    let scored = match &query.meaning {
        Some(meaning) => with_meaning(&corpus, &plan, query, meaning, &by_words)?,
        None => with_sections(&corpus, &plan, query, &by_words)?,
    };
    let typos_allowed = is_retried
        && scored.first().is_some_and(|best| by_words.iter().any(|post| post.id == best.candidate.id));
    let more = scored.len() > query.offset.saturating_add(query.limit);
    let page = scored.into_iter().skip(query.offset).take(query.limit).collect();
    Ok(Hits { hits: hits(&corpus, &plan, page)?, more, typos_allowed })
}

/// The best posts, best first: enough to reach the query's page, and to tell whether another follows.
fn best_by_words(corpus: &Corpus<'_>, plan: &Plan<'_>, query: &Query<'_>) -> tantivy::Result<Vec<Candidate>> {
    let count = query.offset.saturating_add(query.limit).saturating_add(1).max(REORDERED);
    best_posts(corpus, plan, query.filter, query.only, count)
}

/// For a query that found nothing. Words that some post has are no typo, although a filter leaves that post out.
fn filters_hide_matches(corpus: &Corpus<'_>, plan: &Plan<'_>, query: &Query<'_>) -> tantivy::Result<bool> {
    let unfiltered = Filter::default();
    Ok(*query.filter != unfiltered && !best_posts(corpus, plan, &unfiltered, None, 1)?.is_empty())
}

fn with_sections(
    corpus: &Corpus<'_>,
    plan: &Plan<'_>,
    query: &Query<'_>,
    ranked: &[Candidate],
) -> tantivy::Result<Vec<Scored>> {
    // Reordering the first posts cannot change a page that starts after them.
    let (top, rest) = ranked.split_at(if query.offset < REORDERED { REORDERED.min(ranked.len()) } else { 0 });
    let mut top = locate(corpus, plan, top)?;
    top.sort_unstable_by_key(|located| Reverse(located.candidate));
    let top = top.into_iter().map(|located| Scored::located(located, false));
    Ok(top.chain(rest.iter().map(Scored::unlocated)).collect())
}

/// The posts that words and meaning rank together, and then the other matches by words.
fn with_meaning(
    corpus: &Corpus<'_>,
    plan: &Plan<'_>,
    query: &Query<'_>,
    meaning: &Meaning<'_>,
    by_words: &[Candidate],
) -> tantivy::Result<Vec<Scored>> {
    let top = fuse(corpus, plan, query, meaning)?;
    let ids: HashSet<_> = top.iter().map(|fused| fused.located.candidate.id).collect();
    let top = top.into_iter().map(|Fused { located, is_strong }| Scored::located(located, is_strong));
    Ok(top.chain(by_words.iter().filter(|post| !ids.contains(&post.id)).map(Scored::unlocated)).collect())
}

impl Scored {
    fn located(located: Located, is_strong: bool) -> Self {
        Self { candidate: located.candidate, located: Some(located), is_strong }
    }

    fn unlocated(&candidate: &Candidate) -> Self {
        Self { candidate, located: None, is_strong: false }
    }
}

/// Finds the section and the snippet of each post on one page.
fn hits(corpus: &Corpus<'_>, plan: &Plan<'_>, page: Vec<Scored>) -> tantivy::Result<Vec<Hit>> {
    let missing: Vec<_> =
        page.iter().filter(|post| post.located.is_none()).map(|post| post.candidate).collect();
    let mut missing = locate(corpus, plan, &missing)?.into_iter();
    let located =
        page.into_iter().filter_map(|post| Some((post.located.or_else(|| missing.next())?, post.is_strong)));
    located.filter_map(|(located, is_strong)| hit(corpus, &located, is_strong).transpose()).collect()
}

fn hit(corpus: &Corpus<'_>, located: &Located, is_strong: bool) -> tantivy::Result<Option<Hit>> {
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
        is_strong: is_strong || located.coverage >= STRONG_COVERAGE,
    }))
}
