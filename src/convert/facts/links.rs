//! Where a page's links lead, as seen from that page.

use std::collections::HashSet;

use dom_query::Document;
use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use url::Url;

use super::measure::{digest, weight};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Target {
    ThisPage,
    /// The home page, or a section that this page is in.
    Above,
    Page(u32),
    /// Another site, or a file that is no page.
    Outside,
}

pub struct Place<'a> {
    url: &'a Url,
    path: String,
    /// A copy of a site still links to the host that it was built for.
    hosts: HashSet<String>,
}

#[derive(Default)]
pub struct ContentLinks {
    pub pages: HashSet<u32>,
    pub weight: usize,
    pub has_image: bool,
}

impl<'a> Place<'a> {
    pub fn of(page: &Document, url: &'a Url) -> Self {
        let own = page.select("link[rel=canonical], link[rel=alternate], meta[property='og:url']");
        let addresses =
            own.nodes().iter().filter_map(|node| node.attr("href").or_else(|| node.attr("content")));
        let urls = addresses.filter_map(|address| url.join(&address).ok()).chain([url.clone()]);
        let hosts = urls.filter_map(|url| url.host_str().map(str::to_owned)).collect();
        Self { url, path: plain_path(url), hosts }
    }

    pub fn target(&self, href: &str) -> Target {
        let Ok(url) = self.url.join(href) else { return Target::Outside };
        let path = plain_path(&url);
        let extension = url.path().rsplit_once('.').map_or("", |(_, extension)| extension);
        let is_file = (2..=4).contains(&extension.len())
            && extension.bytes().all(|byte| byte.is_ascii_alphabetic())
            && !matches!(extension, "html" | "htm" | "php");
        if is_file || !self.hosts.contains(url.host_str().unwrap_or_default()) {
            Target::Outside
        } else if url.query().is_some() && url.query() != self.url.query() {
            Target::Page(page_key(&url))
        } else if path == self.path {
            Target::ThisPage
        } else if self.path.strip_prefix(&path).is_some_and(|rest| rest.starts_with('/')) {
            Target::Above
        } else {
            Target::Page(page_key(&url))
        }
    }

    pub fn links_in(&self, markdown: &str) -> ContentLinks {
        let (mut links, mut in_link) = (ContentLinks::default(), false);
        for event in Parser::new(markdown) {
            match event {
                Event::Start(Tag::Link { dest_url, .. }) => {
                    if let Target::Page(key) = self.target(&dest_url) {
                        links.pages.insert(key);
                        in_link = true;
                    }
                }
                Event::End(TagEnd::Link) => in_link = false,
                Event::Start(Tag::Image { .. }) => links.has_image = true,
                Event::Text(text) | Event::Code(text) if in_link => links.weight += weight(&text),
                _ => {}
            }
        }
        links
    }
}

/// Stands for a page within its site, however its address is spelled.
pub fn page_key(url: &Url) -> u32 {
    digest(&format!("{}?{}", plain_path(url), url.query().unwrap_or_default()))
}

/// Decoded, and without the endings that servers let a link leave out.
pub fn plain_path(url: &Url) -> String {
    let path = percent_decode_str(url.path()).decode_utf8_lossy();
    path.trim_end_matches(".html").trim_end_matches("/index").trim_end_matches('/').to_owned()
}
