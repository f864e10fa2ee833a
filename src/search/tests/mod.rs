//! The index, through its own interface.

mod lifecycle;
mod matching;
mod ranking;
mod showing;
mod spellings;

use super::*;
use crate::site::{Document, Post};

const SITE: SiteKey = SiteKey(1);

fn entry(slug: &str, body: &str) -> IndexedPost {
    let slug = Slug::new(slug).unwrap();
    let post = Post::new(slug.clone(), "Untitled", Document::inline(&slug));
    IndexedPost { post: Arc::new(post), body: Some(body.to_owned()), fingerprint: body.len() as u64 }
}

/// Stands in for a bug in one step of the analysis, which a post sets off with `PANIC in STEP`.
pub fn panic_at(step: &str, entry: &IndexedPost) {
    assert!(entry.body.as_deref() != Some(&format!("PANIC in {step}")), "the test asked for this panic");
}

/// Adds posts named `0`, `1` and so on.
async fn fill(index: &SearchIndex, site: SiteKey, language: Option<&str>, bodies: &[impl AsRef<str>]) {
    let entries = bodies.iter().enumerate().map(|(number, body)| entry(&number.to_string(), body.as_ref()));
    index.update(site, language, entries.collect(), Vec::new()).await;
    index.flush().await;
}

async fn index_of(bodies: &[impl AsRef<str>]) -> SearchIndex {
    let index = SearchIndex::open(None);
    fill(&index, SITE, None, bodies).await;
    index
}

fn query(text: &str) -> Query<'_> {
    static ANY: Filter =
        Filter { category: None, tag: None, since: None, until: None, path: None, updated_since: None };
    Query { text, meaning: None, sites: None, filter: &ANY, only: None, limit: 10, offset: 0 }
}

fn marked(hit: &Hit) -> Vec<&str> {
    hit.highlights.iter().map(|range| &hit.snippet[range.clone()]).collect()
}

fn slugs(index: &SearchIndex, query: &Query<'_>) -> Vec<String> {
    index.search(query).unwrap().hits.iter().map(|hit| hit.slug.to_string()).collect()
}
