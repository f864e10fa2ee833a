//! What a search asks, and what it gets.

use std::collections::HashSet;
use std::ops::Range;

use super::filter::Filter;
use super::meaning::{Vector, VectorIndex};
use super::post::SiteKey;
use crate::site::Slug;

/// One search: the words, where to look, and which page of the ranking to return.
pub struct Query<'a> {
    pub text: &'a str,
    /// `None` to rank by words alone.
    pub meaning: Option<Meaning<'a>>,
    /// `None` for all. Other sites have no effect on the answer.
    pub sites: Option<&'a [SiteKey]>,
    pub filter: &'a Filter,
    /// If given, only the posts with these ids, from [`SiteKey::post_id`], can be hits.
    pub only: Option<&'a HashSet<u64>>,
    pub limit: usize,
    pub offset: usize,
}

/// A query as one model reads it, and the posts as the same model does.
pub struct Meaning<'a> {
    pub vector: &'a Vector,
    pub scale: Scale,
    pub index: &'a VectorIndex,
    /// Words do not count, but for those in quotes.
    pub is_alone: bool,
}

/// The cosines that a model usually gives a question and a passage. They differ widely between models.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Scale {
    pub unrelated: f32,
    pub answering: f32,
}

impl Scale {
    /// 0 for a passage on another subject, and 1 for one that plainly answers.
    pub fn closeness(self, cosine: f32) -> f32 {
        (cosine - self.unrelated) / (self.answering - self.unrelated)
    }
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
    /// Whether it seems to answer the query, rather than to be the least bad.
    pub is_strong: bool,
}
