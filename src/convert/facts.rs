//! What one page shows about itself: enough to tell later, beside the site's other pages, whether it is a post.

mod dates;
mod declared;
mod links;
mod measure;
mod outline;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::sync::LazyLock;

use dom_query::Document;
use regex::Regex;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::limits;
use crate::site::PostDate;
use crate::text::one_line;
use declared::Declared;
use links::Place;
pub use links::page_key;
use measure::digest;
use outline::{Names, Outline};

/// The longest few passages tell as much as all of them would.
const MAX_PASSAGES: usize = 12;
const MAX_ENTRIES: usize = 32;
const MAX_TAGS: usize = 20;
const TAG_CHARS: usize = 100;
/// Prose of its own that makes a page worth reading, whatever it also lists. In letter bytes, as all weights are.
const ENOUGH_PROSE: usize = 300;
const MAX_ERROR_BYTES: usize = 1_000;
const SEARCH_HEADINGS: [&str; 9] =
    ["search", "search results", "suche", "recherche", "buscar", "поиск", "搜索", "検索", "검색"];

static ERROR_TITLE: LazyLock<Regex> = LazyLock::new(|| {
    let missing = "(page |file )?not found|页面(未找到|不存在|没有?找到)|找不到页面";
    let pattern = format!(r"(?i)^\W*((error )?404(\W+(error|{missing}))?|{missing})(\W*$|\s*[-|–—·:(]\s)");
    Regex::new(&pattern).expect("a constant pattern")
});

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PageFacts {
    /// As its tab shows it, so often with the site's name.
    pub title: String,
    pub description: String,
    pub language: Option<String>,
    /// The length of its main content.
    pub text_bytes: usize,
    /// The page's own heading, where that is surely its name or a site's.
    pub heading: String,
    pub site_name: String,
    /// Its metadata calls it an article. Many themes say so of lists too.
    pub is_article: bool,
    pub is_error: bool,
    pub is_search: bool,
    pub declared_date: Option<PostDate>,
    pub shown_date: Option<PostDate>,
    pub url_date: Option<PostDate>,
    pub updated: Option<PostDate>,
    pub categories: Vec<String>,
    pub tags: Vec<String>,
    /// From `<meta name=keywords>`, which is often the site's.
    pub keywords: Vec<String>,
    /// The digest and weight of its longest passages, less those that introduce another page.
    pub passages: Vec<(u32, u16)>,
    /// The [`page_key`] of pages that it introduces by their titles, as a list does.
    pub entries: Vec<u32>,
    /// Whether such an entry is in its main content.
    pub lists_entries: bool,
    /// The weight of the main content's links to the site's other pages.
    pub linked: usize,
    /// Whether the main content has a picture.
    pub has_image: bool,
}

impl PageFacts {
    /// A first opinion, from this page alone.
    pub fn seems_post(&self) -> bool {
        let prose = self.passages.iter().map(|(_, weight)| usize::from(*weight)).sum();
        !self.is_error && self.text_bytes > 0 && self.reads_as_post(prose, self.is_article && self.is_dated())
    }

    pub fn is_dated(&self) -> bool {
        self.declared_date.or(self.shown_date).or(self.url_date).is_some()
    }

    /// `prose` is the weight of the text that is the page's own. A dated article needs less of it.
    pub fn reads_as_post(&self, prose: usize, is_dated_article: bool) -> bool {
        // Files that only prove to a search engine who owns the site have no name.
        let is_nameless = self.title.is_empty() && self.heading.is_empty();
        if prose >= ENOUGH_PROSE || (self.url_date.is_some() && !self.heading.is_empty()) {
            true
        } else if self.lists_entries || self.is_search || is_nameless {
            false
        } else if is_dated_article {
            prose * 2 > self.linked || (self.has_image && self.linked == 0)
        } else {
            prose > self.linked * 2
        }
    }
}

/// `markdown` is the page's main content, and `url` where people find it.
pub fn read(page: &Document, url: &Url, markdown: &str) -> PageFacts {
    let declared = Declared::read(page);
    let place = Place::of(page, url);
    let names = Names { titles: [&declared.title, &declared.headline], site: &declared.site_name };
    let mut outline = Outline::read(page, &place, &names);
    outline.discount_teasers(dates::has_date);
    let content = place.links_in(markdown);
    let (shown_date, shown_update) = dates::shown(&outline);

    let mut passages: Vec<_> = outline
        .blocks
        .iter()
        .filter(|block| block.is_prose())
        .map(|block| (digest(&block.text), u16::try_from(block.plain).unwrap_or(u16::MAX)))
        .collect();
    passages.sort_by_key(|&(digest, weight)| (Reverse(weight), digest));
    passages.dedup();
    passages.truncate(MAX_PASSAGES);
    passages.shrink_to_fit();

    let rows: Vec<_> = outline.dated_rows(dates::has_date).collect();
    let is_named_404 = matches!(links::plain_path(url).rsplit('/').next(), Some("404"));
    let says_missing = [&declared.title, &outline.heading].iter().any(|name| ERROR_TITLE.is_match(name));
    let tags = if declared.tags.is_empty() { &outline.tags } else { &declared.tags };
    PageFacts {
        title: one_line(&declared.title, limits::TITLE_CHARS),
        description: one_line(&declared.description, limits::DESCRIPTION_CHARS),
        language: Some(one_line(&declared.language, 35).replace('_', "-")).filter(|tag| !tag.is_empty()),
        text_bytes: markdown.len(),
        heading: one_line(&outline.heading, limits::TITLE_CHARS),
        site_name: one_line(&declared.site_name, limits::TITLE_CHARS),
        is_article: declared.is_article,
        is_error: (is_named_404 && says_missing)
            || ((is_named_404 || says_missing) && markdown.len() < MAX_ERROR_BYTES),
        is_search: SEARCH_HEADINGS.contains(&outline.heading.trim().to_lowercase().as_str()),
        declared_date: declared.published,
        shown_date,
        url_date: dates::in_url(url),
        updated: declared.modified.or(shown_update),
        categories: labels(&outline.categories),
        tags: labels(tags),
        keywords: labels(&declared.keywords),
        passages,
        lists_entries: !rows.is_empty() || outline.entries.iter().any(|entry| content.pages.contains(entry)),
        entries: outline.entries.iter().chain(&rows).copied().take(MAX_ENTRIES).collect(),
        linked: content.weight,
        has_image: content.has_image,
    }
}

fn labels(written: &[String]) -> Vec<String> {
    let mut labels = Vec::new();
    for label in written.iter().map(|label| one_line(label.trim().trim_start_matches('#'), TAG_CHARS)) {
        if !label.is_empty() && labels.len() < MAX_TAGS && !labels.contains(&label) {
            labels.push(label);
        }
    }
    labels
}
