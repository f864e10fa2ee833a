//! What is handed to the index.

use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use crate::site::{Post, Slug};

/// Names a site in the index, also across restarts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct SiteKey(pub u64);

impl SiteKey {
    pub fn new(namespace: &str, source_id: &str) -> Self {
        let whole = xxh3_64(format!("{namespace} {source_id}").as_bytes());
        Self(whole << 32 | xxh3_64(namespace.as_bytes()) >> 32)
    }

    /// Ties break by this. It leaves out the source, whose excluded prefixes would tell of private sites.
    pub fn post_id(self, slug: &Slug) -> u64 {
        crate::digest::fingerprint(&(self.0 as u32, slug))
    }
}

/// One post as it is handed to the index: its listing, and its body once that is known.
pub struct IndexedPost {
    pub post: Arc<Post>,
    /// Markdown; `None` while only the listing is known.
    pub body: Option<String>,
    /// Handed back by [`SearchIndex::fingerprints`]. It should cover the post, its body and the language.
    pub fingerprint: u64,
}

/// Raise it when the same body may give other passages or anchors. Each post is then indexed again, in place.
const READING_REVISION: u32 = 5;

/// Covers all that a post's entry in the index is made of. `body` is the digest of its text.
pub fn post_fingerprint(post: &Post, body: Option<u64>, language: Option<&str>) -> u64 {
    crate::digest::fingerprint(&(READING_REVISION, post, body, language))
}

impl IndexedPost {
    /// Roughly what it weighs while it waits to be indexed.
    pub(super) fn bytes(&self) -> usize {
        512 + self.post.title.len() + self.post.description.len() + self.body.as_ref().map_or(0, String::len)
    }
}
