//! Posts and sites as lists show them.

use std::ops::Range;

use super::links::{Links, authors_page, authors_site};
use crate::catalog::{PostRef, SearchHit, ServedSite, State};
use crate::location::encode_path;
use crate::site::Post;
use crate::text::rough_duration;

/// A stretch of text that is either plain or set off: a match in a snippet, or a name in a note.
pub struct Span<'a> {
    pub text: &'a str,
    pub stands_out: bool,
}

/// Sets off what a sentence has between backticks.
pub fn quoted(sentence: &str) -> impl Iterator<Item = Span<'_>> {
    sentence.split('`').enumerate().map(|(at, text)| Span { text, stands_out: at % 2 == 1 })
}

/// `1,204`.
pub fn grouped(count: usize) -> String {
    let mut digits = count.to_string();
    for at in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(at, ',');
    }
    digits
}

/// `1,204 posts`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// A post as an item of a list.
pub struct PostCard<'a> {
    pub post: &'a Post,
    pub site: SiteCard<'a>,
    pub href: String,
    /// The reading page, offered when the author's own may be out of reach.
    pub copy: Option<String>,
    pub is_weak: bool,
    summary: &'a str,
    highlights: &'a [Range<usize>],
}

impl<'a> PostCard<'a> {
    pub fn new(found: PostRef<'a>, links: &Links) -> Self {
        let is_in_doubt = found.site.state() == State::Stale && authors_page(found).is_some();
        Self {
            post: found.post,
            site: SiteCard::new(found.site, links),
            href: links.post(found),
            copy: (is_in_doubt && !found.post.encrypted).then(|| links.reading_page(found)),
            is_weak: false,
            summary: &found.post.description,
            highlights: &[],
        }
    }

    pub fn of_hit(hit: &'a SearchHit<'_>, links: &Links) -> Self {
        let mut card = Self { is_weak: hit.is_weak, ..Self::new(hit.found, links) };
        // An author's page has anchors of its own making.
        if let (Some(section), None) = (&hit.section, authors_page(hit.found)) {
            card.href = format!("{}#{}", card.href, encode_path(section));
        }
        if !hit.snippet.is_empty() {
            (card.summary, card.highlights) = (&hit.snippet, &hit.highlights);
        }
        card
    }

    pub fn summary(&self) -> Vec<Span<'a>> {
        let edges: Vec<_> = self.highlights.iter().flat_map(|range| [range.start, range.end]).collect();
        let bounds = [0].iter().chain(&edges).zip(edges.iter().copied().chain([self.summary.len()]));
        let runs = bounds.enumerate().filter_map(|(at, (&start, end))| {
            Some(Span { text: self.summary.get(start..end)?, stands_out: at % 2 == 1 })
        });
        runs.filter(|run| !run.text.is_empty()).collect()
    }
}

/// A site as an item of a list, or beside one of its posts.
pub struct SiteCard<'a> {
    pub served: &'a ServedSite,
    pub href: String,
}

impl<'a> SiteCard<'a> {
    pub fn new(site: &'a ServedSite, links: &Links) -> Self {
        Self { served: site, href: links.site(site.namespace()) }
    }

    /// Empty, which HTML takes as unknown, when the site does not say.
    pub fn language(&self) -> &str {
        self.served.language().unwrap_or_default()
    }

    pub fn home(&self) -> Option<String> {
        authors_site(self.served)
    }

    pub fn initial(&self) -> String {
        let first = self.served.title().chars().find(|c| c.is_alphanumeric());
        first.into_iter().flat_map(char::to_uppercase).take(1).collect()
    }

    /// Which of the stylesheet's six colours it always has.
    pub fn hue(&self) -> usize {
        self.served.namespace().as_str().bytes().fold(0, |hash, byte| (hash * 31 + usize::from(byte)) % 251)
            % 6
    }

    /// `None` while there is no copy, when 0 would mislead.
    pub fn posts(&self) -> Option<String> {
        self.served.resources().map(|resources| counted(resources.posts().len(), "post"))
    }

    pub fn age(&self) -> Option<String> {
        let age = self.served.age()?;
        Some(if age.as_secs() < 60 { "just now".into() } else { format!("{} ago", rough_duration(age)) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_grouped_in_thousands() {
        let shown = [0, 1, 999, 1_000, 50_000, 1_234_567].map(|count| counted(count, "post"));
        assert_eq!(
            shown,
            ["0 posts", "1 post", "999 posts", "1,000 posts", "50,000 posts", "1,234,567 posts"]
        );
    }
}
