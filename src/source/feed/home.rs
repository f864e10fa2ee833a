//! The feeds that a home page announces in its `<link>` tags.

use quick_xml::events::BytesStart;

use crate::convert::text::is_html_document;
use crate::source::attributes::attribute;

const FEED_TYPES: [&str; 5] = [
    "application/atom+xml",
    "application/rss+xml",
    "application/feed+json",
    "application/rdf+xml",
    "application/json",
];
const MAX_FEEDS: usize = 3;

/// In the page's order, with feeds of comments left out. `None` if `text` is not a web page.
pub fn feed_links(text: &str) -> Option<Vec<String>> {
    let tags = text.split('<').filter_map(|tag| Some(tag.split_once('>')?.0));
    let links = tags.filter(|tag| tag.get(..4).is_some_and(|name| name.eq_ignore_ascii_case("link")));
    let mut feeds: Vec<_> = links.filter_map(feed_link).collect();
    // Plain JSON is more often some API than a feed.
    feeds.sort_by_key(|(is_plain_json, _)| *is_plain_json);
    let feeds: Vec<_> = feeds.into_iter().map(|(_, href)| href).take(MAX_FEEDS).collect();
    let is_feed = ["<?xml", "<rss", "<feed", "{"].iter().any(|start| text.trim_start().starts_with(start));
    (is_html_document(text) || (!is_feed && !feeds.is_empty())).then_some(feeds)
}

fn feed_link(tag: &str) -> Option<(bool, String)> {
    let tag = BytesStart::from_content(tag, "link".len());
    let value = |name| attribute(&tag, name);
    let (rel, kind, href) = (value("rel")?.to_lowercase(), value("type")?.to_lowercase(), value("href")?);
    let is_feed = rel.split_whitespace().any(|word| matches!(word, "alternate" | "feed"))
        && FEED_TYPES.iter().any(|known| kind.starts_with(known))
        && !["comments/feed", "feed=comments", "/wp-json/"].iter().any(|part| href.contains(part));
    is_feed.then(|| (kind.starts_with("application/json"), href.replace("&amp;", "&")))
}
