//! The steps of one search.

use std::cmp::Reverse;

use super::locate::{Located, locate};
use super::plan::{Plan, allow_typos};
use super::query::Parsed;
use super::rank::best_posts;
use super::scope::Scope;
use super::snapshot::Snapshot;
use super::snippet::snippet;
use super::{Found, Hit, Query};

/// How many of the best posts are reordered by their best section. It is the same for every page.
const REORDERED: usize = 16;

pub fn answer(snapshot: &Snapshot, query: &Query<'_>) -> tantivy::Result<Found> {
    let scope = Scope::new(snapshot, query.sites);
    let mut parsed = Parsed::new(query.text, &scope.languages);
    if let Some(found) = page(&scope, &parsed, query)? {
        return Ok(found);
    }
    if allow_typos(&mut parsed, &scope)?
        && let Some(found) = page(&scope, &parsed, query)?
    {
        return Ok(Found { typos_allowed: true, ..found });
    }
    Ok(Found::default())
}

/// `None` when nothing matches, on this page or any other.
fn page(scope: &Scope<'_>, parsed: &Parsed, query: &Query<'_>) -> tantivy::Result<Option<Found>> {
    let plan = Plan::new(parsed, scope)?;
    let end = query.offset.saturating_add(query.limit);
    let ranked = best_posts(scope, &plan, query.filter, end.saturating_add(1).max(REORDERED))?;
    if ranked.is_empty() {
        return Ok(None);
    }
    let (top, rest) = ranked.split_at(REORDERED.min(ranked.len()));
    let mut located = Vec::new();
    if query.offset < top.len() {
        located = locate(scope, &plan, top)?;
        located.sort_unstable_by_key(|located| Reverse(located.candidate));
        located = located.into_iter().take(end).skip(query.offset).collect();
    }
    let within_rest = |rank: usize| rank.saturating_sub(top.len()).min(rest.len());
    located.extend(locate(scope, &plan, &rest[within_rest(query.offset)..within_rest(end)])?);
    let hits =
        located.iter().filter_map(|located| hit(scope, located).transpose()).collect::<Result<_, _>>()?;
    Ok(Some(Found { hits, more: ranked.len() > end, typos_allowed: false }))
}

fn hit(scope: &Scope<'_>, located: &Located) -> tantivy::Result<Option<Hit>> {
    let segment = scope.parts[located.candidate.part].segment;
    let Some(post) = segment.post(located.candidate.doc) else { return Ok(None) };
    let passage = segment.passage(scope.fields, located.doc)?;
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
