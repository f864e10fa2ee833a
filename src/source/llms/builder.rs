//! Gathers the posts of an llms.txt and of the files that it leads to. No I/O.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde::de::IgnoredAny;
use url::Url;

use super::list::{self, List, ListItem};
use super::sections;
use crate::convert::ConvertError;
use crate::convert::text::{file_text, with_line_feeds};
use crate::site::{Document, Kind, Post, Site};
use crate::source::links::Links;
use crate::source::listing::Inline;
use crate::source::slugs::{self, Slugs};
use crate::upstream::{Fetched, Scope};

/// Data, feeds and downloads.
const NOT_PAGES: &str =
    "json jsonl xml rss atom opml yaml yml csv pdf epub zip gz tgz png jpg jpeg gif webp svg ico mp3 mp4";
/// Text beside the entries counts as content when there is this much of it, and ten times more than of them.
const PROSE_BYTES: usize = 10_000;
/// Shorter text with no heading or link is a host's way of saying "not found".
const SHORTEST_PLAIN_TEXT: usize = 200;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum LlmsError {
    #[error(transparent)]
    Page(#[from] ConvertError),
    #[error("not Markdown with a heading or a list of links")]
    Shape,
    #[error("it ends in the middle of a link")]
    CutShort,
}

/// What one llms.txt holds besides its pages, and so what is to be fetched next.
#[derive(Default)]
pub struct ListContents {
    pub title: String,
    pub has_entries: bool,
    pub has_pages: bool,
    /// Further llms.txt files, each with the title of its link.
    pub lists: Vec<(Url, String)>,
    /// Set if it lists no pages: the file that holds the whole site.
    pub full_text: Option<Url>,
    /// Set if it lists no pages, or says much besides: its own text.
    pub own_text: Option<String>,
}

/// What a link leads to, judged by its name.
#[derive(PartialEq)]
enum LinkKind {
    Page,
    List,
    /// Many pages in one file, such as `llms-full.txt` or `llms-small.txt`.
    Bundle,
    Other,
}

struct ListedPage {
    url: Url,
    entry: ListItem,
}

/// Collects pages and texts file by file, and gives them their slugs once all are known.
pub struct Builder {
    scope: Scope,
    /// Files with a good copy, which a damaged one must not replace.
    read_before: Vec<Url>,
    pub site: Site,
    pages: Vec<ListedPage>,
    /// Places in `pages`, by [`identity`].
    known: HashMap<String, usize>,
    texts: Vec<(Url, String)>,
}

impl Builder {
    pub fn new(scope: Scope, read_before: Vec<Url>) -> Self {
        Self {
            scope,
            read_before,
            site: Site::new(Kind::LlmsTxt),
            pages: Vec::new(),
            known: HashMap::new(),
            texts: Vec::new(),
        }
    }

    pub fn page_count(&self) -> usize {
        self.pages.len()
    }

    /// `label` is `None` for the site's own llms.txt; otherwise it is the category of entries under no heading.
    pub fn add_list(
        &mut self,
        url: &Url,
        file: &Fetched,
        label: Option<&str>,
    ) -> Result<ListContents, LlmsError> {
        let text = text_of(file)?;
        let mut list = list::parse(&text);
        if !is_llms_txt(&text, &list) {
            return Err(LlmsError::Shape);
        }
        if self.read_before.contains(url) && list::is_cut_short(&text) {
            return Err(LlmsError::CutShort);
        }
        if label.is_none() {
            (self.site.title, self.site.description) = (list.title.clone(), list.description);
        }
        let prose = text.len().saturating_sub(list.entry_bytes);
        let is_prose = prose > PROSE_BYTES.max(10 * list.entry_bytes);
        if is_prose && list.first_level_headings > 1 {
            // Pages joined into one file: their links were written for other places.
            list.entries.retain(|entry| link_kind(&entry.link) == LinkKind::Bundle);
        }

        let scope = self.scope.clone();
        let wanted =
            list.entries.iter().map(|entry| &*entry.link).filter(|link| link_kind(link) != LinkKind::Other);
        let mut links = Links::new(&scope, url, &file.url, &wanted.collect::<Vec<_>>());
        let (mut contents, mut bundles) = (
            ListContents {
                title: list.title,
                has_entries: !list.entries.is_empty(),
                ..ListContents::default()
            },
            Vec::new(),
        );
        for mut entry in list.entries {
            match (link_kind(&entry.link), links.locate(&entry.link)) {
                (LinkKind::Other, _) => {}
                (LinkKind::Bundle, _) => bundles.push(entry.link),
                (_, None) => links.refuse(&entry.link),
                (LinkKind::List, Some(list)) if list == *url => {}
                (LinkKind::List, Some(list)) => contents.lists.push((list, entry.title)),
                (LinkKind::Page, Some(url)) => {
                    if entry.headings.is_empty() {
                        entry.headings.extend(label.map(Arc::from));
                    }
                    self.add_page(ListedPage { url, entry });
                    contents.has_pages = true;
                }
            }
        }
        if !contents.has_pages
            && let Some(link) = bundles.iter().min_by_key(|link| !link.contains("-full"))
        {
            contents.full_text = links.admit(link);
        }
        contents.own_text = (is_prose || !contents.has_pages).then_some(text);
        self.site.warnings.extend(links.warnings());
        Ok(contents)
    }

    /// Has a file served by sections.
    pub fn add_text(&mut self, url: Url, text: String) {
        if self.texts.iter().all(|(known, _)| *known != url) {
            self.texts.push((url, text));
        }
    }

    fn add_page(&mut self, page: ListedPage) {
        let place = *self.known.entry(identity(&page.url)).or_insert(self.pages.len());
        let Some(first) = self.pages.get_mut(place).map(|first| &mut first.entry) else {
            return self.pages.push(page);
        };
        let mut again = page.entry;
        // A link to the page names it better than a link to a part of it.
        if first.link.contains('#') && !again.link.contains('#') {
            std::mem::swap(first, &mut again);
        }
        if first.description.is_empty() && !again.link.contains('#') {
            first.description = again.description;
        }
        first.headings.append(&mut again.headings);
    }

    pub fn finish(self) -> (Site, Inline) {
        let Self { scope, mut site, pages, texts, .. } = self;
        let mut slugs = Slugs::default();
        let stems: Vec<_> = pages.iter().map(|page| slugs::stem(&scope, &page.url)).collect();
        let mut seen = HashSet::new();
        let shared: HashSet<_> = stems.iter().filter(|stem| !seen.insert(*stem)).collect();
        for (ListedPage { url, entry }, stem) in pages.into_iter().zip(&stems) {
            let query = if shared.contains(stem) { slugs::query(&url) } else { String::new() };
            let place = scope.path_of(&url).unwrap_or(url.as_str());
            let Some(slug) = slugs.claim(&format!("{stem}{query}"), &format!("{place}{query}")) else {
                continue;
            };
            let mut post = Post::new(slug, entry.title, Document::at(&url));
            post.description = entry.description;
            post.categories = entry.headings.iter().map(ToString::to_string).collect();
            post.url = scope.public_url(&url);
            site.posts.push(Arc::new(post));
        }

        let mut inline = Inline::new();
        for (url, text) in &texts {
            let stem = slugs::stem(&scope, url);
            let folder = stem.rsplit_once('/').map_or("", |(folder, _)| folder);
            for part in sections::split(text).into_iter().take(crate::limits::POSTS_PER_SITE + 1) {
                let anchor = part.heading.as_ref().map(|heading| heading.anchor.as_str());
                let wanted = format!("{folder}/{}", anchor.unwrap_or("index"));
                let Some(slug) = slugs.claim(&wanted, &format!("{stem}#{anchor:?}")) else { continue };
                let title = part.heading.as_ref().map_or(&site.title, |heading| &heading.heading);
                let mut post = Post::new(slug.clone(), title, Document::inline(&slug));
                post.description = part.summary();
                post.url = scope.public_url(url);
                post.url.iter_mut().for_each(|url| url.set_fragment(anchor));
                inline.push((post.body.clone(), format!("{}\n", part.text)));
                site.posts.push(Arc::new(post));
            }
        }
        (site, inline)
    }
}

/// The text of a file that holds a whole site.
pub fn full_text_of(file: &Fetched) -> Result<String, LlmsError> {
    let text = text_of(file)?;
    let has_heading = || text.lines().any(|line| line.starts_with('#'));
    let is_text = !is_data(&text) && (text.len() >= SHORTEST_PLAIN_TEXT || has_heading());
    if is_text { Ok(text) } else { Err(LlmsError::Shape) }
}

fn text_of(file: &Fetched) -> Result<String, LlmsError> {
    let text = with_line_feeds(&file_text(file, false)?);
    if text.trim().is_empty() { Err(LlmsError::Shape) } else { Ok(text) }
}

fn is_llms_txt(text: &str, list: &List) -> bool {
    // Some sites publish rules for crawlers under this name.
    let is_rule = |line: &str| line.get(..11).is_some_and(|start| start.eq_ignore_ascii_case("user-agent:"));
    let is_rules =
        text.lines().find(|line| !line.trim().is_empty() && !line.starts_with('#')).is_some_and(is_rule);
    let is_prose =
        list.headings > 0 || (text.len() >= SHORTEST_PLAIN_TEXT && !text.trim_start().starts_with('<'));
    !is_data(text) && (!list.entries.is_empty() || (is_prose && !is_rules))
}

/// Some hosts answer every path with their feed, or with an error in JSON or XML.
fn is_data(text: &str) -> bool {
    ["<?xml", "<rss", "<feed"].iter().any(|start| text.trim_start().starts_with(start))
        || serde_json::from_str::<IgnoredAny>(text).is_ok()
}

fn link_kind(link: &str) -> LinkKind {
    let Ok(url) = Url::parse("http://site/").and_then(|site| site.join(link)) else { return LinkKind::Other };
    let path = url.path().to_ascii_lowercase();
    let name = path.rsplit('/').next().unwrap_or_default();
    match name.rsplit_once('.') {
        _ if !crate::location::is_web(&url) => LinkKind::Other,
        Some((stem, "txt")) if stem.ends_with("llms") => LinkKind::List,
        Some((stem, "txt")) if stem.starts_with("llms-") || path.contains("/_llms-txt/") => LinkKind::Bundle,
        Some(("robots" | "sitemap", "txt")) => LinkKind::Other,
        Some((_, extension)) if NOT_PAGES.split(' ').any(|known| known == extension) => LinkKind::Other,
        _ => LinkKind::Page,
    }
}

/// Equal for the spellings that every host takes for one page.
fn identity(url: &Url) -> String {
    let path = crate::location::decode(url.path());
    let path = path.strip_suffix("/index.html").unwrap_or(&path).trim_end_matches('/');
    format!("{}{path}{}", url.authority(), slugs::query(url))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::source::tests::{BASE, fetched, scope};

    fn read(text: impl AsRef<[u8]>) -> Result<(Site, Inline), LlmsError> {
        let (mut builder, file) = (Builder::new(scope(), Vec::new()), fetched("llms.txt", text));
        if let Some(text) = builder.add_list(&file.url, &file, None)?.own_text {
            builder.add_text(file.url, text);
        }
        let (mut site, inline) = builder.finish();
        site.tidy();
        Ok((site, inline))
    }

    fn slugs(text: &str) -> Vec<String> {
        read(text).unwrap().0.posts.iter().map(|post| post.slug.to_string()).collect()
    }

    fn list_of(links: &str) -> String {
        links.split(' ').map(|link| format!("- [T]({link})\n")).collect()
    }

    #[test]
    fn every_spelling_of_a_link_is_read_from_the_copy() {
        let (site, _) = read(list_of("a.md ./b/ /blog/c.html https://a.example/blog/d#part")).unwrap();
        let bodies: Vec<_> = site.posts.iter().map(|post| &post.body.key()[BASE.len()..]).collect();
        assert_eq!(bodies, ["a.md", "b/", "c.html", "d"]);
        assert_eq!(site.posts[1].url.as_ref().unwrap().as_str(), "https://a.example/blog/b/");
    }

    #[test]
    fn pages_that_end_alike_stay_apart() {
        assert_eq!(slugs(&list_of("a/index.md b/index.md a/api.md b/api.md")), ["a", "b", "a/api", "b/api"]);
        assert_eq!(slugs(&list_of("view?id=1 view?id=2 raw.md?v=3")), ["view?id=1", "view?id=2", "raw"]);
        assert_eq!(
            slugs(&list_of("a.md a/index.md")),
            ["a".into(), format!("a-{}", slugs::short_hash("a/index.md"))]
        );
    }

    #[test]
    fn a_page_listed_twice_is_one_post() {
        let text = "## One\n- [Part](a/#part): of it\n## Two\n- [Page](a)\n- [Again](a/index.html): whole";
        let (site, _) = read(text).unwrap();
        let [post] = &site.posts[..] else { panic!("{:?}", site.posts) };
        assert_eq!((&*post.title, &*post.description), ("Page", "whole"));
        assert_eq!((post.categories.join(" "), site.warnings.len()), ("Two One".into(), 0));
    }

    #[test]
    fn data_and_bundles_are_not_posts() {
        let text = list_of(
            "api/index.json sitemap.xml llms-full.txt llms.txt book.PDF mailto:me@a.example notes.txt",
        );
        assert_eq!(slugs(&text), ["notes"]);
    }

    #[test]
    fn an_off_site_link_is_a_warning() {
        let (site, _) = read(list_of("a.md https://b.example/docs/b.md")).unwrap();
        assert_eq!((site.posts.len(), site.warnings.len()), (1, 1));
        assert!(site.warnings[0].contains("`also_fetch = [\"https://b.example/docs/\"]`"));
    }

    #[test]
    fn a_file_with_no_pages_is_served_by_sections() {
        let (site, inline) =
            read("# Tea\r\n\r\n- [Brew](#brew)\r\n\r\n## Brew\r\n\r\nUse *hot* water.\r\n").unwrap();
        let post = &site.posts[1];
        assert_eq!((post.slug.as_str(), &*post.description), ("brew", "Use hot water."));
        assert_eq!(inline[1], (post.body.clone(), "## Brew\n\nUse *hot* water.\n".into()));
    }

    #[test]
    fn long_prose_is_content_and_joined_pages_list_nothing() {
        let prose = "Words. ".repeat(2000);
        assert_eq!(slugs(&format!("# A\n{prose}\n## Docs\n- [B](b.md)")), ["b", "a", "docs"]);
        assert_eq!(slugs(&format!("# A\n{prose}\n# C\n- [B](../b.md)\n- [D](d.md)")), ["a", "c"]);
    }

    #[test]
    fn a_catch_all_is_not_an_llms_txt() {
        let json = format!("{{\"error\": \"{}\"}}", "x".repeat(300));
        for text in ["", "Not found", "<!DOCTYPE html>\n\n# App", &json, "# Rules\nUser-agent: *\nAllow: /"] {
            assert!(read(text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_text_leads_outside_the_copy(
            text in r"(\n- \[|\n#{1,2} |\]\(|\)|\n|\[|> |```|\||\.\./|%2e|/|\?|http://localhost/|llms|\.txt|茶|\PC){0,40}",
        ) {
            for post in read(text).iter().flat_map(|(site, _)| &site.posts) {
                prop_assert!(post.body.url().is_none_or(|url| scope().path_of(&url).is_some()), "{:?}", post.body);
            }
        }

        #[test]
        fn any_bytes_are_read_or_refused(bytes: Vec<u8>) {
            if let Ok((site, inline)) = read([b"# T\n", &bytes[..]].concat()) {
                prop_assert!(inline.len() <= site.posts.len());
            }
        }
    }
}
