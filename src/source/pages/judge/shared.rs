//! Counts what a site's pages have in common.

use std::collections::HashMap;
use std::hash::Hash;

use super::candidate::Candidate;
use crate::convert::facts::PageFacts;

pub struct Tally<T>(HashMap<T, usize>);

impl<T: Hash + Ord + Copy> Tally<T> {
    pub fn of(values: impl IntoIterator<Item = T>) -> Self {
        let mut counts = HashMap::new();
        values.into_iter().for_each(|value| *counts.entry(value).or_default() += 1);
        Self(counts)
    }

    pub fn count(&self, value: &T) -> usize {
        self.0.get(value).copied().unwrap_or_default()
    }

    pub fn commonest(&self) -> Option<(T, usize)> {
        self.0.iter().map(|(value, count)| (*value, *count)).max_by_key(|&(value, count)| (count, value))
    }
}

/// Where each passage of the site appears.
pub struct Passages<'a>(HashMap<u32, Appearances<'a>>);

#[derive(Default)]
struct Appearances<'a> {
    pages: usize,
    /// Of the first few pages with different names. The versions of one page have the same.
    names: Vec<&'a str>,
}

/// A passage on this many different pages is the site's.
const SITE_WIDE: usize = 3;

impl<'a> Passages<'a> {
    pub fn of(pages: &[Candidate<'a>]) -> Self {
        let mut passages = HashMap::<_, Appearances<'_>>::new();
        for facts in pages.iter().map(|page| page.facts) {
            let name = if facts.heading.is_empty() { &facts.title } else { &facts.heading };
            for (digest, _) in &facts.passages {
                let seen = passages.entry(*digest).or_default();
                seen.pages += 1;
                if seen.names.len() < SITE_WIDE && !seen.names.contains(&name.as_str()) {
                    seen.names.push(name);
                }
            }
        }
        Self(passages)
    }

    /// The weight of the prose that is this page's alone. A paged list repeats its introduction under one name.
    pub fn own_weight(&self, facts: &PageFacts) -> usize {
        let is_own = |seen: &Appearances<'_>| {
            if facts.lists_entries { seen.pages == 1 } else { seen.names.len() < SITE_WIDE }
        };
        let own = facts.passages.iter().filter(|(digest, _)| self.0.get(digest).is_some_and(is_own));
        own.map(|(_, weight)| usize::from(*weight)).sum()
    }
}
