//! Posts and sites as lists show them.

use std::ops::Range;

use super::links::{Links, authors_page, authors_site};
use super::outage;
use crate::catalog::{PostRef, SearchHit, ServedSite};
use crate::location::encode_path;
use crate::site::Post;
use crate::text::rough_duration;

/// How long a snippet is, unless a match comes later. In bytes, since wider characters also say more.
const SNIPPET_BYTES: usize = 240;
/// What is kept of it after the last match.
const TRAIL_BYTES: usize = 60;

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

/// The folders above a post, which tell it from others of its title. A blog's `2026/04/18` would only repeat its date.
pub fn folder_of(slug: &str) -> Option<String> {
    let (folders, _) = slug.rsplit_once('/')?;
    folders.contains(|c: char| !c.is_ascii_digit() && c != '/').then(|| folders.replace('/', " › "))
}

/// A post as an item of a list.
pub struct PostCard<'a> {
    pub post: &'a Post,
    pub site: SiteCard<'a>,
    pub href: String,
    /// The reading page, where `href` is the author's own.
    pub copy: Option<String>,
    pub is_weak: bool,
    summary: &'a str,
    highlights: &'a [Range<usize>],
}

impl<'a> PostCard<'a> {
    pub fn new(found: PostRef<'a>, links: &Links) -> Self {
        Self::at_section(found, None, links)
    }

    fn at_section(found: PostRef<'a>, section: Option<&str>, links: &Links) -> Self {
        let mut on_hub = links.reading_page(found);
        on_hub.extend(section.map(|anchor| format!("#{}", encode_path(anchor))));
        let (href, copy) = match authors_page(found) {
            Some(_) => (found.section_url(section), (!found.post.encrypted).then_some(on_hub)),
            None => (on_hub, None),
        };
        Self {
            post: found.post,
            site: SiteCard::new(found.site, links),
            href,
            copy,
            is_weak: false,
            summary: &found.post.description,
            highlights: &[],
        }
    }

    pub fn of_hit(hit: &'a SearchHit<'_>, links: &Links) -> Self {
        let mut card =
            Self { is_weak: hit.is_weak, ..Self::at_section(hit.found, hit.section.as_deref(), links) };
        if !hit.snippet.is_empty() {
            (card.summary, card.highlights) = (&hit.snippet, &hit.highlights);
        }
        card
    }

    pub fn summary(&self) -> Vec<Span<'a>> {
        let text = self.highlights.last().map_or(self.summary, |last| shortened(self.summary, last.end));
        let edges: Vec<_> = self.highlights.iter().flat_map(|range| [range.start, range.end]).collect();
        let bounds = [0].iter().chain(&edges).zip(edges.iter().copied().chain([text.len()]));
        let runs = bounds.enumerate().filter_map(|(at, (&start, end))| {
            Some(Span { text: text.get(start..end)?, stands_out: at % 2 == 1 })
        });
        let ellipsis = (text.len() < self.summary.len()).then_some(Span { text: "…", stands_out: false });
        runs.filter(|run| !run.text.is_empty()).chain(ellipsis).collect()
    }
}

/// The stylesheet cannot cut a snippet, as it does a description, since it would cut off matches too.
fn shortened(snippet: &str, last_match_end: usize) -> &str {
    let end = snippet.ceil_char_boundary(SNIPPET_BYTES.max(last_match_end + TRAIL_BYTES));
    let rest_of_word = snippet[end..].find(|c: char| !c.is_alphanumeric() || c.len_utf8() > 2);
    &snippet[..rest_of_word.map_or(snippet.len(), |len| end + len)]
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

    pub fn outage(&self) -> Option<&'static str> {
        outage::reason_of_site(self.served)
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
    fn a_snippet_is_cut_after_its_last_match_and_between_words() {
        let (chinese, english) = ("锁".repeat(300), "kettles ".repeat(37));
        assert_eq!([3, 600, 900].map(|end| shortened(&chinese, end).chars().count()), [80, 220, 300]);
        assert_eq!(shortened(&english, 7), english[..31 * 8].trim_end());
        assert_eq!(shortened("A kettle", 8), "A kettle");
    }

    #[test]
    fn a_posts_folders_are_shown_unless_they_are_a_date() {
        assert_eq!(folder_of("2026-07-28/basic/index").as_deref(), Some("2026-07-28 › basic"));
        assert_eq!([folder_of("2026/04/18/compost"), folder_of("compost")], [None, None]);
    }

    #[test]
    fn counts_are_grouped_in_thousands() {
        let shown = [0, 1, 999, 1_000, 50_000, 1_234_567].map(|count| counted(count, "post"));
        assert_eq!(
            shown,
            ["0 posts", "1 post", "999 posts", "1,000 posts", "50,000 posts", "1,234,567 posts"]
        );
    }
}
