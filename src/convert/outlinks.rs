//! Where an HTML page leads, and what it asks of crawlers.

use dom_query::{Document, NodeRef};

use super::html::select;

/// The name by which robots.txt and `<meta>` tags address the gateway.
pub const CRAWLER_NAME: &str = "pdc-gateway";

/// Addresses are as the page writes them.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Outlinks {
    pub base: Option<String>,
    /// Its links, in order. Forms are not links.
    pub links: Vec<String>,
    pub canonical: Option<String>,
    /// What it gives as its address for sharing.
    pub shared_as: Option<String>,
    pub is_noindex: bool,
}

pub fn read(page: &Document) -> Outlinks {
    let root = page.root();
    let attribute = |node: &NodeRef<'_>, name| node.attr(name).map(|value| value.trim().to_owned());
    let first = |selector, name| select(&root, selector).iter().find_map(|node| attribute(node, name));
    let is_for_us =
        |name: String| ["robots", CRAWLER_NAME].iter().any(|known| name.eq_ignore_ascii_case(known));
    let rules =
        select(&root, "meta[name]").into_iter().filter(|meta| attribute(meta, "name").is_some_and(is_for_us));
    let rules: Vec<_> = rules.filter_map(|meta| attribute(&meta, "content")).collect();
    let says = |rule: &str| {
        let mut words = rules.iter().flat_map(|rules| rules.split([',', ' ']));
        words.any(|word| word.eq_ignore_ascii_case(rule) || word.eq_ignore_ascii_case("none"))
    };
    let links = select(&root, "a[href], area[href], link[rel~=next i], link[rel~=prev i]");
    Outlinks {
        base: first("base[href]", "href"),
        links: links
            .iter()
            .filter(|_| !says("nofollow"))
            .filter_map(|link| attribute(link, "href"))
            .collect(),
        canonical: first("link[rel~=canonical i]", "href"),
        shared_as: first("meta[property='og:url']", "content"),
        is_noindex: says("noindex"),
    }
}
